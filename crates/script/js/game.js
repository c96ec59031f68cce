// The server's side of the sandbox: checks a game.js, and holds one room's state.

import { hash, isContainer, rulesOf } from "./sandbox.js";

export { STAND_INS, confine } from "./sandbox.js";

const HOOKS = ["setup", "join", "step", "leave"];

/**
 * The declaration as JSON, once the parts that JSON leaves out have been checked.
 * @param {any} game
 */
export function describe(game) {
  if (typeof game !== "object" || game === null || Array.isArray(game)) {
    throw new TypeError("the game must be an object, written as `export default { ... }`");
  }
  for (const hook of HOOKS.filter((hook) => game[hook] !== undefined)) {
    if (game.motion) throw new TypeError(`\`${hook}\` would never run: a game with \`motion\` has no rules`);
    // Async functions and generators have other prototypes.
    if (Object.getPrototypeOf(game[hook] ?? {}) !== Function.prototype) {
      throw new TypeError(`\`${hook}\` must be a plain function, and not async`);
    }
  }
  if (!game.motion && !game.step) {
    throw new TypeError("the game needs `step` (a rollback game) or `motion` (a relay game)");
  }
  return JSON.stringify(game);
}

/** @param {any} game */
export function start(game) {
  const rules = rulesOf(game);
  const room = {
    /** @type {unknown} Rust loads it, and also saves and hashes it if it is plain data. */
    state: undefined,
    /** @param {number} seed */
    setup(seed) {
      room.state = rules.setup(seed);
      if (!isContainer(room.state)) {
        throw new TypeError("`setup` must return the state, as an object or an array");
      }
    },
    /** @param {import("./sandbox.js").Frame} frame */
    step: (frame) => rules.advance(room.state, frame),
    save: () => JSON.stringify(room.state),
    hash: () => hash(room.state),
  };
  return room;
}
