// The dashboard's list of rooms, each of which opens to show its players.

import { element, keyed } from "../dom.js";
import * as actions from "./actions.js";
import { PROTOCOL_NAMES, age, count, time } from "./format.js";
import { codeOf, openRooms, ownerTitle, seated, shownRooms, titleOf } from "./room-list.js";
import { button, code, note, row, table, tag, userText } from "./widgets.js";

/** @import { Search } from "./search.js" */
/** @import { ShownMember, ShownRoom } from "./room-list.js" */

/** @param {Search} search */
export function rooms(search) {
  if (shownRooms.length === 0) return [note("No room is open.")];
  const textsOf = (/** @type {ShownRoom} */ { id, name, game, dialect, members }) => [
    ...[id, name, game, PROTOCOL_NAMES[dialect]],
    ...members.flatMap((member) => [member.id, member.name]),
  ];
  const { shown, footer } = search.apply(shownRooms, textsOf);
  return [...slowMotionWarning(), ...shown.map(room), ...footer];
}

function slowMotionWarning() {
  const slowed = openRooms().filter((it) => it.slowMotion);
  const games = [...new Set(slowed.map((it) => it.game))].join(", ");
  const text = `Rooms in slow motion, because the CPU is overloaded: ${count(slowed.length)}. They play ${games}.`;
  return slowed.length > 0 ? [element("p", { className: "warning" }, text)] : [];
}

/** @param {ShownRoom} it */
function room(it) {
  const tools = element(
    "div",
    { className: "row" },
    button("Announce here", () => actions.announce(it)),
    button("Close room", () => actions.close(it), "danger"),
    ...(it.running ? [button("End run", () => actions.endRun(it), "danger")] : []),
    code(it.id),
    element("span", { className: "muted" }, `opened ${time(it.opened)}`),
  );
  const rows = it.members.map((member) => seat(member, it));
  const seats = table(["Player", "Id", "Seat", ""], rows, "Nobody is in it.");
  return keyed(it.key, element("details", { className: it.isGone ? "gone" : "" }, heading(it), tools, seats));
}

/** @param {ShownRoom} it */
function heading(it) {
  const players = seated(it).filter((member) => !member.spectator && (member.present || !it.keepsRuns));
  const muted = (/** @type {(Node | string)[]} */ ...text) =>
    element("span", { className: "muted" }, ...text);
  const flags = { password: it.protected, locked: it.locked, unlisted: it.unlisted };
  return element(
    "summary",
    {},
    element("strong", {}, userText(titleOf(it))),
    ...(titleOf(it) === codeOf(it) ? [] : [element("code", {}, userText(codeOf(it)))]),
    muted(it.isGone ? "ended" : `${players.length} of ${it.capacity}`),
    ...(it.owner ? [muted(`· ${ownerTitle(it)} `, userText(it.owner))] : []),
    muted(`· ${age(it.opened)}`),
    ...(it.dialect === "native" ? [] : [tag(PROTOCOL_NAMES[it.dialect])]),
    it.dialect === "noita" ? tag(it.running ? "run in progress" : "no run") : tag(it.game),
    ...Object.entries(flags).flatMap(([name, isSet]) => (isSet ? [tag(name)] : [])),
    ...(it.slowMotion ? [tag("slow motion", "warning")] : []),
  );
}

/** @type {(member: ShownMember, room: ShownRoom) => HTMLTableRowElement} */
function seat(member, room) {
  const isOwner = member.owner && !member.isGone;
  const canHost = room.keepsRuns && member.present && !member.owner;
  const state = member.present ? (member.spectator ? "watching" : "playing") : "away";
  const made = row(
    element("span", {}, userText(member.name), ...(isOwner ? [" ", tag(ownerTitle(room))] : [])),
    code(member.id),
    member.isGone ? "left" : state,
    element(
      "div",
      { className: "row actions" },
      ...(canHost ? [button("Make host", () => actions.promote(member, room))] : []),
      button("Kick", () => actions.kick(member, room)),
      button("Ban", () => actions.ban(member), "danger"),
    ),
  );
  return keyed(member.key, Object.assign(made, { className: member.isGone ? "gone" : "" }));
}
