// Thinwire's JavaScript client, for browsers and Node. docs/games/sdk.md is its reference, and thinwire.d.ts
// its types.

export { connect } from "./thinwire/client.js";
export { ThinwireError } from "./thinwire/error.js";
