// The shapes that games see. This file has no code.

/** @import { ThinwireError } from "./error.js" */
/** @import { Motion } from "./schema.js" */

/**
 * @typedef {object} ConnectOptions
 * @property {string | URL} [url] The server. By default it is the one that served the SDK.
 * @property {string} [name] A guest's name or, with `password`, an account's.
 * @property {string} [password]
 * @property {string} [token] An earlier `client.token`, or an outside issuer's.
 * @property {new (url: string) => any} [WebSocket] Used instead of the platform's.
 */

/**
 * What an owner can choose. An empty password removes it.
 * @typedef {{ title?: string, password?: string, maxPlayers?: number, locked?: boolean, unlisted?: boolean }} Settings
 */

/**
 * A room as anyone may see it. `password` says whether it has one.
 * @typedef {object} RoomInfo
 * @property {string} code
 * @property {string} game
 * @property {string} title
 * @property {number} maxPlayers
 * @property {boolean} password
 * @property {boolean} locked
 * @property {boolean} unlisted
 */

/**
 * @typedef {object} Listing
 * @property {{ name: string, title: string, kind: "rollback" | "relay", maxPlayers: number }[]} games
 * @property {(RoomInfo & { players: number, spectators: number })[]} rooms
 */

/**
 * `id` names a seat, and `user` is the id of whoever sits in it.
 * @typedef {{ id: number, name: string, user: string }} Player
 */

/** @typedef {Player & { spectator: boolean, away: boolean }} Member */

/**
 * A command, message or chat line of our own.
 * @typedef {{ kind: "command" | "message" | "chat", name?: string, value: any }} Sent
 */

/** @typedef {"late" | "full" | "noPlayer" | "flood" | "limit" | "closed" | "undone" | "unknown"} RefusalReason */

/**
 * What each event's listeners are given.
 * @typedef {object} RoomEvents
 * @property {[member: Member]} join Someone else took a seat.
 * @property {[member: Member, reason: string]} leave Someone else's seat was freed.
 * @property {[]} change `info`, `owner`, `members` or `status` changed.
 * @property {[value: any, from: number]} message
 * @property {[line: { from: number, name: string, text: string }]} chat
 * @property {[refusal: Sent & { reason: RefusalReason }]} refused Something that we sent has no effect.
 * @property {[]} missed Messages or chat were lost while we were away.
 * @property {[frame: number, cause?: unknown]} desync Our final state was wrong, and is being repaired.
 * @property {[reason: ThinwireError]} close
 */

/**
 * Counts are totals since joining.
 * @typedef {object} Stats
 * @property {number | undefined} roundTripMs The latest, once there is one.
 * @property {number} packetsSent
 * @property {number} packetsReceived Messages that arrive together count as one.
 * @property {number} bytesSent With WebSocket framing, without TCP and IP headers.
 * @property {number} bytesReceived
 * @property {number} rollbackFrames How many frames the latest rollback ran again.
 */

/** @typedef {"flag" | { angle: number } | { range: number[], steps?: number }} InputField */

/**
 * @typedef {object} Declaration
 * @property {string} [title]
 * @property {number} [maxPlayers]
 * @property {number} [frameRate]
 * @property {Record<string, InputField>} [input]
 * @property {Record<string, { perFrame?: number, maxBytes?: number }>} [commands]
 * @property {number} [maxLateness]
 * @property {number} [inputDelay]
 * @property {Motion} [motion]
 * @property {number} [batch]
 * @property {number} [view]
 */

/**
 * What the rules know of a frame.
 * @typedef {object} Context
 * @property {number} frame
 * @property {number} dt Seconds in a frame.
 * @property {() => number} random
 * @property {Player[]} players
 * @property {Record<string, Record<string, any>>} inputs By player id.
 * @property {{ player: number, name: string, argument: any }[]} commands
 */

/**
 * The default export of a rollback game's game.js.
 * @template State
 * @typedef {Omit<Declaration, "motion" | "batch" | "view"> & {
 *   setup?(context: { random: () => number }): State,
 *   join?(state: State, player: Player, context: Context): void,
 *   leave?(state: State, player: Player, context: Context): void,
 *   step(state: State, context: Context): void,
 * }} RollbackGame
 */

/**
 * The default export of a relay game's game.js.
 * @typedef {Pick<Declaration, "title" | "maxPlayers" | "frameRate" | "batch" | "view"> & { motion: Motion }} RelayGame
 */

export {};
