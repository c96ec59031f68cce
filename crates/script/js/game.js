// The server's side of the sandbox: checks a game.js, and holds one room's state.

import { audit } from "./audit.js";
import { hash, rulesOf } from "./sandbox.js";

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
  /** @type {unknown} */
  let state;
  /** @type {unknown} What `setup` returned, until the state changes. */
  let unsaved;
  return {
    /** @param {number} seed */
    setup(seed) {
      state = rules.setup(seed);
      if (typeof state !== "object" || state === null) {
        throw new TypeError("`setup` must return the state, as an object or an array");
      }
      // Clients get state 0 as JSON, in which no two places share an object.
      [unsaved, state] = [state, JSON.parse(JSON.stringify(state))];
    },
    /** @param {string} json */
    load(json) {
      [unsaved, state] = [undefined, JSON.parse(json)];
    },
    save: () => JSON.stringify(state),
    /** @param {string} json A `Frame` of the sandbox. */
    step(json) {
      unsaved = undefined;
      rules.advance(state, JSON.parse(json));
    },
    hash: () => hash(state),
    audit: () => audit(unsaved ?? state),
  };
}
