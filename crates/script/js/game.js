// The server's side of the sandbox: checks a game.js, and holds one room's state.

import { math } from "./math.js";
import { hash, isContainer, randomSource, rulesOf, wellFormed, withStandIns } from "./sandbox.js";
import { standIns } from "./stand-ins/globals.js";

export { shadowGlobals } from "./stand-ins/globals.js";

/** @type {ReturnType<typeof standIns>} The stand-ins of this runtime's one game.js. */
let opened;

/** Whether the rules have used something that needs the `rules2` capability, which release 4c872d6 lacks. */
let needsRules2 = false;

/** The game.js calls this before its first statement. */
export const open = () => (opened = standIns(math, randomSource, () => (needsRules2 = true)));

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

/** @param {unknown} value */
const wellFormedJson = (value) => wellFormed(JSON.stringify(value));

/** @param {any} game */
export const botOf = (game) => game.bot?.bind(game);

/** @param {any} game */
export function start(game) {
  /** @type {ProxyHandler<any>} */
  const watcher = {
    get(additions, key) {
      needsRules2 ||= Object.hasOwn(additions, key);
      return additions[key];
    },
  };
  const watched = rulesOf(game, (additions) => new Proxy(additions, watcher));
  const rules = withStandIns(watched, opened.run);
  /** @type {string[] | undefined} */
  let calls;
  /** @type {import("./sandbox.js").CallListener} Copies the arguments, which the rules may change. */
  const keep = (name, [first, second, third]) =>
    (calls ??= []).push(wellFormedJson([name, first, second, third]));
  const room = {
    /** @type {unknown} Rust loads it, and also saves and hashes it if it is plain data. */
    state: undefined,
    get needsRules2() {
      return needsRules2;
    },
    /**
     * @param {number} seed
     * @param {string} options
     */
    setup(seed, options) {
      room.state = rules.setup(seed, JSON.parse(options));
      if (!isContainer(room.state)) {
        throw new TypeError("`setup` must return the state, as an object or an array");
      }
    },
    /** @param {import("./sandbox.js").Frame} frame */
    step(frame) {
      calls = undefined;
      rules.advance(room.state, frame, keep);
      return calls;
    },
    listing() {
      if (typeof game.listing === "function") return wellFormedJson(game.listing(room.state) ?? null);
    },
    save: () => JSON.stringify(room.state),
    hash: () => hash(room.state),
  };
  return room;
}
