// The dashboard's smaller sections, each as a function from the API's answer to elements.

import { element, find, keyed } from "../dom.js";
import * as actions from "./actions.js";
import { sum, total } from "./api.js";
import { PROTOCOL_NAMES, bytes, count, isoDate, percent, time } from "./format.js";
import { button, code, note, row, table, userText } from "./widgets.js";

/** @import { Ban, Figures, Recording, Room } from "./api.js" */
/** @import { Search } from "./search.js" */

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

/** @param {Figures[]} nodes */
export function slow(nodes) {
  const clients = nodes.flatMap((node) => node.slowClients);
  const rows = clients.map(({ name, id, dialect }) => row(userText(name), code(id), PROTOCOL_NAMES[dialect]));
  const unnamed = sum(nodes, (node) => node.slowCount) - clients.length;
  const skipped = `Batches of movement skipped for slow clients so far: ${count(total(nodes, "replaced"))}.`;
  return [
    table(["Player", "Id", "Protocol"], rows, "Everyone is keeping up."),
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
    all > 0 ? outcomes.map(([outcome, some]) => row(outcome, `${count(some)} (${percent(some / all)})`)) : [];
  return [table(["Outcome", "Count"], rows, "No rollback room has had an input yet.")];
}

/** @param {Figures[]} nodes */
export function desyncs(nodes) {
  const reports = nodes.flatMap((node) => node.desyncs).sort((a, b) => b.at - a.at);
  const rows = reports.map(({ at, game, room, report: { name, frame, difference } }) =>
    row(
      time(at),
      `${game} ${room}`,
      userText(name),
      count(frame),
      ...(difference
        ? [difference.path, difference.expected, difference.found].map((text) =>
            element("code", {}, userText(text)),
          )
        : ["not known", "", ""]),
    ),
  );
  const headings = ["When", "Room", "Player", "Frame", "First difference", "Server", "Client"];
  return [table(headings, rows, "No client's state has differed from the server's.")];
}

/** @type {(all: Ban[], search: Search) => HTMLElement[]} */
export function bans(all, search) {
  if (all.length === 0) return [note("Nobody is banned.")];
  const { shown, footer } = search.apply(all, ({ name, id, reason }) => [name, id, reason]);
  const rows = shown.map((ban) => {
    const unban = button("Unban", () => actions.unban(ban));
    const tools = element("div", { className: "row actions" }, unban);
    return keyed(ban.id, row(userText(ban.name), code(ban.id), userText(ban.reason), tools));
  });
  return rows.length > 0 ? [table(["Player", "Id", "Reason", ""], rows), ...footer] : footer;
}

/** @type {(all: Recording[], search: Search) => HTMLElement[]} */
export function recordings(all, search) {
  if (all.length === 0) {
    const isRecording = "records" in find("main").dataset;
    const hint = isRecording
      ? "Recording is on, and a room appears here once something has happened in it."
      : "Start the server with --record to make them.";
    return [note(`There are none. ${hint}`)];
  }
  // A file's name has underscores for the dashes in a Noita room's id.
  const textsOf = (/** @type {Recording} */ { name, modified }) => [
    name,
    name.replaceAll("_", "-"),
    time(modified),
    isoDate(modified),
  ];
  const { shown, footer } = search.apply(all, textsOf);
  const rows = shown.map(({ name, bytes: size, modified }) => {
    const href = `/admin/api/recordings/${encodeURIComponent(name)}`;
    const link = element("a", { className: "wraps", href, download: name }, name);
    return keyed(name, row(link, bytes(size), time(modified)));
  });
  if (rows.length === 0) return footer;
  const advice = note("Watch one with: thinwire replay --watch FILE");
  return [table(["File", "Size", "Last written"], rows), ...footer, advice];
}

/** @param {Figures[]} all */
export function nodes(all) {
  const fault = (/** @type {number} */ some) =>
    element("span", { className: some > 0 ? "danger" : "" }, count(some));
  const rows = all
    .toSorted((a, b) => a.started - b.started)
    .map((node) =>
      keyed(
        node.name,
        row(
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
        ),
      ),
    );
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
