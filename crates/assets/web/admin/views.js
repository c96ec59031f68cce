// Each section of the dashboard, as a function from the API's answer to elements.

import { element } from "../dom.js";
import * as actions from "./actions.js";
import { sum, total } from "./api.js";
import { bytes, count, percent, time } from "./format.js";
import { button, note, table, userText } from "./widgets.js";

/** @import { Ban, Figures, Member, Recording, Room } from "./api.js" */

/** The most rooms and recordings shown. The API lists them all. */
const MAX_SHOWN = 100;

/** @type {Set<string>} The rooms whose members are shown. */
const expanded = new Set();

/** @type {(nodes: Figures[], rooms: Room[]) => HTMLElement[]} */
export function summary(nodes, rooms) {
  const webTransport = (/** @type {"connections" | "failures"} */ key) =>
    sum(nodes, (node) => sum(node.dialects, (it) => it.webtransport[key]));
  const tiles = {
    Rooms: count(rooms.length),
    Players: count(sum(rooms, (room) => room.members.filter((member) => member.present).length)),
    Connections: count(total(nodes, "connections")),
    "On WebTransport": count(webTransport("connections")),
    "WebTransport failures": count(webTransport("failures")),
    Sent: bytes(total(nodes, "bytesOut")),
    "Saved by merging": bytes(total(nodes, "mergedBytes")),
    "Saved by trimming": bytes(total(nodes, "trimmedBytes")),
  };
  return Object.entries(tiles).map(([label, value]) =>
    element(
      "div",
      { className: "card" },
      element("span", { className: "muted" }, label),
      element("strong", {}, value),
    ),
  );
}

/** @type {(all: Room[], search: string) => HTMLElement[]} */
export function rooms(all, search) {
  const matches = (/** @type {string} */ text) => text.toLowerCase().includes(search.trim().toLowerCase());
  const found = all.filter(({ id, name, game, dialect, members }) =>
    [id, name, game, dialect, ...members.flatMap((member) => [member.id, member.name])].some(matches),
  );
  if (found.length === 0) return [note(all.length > 0 ? "Nothing matches." : "No room is open.")];
  const more =
    found.length > MAX_SHOWN ? [note(`${found.length - MAX_SHOWN} more. Search to find them.`)] : [];
  return [...slowMotionWarning(all), ...found.slice(0, MAX_SHOWN).map(room), ...more];
}

/** @param {Room[]} all */
function slowMotionWarning(all) {
  const slowed = all.filter((it) => it.slowMotion);
  const games = [...new Set(slowed.map((it) => it.game))].join(", ");
  const text = `Rooms in slow motion, for want of CPU: ${count(slowed.length)}. They play ${games}.`;
  return slowed.length > 0 ? [element("p", { className: "warning" }, text)] : [];
}

/** @param {Room} it */
function room(it) {
  const key = `${it.dialect}/${it.id}`;
  const flags = [it.protected && "password", it.locked && "locked", it.unlisted && "unlisted"];
  const tags = [it.dialect, it.dialect !== "noita" && it.game, ...flags].filter((tag) => tag !== false);
  const players = it.members.filter(
    (member) => !member.spectator && (member.present || !it.keepsRuns),
  ).length;
  const head = element(
    "summary",
    {},
    element("strong", {}, userText(it.name || it.id)),
    element("span", { className: "muted" }, `${players} of ${it.capacity}`),
    ...tags.map((tag) => element("span", { className: "tag" }, tag)),
    ...(it.slowMotion ? [element("span", { className: "tag warning" }, "slow motion")] : []),
  );
  const tools = element(
    "div",
    { className: "row" },
    button("Announce here", () => actions.announce(it)),
    button("Close room", () => actions.close(it), "danger"),
    element("code", {}, it.id),
    element("span", { className: "muted" }, `opened ${time(it.opened)}`),
  );
  const seats = table(
    ["Player", "Id", "Seat", ""],
    it.members.map((member) => seat(member, it)),
    "Nobody is in it.",
  );
  const details = element("details", {}, head, tools, seats);
  details.open = expanded.has(key);
  details.ontoggle = () => (details.open ? expanded.add(key) : expanded.delete(key));
  return details;
}

/** @type {(member: Member, room: Room) => (HTMLElement | string)[]} */
const seat = (member, room) => [
  userText(member.name),
  element("code", { className: "wraps" }, member.id),
  member.present ? (member.spectator ? "watching" : "playing") : "away",
  element(
    "div",
    { className: "row actions" },
    ...(room.keepsRuns && member.present ? [button("Make host", () => actions.promote(member, room))] : []),
    button("Kick", () => actions.kick(member, room)),
    button("Ban", () => actions.ban(member), "danger"),
  ),
];

