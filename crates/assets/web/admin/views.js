// Each section of the dashboard, as a function from the API's answer to elements.

import * as actions from "./actions.js";
import { sum, total } from "./api.js";
import { button, element, note, table, theirs } from "./dom.js";
import { bytes, count, percent, time } from "./format.js";

/** @import { Ban, Figures, Member, Recording, Room } from "./api.js" */

/** The most rooms and recordings shown. The API lists them all. */
const MOST_SHOWN = 100;

/** @type {Set<string>} The rooms whose members are shown. */
const unfolded = new Set();

/** @type {(nodes: Figures[], rooms: Room[]) => HTMLElement[]} */
export function summary(nodes, rooms) {
  const tiles = {
    Rooms: count(rooms.length),
    Players: count(sum(rooms, (room) => room.members.filter((member) => member.present).length)),
    Connections: count(total(nodes, "connections")),
    Sent: bytes(total(nodes, "bytesOut")),
    "Saved by merging": bytes(total(nodes, "mergedBytes")),
    "Saved by trimming": bytes(total(nodes, "trimmedBytes")),
  };
  return Object.entries(tiles).map(([label, value]) =>
    element("div.card", element("span.muted", label), element("strong", value)),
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
    found.length > MOST_SHOWN ? [note(`${found.length - MOST_SHOWN} more. Search to find them.`)] : [];
  return [...found.slice(0, MOST_SHOWN).map(room), ...more];
}

/** @param {Room} it */
function room(it) {
  const key = `${it.dialect}/${it.id}`;
  const flags = [it.protected && "password", it.locked && "locked", it.unlisted && "unlisted"];
  const tags = [it.dialect, it.dialect !== "noita" && it.game, ...flags].filter((tag) => tag !== false);
  const players = it.members.filter((member) => !member.spectator).length;
  const head = element(
    "summary",
    element("strong", theirs(it.name || it.id)),
    element("span.muted", `${players} of ${it.capacity}`),
    ...tags.map((tag) => element("span.tag", tag)),
  );
  const tools = element(
    "div.row",
    button("Announce here", () => actions.announce(it)),
    button("Close room", () => actions.close(it), "button.danger"),
    element("code", it.id),
    element("span.muted", `opened ${time(it.opened)}`),
  );
  const seats = table(
    ["Player", "Id", "Seat", ""],
    it.members.map((member) => seat(member, it)),
    "Nobody is in it.",
  );
  const details = /** @type {HTMLDetailsElement} */ (element("details", head, tools, seats));
  details.open = unfolded.has(key);
  details.ontoggle = () => (details.open ? unfolded.add(key) : unfolded.delete(key));
  return details;
}

/** @type {(member: Member, room: Room) => (HTMLElement | string)[]} */
const seat = (member, room) => [
  theirs(member.name),
  element("code.wraps", member.id),
  member.present ? (member.spectator ? "watching" : "playing") : "away",
  element(
    "div.row.actions",
    button("Kick", () => actions.kick(member, room)),
    button("Ban", () => actions.ban(member), "button.danger"),
  ),
];

/** @param {Figures[]} nodes */
export function slow(nodes) {
  const clients = nodes.flatMap((node) => node.slowClients);
  const rows = clients.map(({ name, id, dialect }) => [theirs(name), element("code.wraps", id), dialect]);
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
    theirs(name),
    count(frame),
    ...(difference
      ? [difference.path, difference.expected, difference.found].map((text) => element("code", theirs(text)))
      : ["not known", "", ""]),
  ]);
  const headings = ["When", "Room", "Player", "Frame", "First difference", "Server", "Client"];
  return [table(headings, rows, "No client's state has differed from the server's.")];
}

/** @param {Ban[]} all */
export function bans(all) {
  const rows = all.map((ban) => [
    theirs(ban.name),
    element("code.wraps", ban.id),
    theirs(ban.reason),
    element(
      "div.row.actions",
      button("Unban", () => actions.unban(ban)),
    ),
  ]);
  return [table(["Player", "Id", "Reason", ""], rows, "Nobody is banned.")];
}

/** @param {Recording[]} all */
export function recordings(all) {
  const rows = all.slice(0, MOST_SHOWN).map(({ name, bytes: size, modified }) => {
    const href = `/admin/api/recordings/${encodeURIComponent(name)}`;
    return [Object.assign(element("a.wraps", name), { href, download: name }), bytes(size), time(modified)];
  });
  if (rows.length === 0) return [note("There are none. Start the server with --record to make them.")];
  const shown = all.length > MOST_SHOWN ? `These are the newest of ${count(all.length)}. ` : "";
  return [
    table(["File", "Size", "Last written"], rows),
    note(`${shown}Watch one with: thinwire replay --watch FILE`),
  ];
}

/** @param {Figures[]} all */
export function nodes(all) {
  const fault = (/** @type {number} */ some) => element(some > 0 ? "span.danger" : "span", count(some));
  const rows = all
    .toSorted((a, b) => a.started - b.started)
    .map((node) => [
      theirs(node.name),
      node.ready ? "serving" : element("span.warning", node.draining ? "draining" : "cut off from NATS"),
      node.version,
      time(node.started),
      count(total([node], "rooms")),
      count(total([node], "connections")),
      node.residentBytes === null ? "–" : bytes(node.residentBytes),
      fault(node.failedSaves),
      fault(node.gameFaults),
      !node.draining &&
        element(
          "div.row.actions",
          button("Drain", () => actions.drain(node.name), "button.danger"),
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
