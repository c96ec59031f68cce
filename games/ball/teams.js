// What the page calls the teams and their players.

/** @import { Room } from "/thinwire.js" */
/** @import { Runner, State } from "./game.js" */

export const TEAM_NAMES = ["Blue", "Orange"];
export const TEAM_COLORS = ["#60a5fa", "#fb923c"];

/**
 * The rules keep the name that a player joined with, and the room has the current one.
 * @type {(room: Room, state: State, runner: Runner) => string}
 */
export const nameOf = (room, { people }, { person }) =>
  person ? (room.members.get(person) ?? people[person]).name : "Computer";
