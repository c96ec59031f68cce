// What an admin can do, and what each dialog says will happen.

import { element } from "../dom.js";
import { ask } from "./dialog.js";
import { count } from "./format.js";
import { codeOf, openRooms, ownerTitle, seated, titleOf } from "./room-list.js";
import { code, userText } from "./widgets.js";

/** @import { Outlook, Text } from "./dialog.js" */
/** @import { ShownRoom } from "./room-list.js" */
/** @typedef {{ id: string, name: string, account?: boolean, guest?: boolean, banned?: boolean }} User */

const REASON = { reason: "Reason (optional)" };
const MAX_NAMED_PLAYERS = 12;

/** @param {ShownRoom} room */
const apiName = ({ dialect, id }) => ({ dialect, id });

/** @type {(room: ShownRoom) => Text} */
function roomName(room) {
  const title = userText(titleOf(room));
  return titleOf(room) === codeOf(room) ? [title] : [title, " (", userText(codeOf(room)), ")"];
}

/** @type {(user: User) => Text} */
const userName = ({ id, name }) => [userText(name || id)];

/** @type {(user: User) => Text} */
function userId({ id, account, guest }) {
  const kind = account ? "They have an account. " : guest ? "They are a guest. " : "";
  return [kind, "Their id is ", code(id), "."];
}

/** @type {(text: string) => HTMLElement} */
const warning = (text) => element("strong", { className: "warning" }, text);

/** @type {(room: ShownRoom) => Text} */
function whoIsIn(room) {
  const members = seated(room);
  if (members.length === 0) return ["Nobody is in ", ...roomName(room), "."];
  const names = members.slice(0, MAX_NAMED_PLAYERS).flatMap(({ name, owner, present }) => {
    const marks = [owner && ownerTitle(room), !present && "away"].filter((mark) => mark).join(", ");
    return [", ", userText(name), marks && ` (${marks})`];
  });
  const unnamed = members.length - MAX_NAMED_PLAYERS;
  const end = unnamed > 0 ? ` and ${count(unnamed)} more.` : ".";
  return ["In ", ...roomName(room), ": ", ...names.slice(1), end];
}

/**
 * The outlook of an action on a room, from the room as it is now.
 * @param {ShownRoom} room
 * @param {(room: ShownRoom) => Outlook} outlook
 * @returns {() => Outlook}
 */
const inRoom = (room, outlook) => () => {
  const current = openRooms().find(({ key }) => key === room.key);
  if (!current) return { obstacle: "This room has ended." };
  const now = outlook(current);
  return "obstacle" in now ? now : { paragraphs: [whoIsIn(current), ...now.paragraphs] };
};

/** @type {(...paragraphs: Text[]) => Outlook} */
const will = (...paragraphs) => ({ paragraphs: paragraphs.filter((text) => text.length > 0) });

/** @type {(user: User, room: ShownRoom) => boolean} */
const hasSeat = (user, room) => seated(room).some(({ id }) => id === user.id);

/** @type {(user: User, room: ShownRoom) => boolean} */
const owns = (user, room) => seated(room).some(({ id, owner }) => id === user.id && owner);

/** @type {(user: User, room: ShownRoom) => boolean} */
const isAlone = (user, room) => seated(room).every(({ id }) => id === user.id);

/** @type {(user: User, room: ShownRoom) => boolean} */
const closesWithout = (user, room) =>
  room.dialect === "noita" && owns(user, room) && (!room.keepsRuns || isAlone(user, room));

/**
 * What becomes of a room when a user is removed from it.
 * @type {(user: User, room: ShownRoom) => Text}
 */
function effectOnRoom(user, room) {
  if (closesWithout(user, room)) {
    const run = room.running ? " and ends its run" : "";
    const bank = room.keepsRuns ? " Its bank is deleted." : "";
    return [warning(`They are the host, so this closes the room for everyone${run}.${bank}`)];
  }
  if (isAlone(user, room)) return ["Nobody else is in the room, so it may close."];
  const title = ownerTitle(room);
  return owns(user, room) ? [`They are the ${title}. The room stays open, and gets another ${title}.`] : [];
}

/** @type {(user: User, room: ShownRoom) => void} */
export function kick(user, room) {
  const outlook = inRoom(room, (now) => {
    if (!hasSeat(user, now)) return { obstacle: "They have left the room." };
    const rejoining = now.locked ? "They can join again once the room is unlocked." : "They can join again.";
    return will(userId(user), effectOnRoom(user, now), closesWithout(user, now) ? [] : [rejoining]);
  });
  const [title, body] = [["Kick ", ...userName(user)], { user: user.id, room: apiName(room) }];
  ask({ route: "kick", verb: "Kick", title, outlook, fields: REASON, body });
}

