// The interface that the example games share: joining a room, the toolbar, the overlay and the chat.

import { ThinwireError } from "/thinwire.js";
import { element, messageOf } from "../dom.js";
import { logIn } from "../guest.js";
import { botButtons } from "./bots.js";
import { chat } from "./chat.js";
import { overlay } from "./overlay.js";

/** @import { Client, Room } from "/thinwire.js" */
/** @import { Bot } from "./bots.js" */

/**
 * Joins the room that the page's address names, or any. If that fails, it says why and never resolves.
 * @param {Bot} bot
 * @param {HTMLElement[]} buttons The game's own buttons, to add to the toolbar.
 */
export async function enterRoom(bot, ...buttons) {
  const { room, password } = await logIn()
    .then(joinRoom)
    .catch((error) => showEnd("Could not join", error));
  history.replaceState(room.info, "", `?room=${room.code}`);
  // This makes the room available in the browser's console.
  Object.assign(globalThis, { room });

  const status = element("span", { className: "tag", role: "status", hidden: true }, "Reconnecting…");
  room.on("change", () => (status.hidden = room.status !== "reconnecting"));
  room.on("close", (error) => {
    if (error.code !== "left") showEnd("The game is over for you", error, room.code);
  });
  const home = element("a", { className: "brand", href: "/", ariaLabel: "All games" }, "\u200b");
  const tools = [home, shareButton(), ...botButtons(room, password, bot), ...buttons, status];
  const bar = element("nav", { className: "row" }, ...tools);
  // A button that kept the focus would be pressed again by the space bar.
  bar.onmousedown = (event) => event.preventDefault();
  document.body.append(bar, overlay(room), chat(room));
  return room;
}

/**
 * @param {Client} client
 * @returns {Promise<{ room: Room, password?: string }>}
 */
async function joinRoom(client) {
  const game = decodeURIComponent(location.pathname.split("/")[2]);
  const query = new URLSearchParams(location.search);
  const code = query.get("room");
  for (let password; code;) {
    try {
      const room = await client.join({ code, password });
      if (room.info.game === game) return { room, password };
      await room.leave();
      throw new Error(`that room plays ${room.info.game}`);
    } catch (error) {
      const refusal = error instanceof ThinwireError && error.code;
      // A room closes when its last player reloads the page. That player gets another room, and no error.
      if (refusal === "noRoom" && history.state?.code === code) break;
      if (refusal !== "password") throw error;
      password = await askPassword(password === undefined ? "This room has a password" : "Wrong password");
    }
  }
  const isPrivate = query.has("new") || history.state?.unlisted;
  return { room: await (isPrivate ? client.create(game, { unlisted: true }) : client.join(game)) };
}

function shareButton() {
  const button = element("button", { className: "primary" }, "Invite");
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(location.href);
      button.textContent = "Link copied";
      setTimeout(() => (button.textContent = "Invite"), 2000);
    } catch {
      // A page that came over plain HTTP from another machine has no clipboard.
      const link = element("input", { value: location.href, readOnly: true, ariaLabel: "Link" });
      showDialog("Send this link", link, element("button", {}, "Done")).oncancel = null;
      link.select();
    }
  };
  return button;
}

/**
 * @param {string} title
 * @returns {Promise<string>}
 */
function askPassword(title) {
  const input = element("input", { type: "password", ariaLabel: "Password", required: true });
  const dialog = showDialog(title, input, element("button", { className: "primary" }, "Join"));
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(input.value)));
}

/**
 * @param {string} title
 * @param {unknown} error
 * @param {string} [code] The code of a room to offer to rejoin.
 * @returns {Promise<never>}
 */
function showEnd(title, error, code) {
  const link = (/** @type {string} */ text, /** @type {string} */ href, className = "button") =>
    element("a", { className, href }, text);
  const links = [link("Find another room", "./", "button primary"), link("All games", "/")];
  if (code) links.push(link("Rejoin", `?room=${code}`));
  const reason = messageOf(error).replace(/^./, (first) => first.toUpperCase());
  showDialog(title, element("p", {}, reason), element("div", { className: "row" }, ...links));
  return new Promise(() => {});
}

/**
 * @param {string} title
 * @param {HTMLElement[]} content
 */
function showDialog(title, ...content) {
  const form = element("form", { method: "dialog" }, element("h2", {}, title), ...content);
  const dialog = element("dialog", { className: "card" }, form);
  dialog.oncancel = (event) => event.preventDefault();
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
