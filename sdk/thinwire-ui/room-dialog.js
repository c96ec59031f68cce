// The dialog about the room: its link, the player's name, its players, and what its owner can change.

import { ThinwireError } from "../thinwire.js";
import { showDialog } from "./dialog.js";
import { element, field } from "./dom.js";
import { describeValues, showOptions } from "./options.js";
import { passwords } from "./password.js";
import { explain, showProblem } from "./problems.js";

/** @import { Member, Room } from "../thinwire.js" */

/**
 * @typedef {object} RoomOptions
 * @property {string} [home] The address of the server's home page, if the page should link to it.
 * @property {(name: string) => Promise<void>} [rename] Absent if the player cannot choose their name.
 */

/** @typedef {(request: Promise<void>) => Promise<void>} Attempt Awaits a request, and shows why it failed. */

const COPIED_MS = 2000;

/**
 * @param {Room} room
 * @param {RoomOptions} options
 */
export function showRoomDialog(room, { home, rename }) {
  const problem = element("p", { className: "danger", role: "alert", hidden: true });
  /** @type {Attempt} */
  const attempt = async (request) => {
    problem.hidden = true;
    await request.catch((error) => {
      Object.assign(problem, { hidden: false, textContent: explain(error).text });
      problem.scrollIntoView({ block: "nearest" });
    });
    refresh();
  };
  const access = element("p", { className: "muted" });
  const settings = ownerSettings(room, attempt);
  const players = playerList(room, attempt);
  const refresh = () => {
    access.textContent = describeAccess(room);
    settings.refresh();
    players.refresh();
  };
  refresh();

  const leave = element("button", { className: "danger" }, "Leave room");
  leave.onclick = async () => {
    await room.leave();
    showProblem(new ThinwireError("left", "you left the room"), { home, wasSeated: true });
  };
  const name = room.members.get(room.me)?.name ?? "";
  const dialog = showDialog(
    `Room ${room.code}`,
    element("section", {}, access, linkField()),
    ...(rename ? [section("Your name", nameField(name, rename))] : []),
    ...(room.info.options ? [optionsSection(room)] : []),
    settings.panel,
    problem,
    players.panel,
    element("div", { className: "actions" }, leave),
  );
  dialog.addEventListener("close", room.on("change", refresh));
}

/** @type {(heading: string, ...content: Node[]) => HTMLElement} */
const section = (heading, ...content) => element("section", {}, element("h3", {}, heading), ...content);

/** @param {Room} room */
function optionsSection(room) {
  const change = element("button", { onclick: () => showOptions(room) }, "Play with other options");
  return section("Options", element("p", {}, describeValues({ ...room.info.options }).join(" · ")), change);
}

/** @param {Room} room */
function describeAccess({ info: { unlisted, locked, password } }) {
  const kind = unlisted ? "This room is private" : "This room is public";
  if (locked) return `${kind}, and locked: nobody else can join.`;
  if (password) return `${kind}, and joining takes its password.`;
  return unlisted ? `${kind}: joining takes its link or its code.` : `${kind}: anyone can find it and join.`;
}

/**
 * Copies the room's link, and says so on the button. It rejects where there is no clipboard, as over plain
 * HTTP from another machine, and in an iframe that may not use it.
 * @param {HTMLButtonElement} button
 */
export async function copyLink(button) {
  await navigator.clipboard.writeText(location.href);
  const label = (button.dataset.label ??= button.textContent ?? "");
  button.textContent = "Link copied";
  setTimeout(() => (button.textContent = label), COPIED_MS);
}

function linkField() {
  const link = element("input", { value: location.href, readOnly: true, ariaLabel: "Link" });
  const copy = element("button", { className: "primary" }, "Copy");
  link.onfocus = () => link.select();
  return field(link, copy, () =>
    copyLink(copy).catch(() => {
      link.select();
      // The older way works without the clipboard's permission. If it fails too, the link is at least
      // selected.
      if (document.execCommand("copy")) copy.textContent = "Link copied";
    }),
  );
}

/**
 * @param {string} value
 * @param {(name: string) => Promise<void>} rename
 */
export function nameField(value, rename) {
  const input = element("input", { value, placeholder: "Your name", ariaLabel: "Your name", maxLength: 32 });
  Object.assign(input, { required: true, pattern: ".*\\S.*", autocomplete: "nickname" });
  return field(input, element("button", {}, "Save"), (name) =>
    rename(name.trim()).catch((error) => {
      input.setCustomValidity(explain(error).text);
      input.reportValidity();
      // The same name may be tried again, as after a lost connection.
      input.addEventListener("blur", () => input.setCustomValidity(""), { once: true });
    }),
  );
}

/**
 * @param {Room} room
 * @param {Attempt} attempt
 */
function ownerSettings(room, attempt) {
  /** @type {(key: "unlisted" | "locked") => HTMLInputElement} */
  const checkbox = (key) => {
    const box = element("input", { type: "checkbox" });
    box.onchange = () => attempt(room.configure({ [key]: box.checked }));
    return box;
  };
  const [unlisted, locked] = [checkbox("unlisted"), checkbox("locked")];
  const input = element("input", { ariaLabel: "Password", required: true, autocomplete: "off" });
  const setPassword = async (/** @type {string} */ password) => {
    await room.configure({ password });
    passwords.set(room.code, password);
    input.value = "";
  };
  const form = field(input, element("button", {}, "Set"), (password) => attempt(setPassword(password)));
  const remove = element("button", { type: "button", onclick: () => attempt(setPassword("")) }, "Remove");
  form.append(remove);
  const panel = section(
    "You own this room",
    element("label", {}, unlisted, "Private: keep it off the list"),
    element("label", {}, locked, "Locked: let nobody else join"),
    form,
  );
  const refresh = () => {
    panel.hidden = room.owner !== room.me;
    [unlisted.checked, locked.checked] = [room.info.unlisted, room.info.locked];
    input.placeholder = room.info.password ? "New password" : "Add a password";
    remove.hidden = !room.info.password;
  };
  return { panel, refresh };
}

/**
 * @param {Room} room
 * @param {Attempt} attempt
 */
function playerList(room, attempt) {
  const list = element("ul");
  /** @param {Member} member */
  const row = ({ id, name, spectator, away }) => {
    const notes = [
      id === room.me && "you",
      id === room.owner && "owner",
      spectator && "watching",
      away && "away",
    ];
    const item = element(
      "li",
      {},
      element("bdi", {}, name),
      element("small", {}, notes.filter(Boolean).join(", ")),
    );
    item.dataset.player = String(id);
    if (room.owner !== room.me || id === room.me) return item;
    item.append(
      element("button", { ariaLabel: `Kick ${name}`, onclick: () => attempt(room.kick(id)) }, "Kick"),
    );
    return item;
  };
  // Rows that have not changed are kept, so that an update interrupts no click and takes no focus.
  const refresh = () => {
    const rows = [...room.members.values()].map(row);
    for (const old of [...list.children]) if (!rows.some((fresh) => fresh.isEqualNode(old))) old.remove();
    rows.forEach((fresh, index) => {
      if (!fresh.isEqualNode(list.children[index] ?? null))
        list.insertBefore(fresh, list.children[index] ?? null);
    });
  };
  return { panel: section("Players", list), refresh };
}
