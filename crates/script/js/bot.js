// Asks a game's `bot` what its players do, for `thinwire check`.

import { copy, isContainer, randomSource } from "./sandbox.js";

/** @param {unknown} value */
function freeze(value) {
  if (isContainer(value)) Object.values(Object.freeze(value)).forEach(freeze);
}

/** @param {(state: unknown, me: number, context: object) => unknown} bot */
export function start(bot) {
  /** @type {unknown} */
  let state;
  return {
    /** @param {unknown} next It is frozen, so that a bot which changes it fails on that line. */
    show(next) {
      freeze((state = next));
    },
    /** @type {(seed: number, frame: number, me: number) => string} */
    ask(seed, frame, me) {
      const askAbout = (/** @type {unknown} */ shown) =>
        bot(shown, me, { frame, random: randomSource(seed, frame) });
      let answer;
      try {
        answer = askAbout(state);
      } catch (error) {
        // Retry on an unfrozen copy. If that throws too, freezing was not the cause, so report that error.
        askAbout(copy(state));
        if (error instanceof TypeError) error.message = `\`bot\` must not change the state: ${error.message}`;
        throw error;
      }
      if (answer instanceof Promise) throw new TypeError("`bot` must not be async");
      return JSON.stringify(answer ?? {}) ?? "null";
    },
  };
}
