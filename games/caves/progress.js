// Keeps a seat's progress through a reload. The seat comes back by itself, but a relay room stores no state.

/** @import { Room } from "/thinwire.js" */
/** @import { Race, Save } from "./race.js" */

/** @param {Room} room */
const keyOf = ({ code, me }) => `caves/${code}/${me}`;

/** Reading `sessionStorage` throws in a browser that blocks cookies. */
function storage() {
  try {
    return sessionStorage;
  } catch {
    return undefined;
  }
}

/**
 * @param {Room} room
 * @returns {Save | undefined}
 */
export const savedProgress = (room) => JSON.parse(storage()?.getItem(keyOf(room)) ?? "null") ?? undefined;

/**
 * @param {Room} room
 * @param {Race} race
 */
export function keepProgress(room, race) {
  const save = () => storage()?.setItem(keyOf(room), JSON.stringify(race.save()));
  // A phone may discard a hidden tab with no further event.
  document.addEventListener("visibilitychange", save);
  addEventListener("pagehide", save);
}
