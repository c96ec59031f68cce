// The rooms that the dashboard knows of, and the words for them that its rows and dialogs share.

import { inShownOrder } from "./steady.js";

/** @import { Member, Room } from "./api.js" */
/** @typedef {Member & { key: string, isGone?: boolean }} ShownMember */
/** @typedef {Omit<Room, "members"> & { key: string, isGone?: boolean, members: ShownMember[] }} ShownRoom */

/** How much of a Noita room's id, which is a UUID, is enough to tell it from the others. */
const SHORT_ID_CHARACTERS = 8;

/** @type {ShownRoom[]} The open rooms, and those that have ended but still have a row. */
export let shownRooms = [];

/** @param {Room[]} rooms The server's latest list. */
export function setRooms(rooms) {
  const before = new Map(shownRooms.map((room) => [room.key, room.members]));
  const current = rooms.map((room) => {
    const key = `${room.dialect}/${room.id}`;
    return { ...room, key, members: inShownOrder(before.get(key) ?? [], withKeys(key, room.members)) };
  });
  shownRooms = inShownOrder(shownRooms, current);
}

/**
 * One user may have several seats in a room, so those are numbered.
 * @type {(roomKey: string, members: Member[]) => ShownMember[]}
 */
function withKeys(roomKey, members) {
  /** @type {Map<string, number>} */
  const seats = new Map();
  return members.map((member) => {
    seats.set(member.id, (seats.get(member.id) ?? 0) + 1);
    return { ...member, key: `${roomKey}/${seats.get(member.id)}/${member.id}` };
  });
}

export const openRooms = () => shownRooms.filter((room) => !room.isGone);

/** @param {ShownRoom} room */
export const seated = (room) => room.members.filter((member) => !member.isGone);

/** @param {ShownRoom} room */
export const titleOf = ({ name, id }) => name || id;

/** @param {ShownRoom} room */
export const codeOf = ({ dialect, id }) => (dialect === "noita" ? id.slice(0, SHORT_ID_CHARACTERS) : id);

/** @param {ShownRoom} room */
export const ownerTitle = ({ dialect }) => (dialect === "noita" ? "host" : "owner");
