// The kinds of room that the SDK can play in. A new kind needs one module, and one entry in `KINDS`.

import { Relay } from "./relay.js";
import { Rollback } from "./rollback.js";

/** @import { Room, RoomEvents } from "../thinwire.js" */
/** @import { Seat } from "./seat.js" */
/** @import { Message, Welcome } from "./wire.js" */

/**
 * The members of a room that only some kinds have. The room forwards each to its kind.
 * @typedef {Pick<Room, "state" | "frame" | "fraction" | "final" | "setInput" | "command" | "others" | "setMotion">} KindApi
 */

/**
 * @typedef {object} KindHooks
 * @property {boolean} isReady Whether the game can be drawn, so that `join` may resolve.
 * @property {(message: Message) => void} handle Gets every message after the first welcome.
 * @property {() => void} pause Stops all timers, because the connection has ended.
 * @property {boolean} [clientsOwnState] If so, `join` fires again for a member who has reloaded.
 * @property {number} [rollbackFrames]
 * @property {() => void} [watchEffects] Called when the page adds a listener for effects.
 */

/** @typedef {<Name extends keyof RoomEvents>(name: Name, ...args: RoomEvents[Name]) => void} Emit */

/**
 * A kind's class. `load` runs first, and the constructor gets its result.
 * @typedef {{
 *   load?(welcome: Welcome, socketUrl: string): Promise<any> | undefined,
 *   new (seat: Seat, welcome: Welcome, loaded: any, emit: Emit): KindHooks & Partial<KindApi>,
 * }} Kind
 */

/** @type {Map<string, Kind>} By the name in `Welcome`. `Hello` lists these names as our capabilities. */
export const KINDS = new Map(Object.entries({ relay: Relay, rollback: Rollback }));

/**
 * A server that names no kind has only these two, and `motion` tells them apart.
 * @param {Welcome} welcome
 */
export const kindOf = ({ kind, declaration }) => kind ?? (declaration.motion ? "relay" : "rollback");