/** @type {(user: User, room: ShownRoom) => void} */
export function promote(user, room) {
  const outlook = inRoom(room, (now) => {
    if (!hasSeat(user, now)) return { obstacle: "They have left the room." };
    if (owns(user, now)) return { obstacle: "They are the host already." };
    return will(["They become the room's host. The present host goes to the lobby, and can join again."]);
  });
  const [title, body] = [["Make ", ...userName(user), " the host"], { user: user.id, room: apiName(room) }];
  ask({ route: "promote", verb: "Make host", title, outlook, body });
}

/** @param {User} user */
export function ban(user) {
  const unknown = [warning("The server knows nobody with this id. It will refuse whoever comes with it.")];
  const outlook = () =>
    will(
      user.name || user.banned ? userId(user) : unknown,
      user.banned ? ["They are banned already. A new reason replaces the old one."] : [],
      ...openRooms()
        .filter((room) => hasSeat(user, room))
        .map((room) => [...whoIsIn(room), " ", ...effectOnRoom(user, room)]),
      ["They lose every seat, and cannot log in until the ban is lifted."],
    );
  const [title, body] = [["Ban ", ...userName(user)], { user: user.id, name: user.name }];
  ask({ route: "ban", verb: "Ban", title, outlook, fields: REASON, body });
}

/** @param {User} user */
export function unban(user) {
  const outlook = () => will(userId(user), ["They can log in again."]);
  ask({
    route: "unban",
    verb: "Unban",
    title: ["Unban ", ...userName(user)],
    outlook,
    body: { user: user.id },
  });
}

/** @param {ShownRoom} room */
export function endRun(room) {
  const effect =
    "It ends as when the host types /endrun: players stop seeing each other, and its statistics are stored. The room stays open for another run.";
  const outlook = inRoom(room, (now) => (now.running ? will([effect]) : { obstacle: "The run has ended." }));
  const title = ["End the run in ", ...roomName(room)];
  ask({ route: "end-run", verb: "End run", title, outlook, body: { room: apiName(room) } });
}

/** @param {ShownRoom} room */
function effectOfClosing({ dialect, running, keepsRuns }) {
  if (dialect === "okayworld")
    return "Everyone is disconnected. The world is saved, and starts again at the next login.";
  if (dialect === "native") return "Its game ends for everyone in it.";
  const losses = [running ? " Its run ends." : "", keepsRuns ? " Its bank is deleted." : ""];
  return `Everyone in it goes to the lobby.${losses.join("")}`;
}

/** @param {ShownRoom} room */
export function close(room) {
  const outlook = inRoom(room, (now) => will([effectOfClosing(now)]));
  const title = ["Close ", ...roomName(room)];
  ask({ route: "close", verb: "Close", title, outlook, fields: REASON, body: { room: apiName(room) } });
}

/** @param {ShownRoom} [room] */
export function announce(room) {
  const effect = () => will(["It appears in the chat."]);
  ask({
    route: "announce",
    verb: "Announce",
    title: ["Announce in ", ...(room ? roomName(room) : ["every room"])],
    outlook: room ? inRoom(room, effect) : effect,
    fields: { text: "Text" },
    body: { room: room && apiName(room) },
  });
}

/** @param {User} user */
export function erase(user) {
  const effect =
    "Their saved data and scores in every game are deleted, and their name and id leave the results. This cannot be undone.";
  const outlook = () => will(userId(user), [effect]);
  ask({
    route: "erase",
    verb: "Erase",
    title: ["Erase ", ...userName(user)],
    outlook,
    body: { user: user.id },
  });
}

/** @param {{ id: string, game: string, room: string }} result */
export function resend({ id, game, room }) {
  const outlook = () => will(["The webhook gets this result again, with the same id, ", code(id), "."]);
  const title = ["Resend the result of ", userText(`${game} (${room})`)];
  ask({ route: "resend", verb: "Resend", title, outlook, body: { id } });
}

/** @param {string} node */
export function drain(node) {
  const outlook = () =>
    will(["It opens no more rooms, and stops when the last has ended. This cannot be undone."]);
  ask({ route: "drain", verb: "Drain", title: ["Drain ", userText(node)], outlook, body: { node } });
}
