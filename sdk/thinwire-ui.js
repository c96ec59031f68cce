// What a game's page needs round the game: entering a room, a toolbar, dialogs, and keys with touch buttons.
// docs/games/sdk.md is its reference, and thinwire-ui.d.ts its types.

export { controls } from "./thinwire-ui/controls.js";
export { enter } from "./thinwire-ui/enter.js";
export { showOptions } from "./thinwire-ui/options.js";
