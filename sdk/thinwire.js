// Thinwire's JavaScript client, for browsers and Node. docs/sdk.md is its reference.

export { connect } from "./thinwire/client.js";
export { ThinwireError } from "./thinwire/error.js";

/** @typedef {import("./thinwire/client.js").Client} Client */
/** @typedef {import("./thinwire/types.js").ConnectOptions} ConnectOptions */
/** @typedef {import("./thinwire/types.js").Listing} Listing */
/** @typedef {import("./thinwire/types.js").Member} Member */
/** @typedef {import("./thinwire/types.js").Player} Player */
/** @typedef {import("./thinwire/types.js").RelayGame} RelayGame */
/** @typedef {import("./thinwire/types.js").RoomEvents} RoomEvents */
/** @typedef {import("./thinwire/types.js").Settings} Settings */
/** @typedef {import("./thinwire/types.js").Stats} Stats */

/**
 * @template [State=any]
 * @typedef {import("./thinwire/room.js").Room<State>} Room
 */

/**
 * @template [State=any]
 * @typedef {import("./thinwire/types.js").RollbackGame<State>} RollbackGame
 */