/** @param {Figures[]} nodes */
export function slow(nodes) {
  const clients = nodes.flatMap((node) => node.slowClients);
  const rows = clients.map(({ name, id, dialect }) => [
    userText(name),
    element("code", { className: "wraps" }, id),
    dialect,
  ]);
  const unnamed = sum(nodes, (node) => node.slowCount) - clients.length;
  const skipped = `Batches of movement skipped for slow clients so far: ${count(total(nodes, "replaced"))}.`;
  return [
    table(["Player", "Id", "Dialect"], rows, "Everyone is keeping up."),
    note(unnamed > 0 ? `${count(unnamed)} more are slow. ${skipped}` : skipped),
  ];
}

/** @param {Figures[]} nodes */
export function late(nodes) {
  const outcomes = Object.entries({
    "In time": sum(nodes, ({ events }) => events.inTime),
    "Inputs moved later": sum(nodes, ({ events }) => events.movedInputs),
    "Commands moved later": sum(nodes, ({ events }) => events.movedCommands),
    "Commands refused": sum(nodes, ({ events }) => events.refusedCommands),
  });
  const all = sum(outcomes, ([, some]) => some);
  const rows =
    all > 0 ? outcomes.map(([outcome, some]) => [outcome, `${count(some)} (${percent(some / all)})`]) : [];
  return [table(["Outcome", "Count"], rows, "No native rollback room has had an input yet.")];
}

/** @param {Figures[]} nodes */
export function desyncs(nodes) {
  const reports = nodes.flatMap((node) => node.desyncs).sort((a, b) => b.at - a.at);
  const rows = reports.map(({ at, game, room, report: { name, frame, difference } }) => [
    time(at),
    `${game} ${room}`,
    userText(name),
    count(frame),
    ...(difference
      ? [difference.path, difference.expected, difference.found].map((text) =>
          element("code", {}, userText(text)),
        )
      : ["not known", "", ""]),
  ]);
  const headings = ["When", "Room", "Player", "Frame", "First difference", "Server", "Client"];
  return [table(headings, rows, "No client's state has differed from the server's.")];
}

/** @param {Ban[]} all */
export function bans(all) {
  const rows = all.map((ban) => [
    userText(ban.name),
    element("code", { className: "wraps" }, ban.id),
    userText(ban.reason),
    element(
      "div",
      { className: "row actions" },
      button("Unban", () => actions.unban(ban)),
    ),
  ]);
  return [table(["Player", "Id", "Reason", ""], rows, "Nobody is banned.")];
}

/** @param {Recording[]} all */
export function recordings(all) {
  const rows = all.slice(0, MAX_SHOWN).map(({ name, bytes: size, modified }) => {
    const href = `/admin/api/recordings/${encodeURIComponent(name)}`;
    return [element("a", { className: "wraps", href, download: name }, name), bytes(size), time(modified)];
  });
  if (rows.length === 0) return [note("There are none. Start the server with --record to make them.")];
  const shown = all.length > MAX_SHOWN ? `These are the newest of ${count(all.length)}. ` : "";
  return [
    table(["File", "Size", "Last written"], rows),
    note(`${shown}Watch one with: thinwire replay --watch FILE`),
  ];
}

/** @param {Figures[]} all */
export function nodes(all) {
  const fault = (/** @type {number} */ some) =>
    element("span", { className: some > 0 ? "danger" : "" }, count(some));
  const rows = all
    .toSorted((a, b) => a.started - b.started)
    .map((node) => [
      userText(node.name),
      node.ready
        ? "serving"
        : element("span", { className: "warning" }, node.draining ? "draining" : "cut off from NATS"),
      node.version,
      time(node.started),
      count(total([node], "rooms")),
      count(total([node], "connections")),
      node.residentBytes === null ? "–" : bytes(node.residentBytes),
      fault(node.failedSaves),
      fault(node.gameFaults),
      node.draining
        ? ""
        : element(
            "div",
            { className: "row actions" },
            button("Drain", () => actions.drain(node.name), "danger"),
          ),
    ]);
  const headings = [
    "Node",
    "State",
    "Version",
    "Started",
    "Rooms",
    "Connections",
    "Memory",
    "Failed saves",
    "Game faults",
    "",
  ];
  return [table(headings, rows)];
}
