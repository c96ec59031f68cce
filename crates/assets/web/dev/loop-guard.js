// A page runs the rules before the server does, and on the thread that all of the tab shares. Nothing can
// interrupt them there, so every loop in them gets a call that throws once they have run for too long.

import { traced } from "../rules-stack.js";
import { findLoops } from "./find-loops.js";

/** As long as the server gives one call, in a much slower engine. */
const LIMIT_MS = 1000;
const TURNS_PER_LOOK = 64;
/**
 * A longer time between two readings of the clock counts as this, since it may be a pause in the debugger.
 */
const MAX_MS_PER_LOOK = 200;

/** The `else` keeps an `else` after the loop with its own `if`. */
const GUARDS = { while: "$thinwireLoop(),", for: "if($thinwireLoop());else " };

/**
 * Returns the rules with their loops guarded, and every line where it was.
 * @param {string} source
 */
export function guardLoops(source) {
  let [guarded, from, line, column] = ["", 0, 1, 1];
  const insertions = findLoops(source).map(({ kind, at }) => {
    const before = source.slice(from, at);
    const lines = before.split("\n");
    line += lines.length - 1;
    column = (lines.length > 1 ? 1 : column) + lines[lines.length - 1].length;
    [guarded, from] = [guarded + before + GUARDS[kind], at];
    return { line, column, length: GUARDS[kind].length };
  });
  return traced(guarded + source.slice(from), insertions);
}

/**
 * Defines what guarded loops call.
 * @param {(error: Error) => void} onEndless Told once, since the rules or the page may catch the error.
 */
export function watchLoops(onEndless) {
  let [turns, spentMs, lookedAt] = [0, 0, 0];
  /** @type {Error | undefined} Once set, every loop throws at once, or the next draw would hang again. */
  let endless;
  Reflect.set(globalThis, "$thinwireLoop", () => {
    if (endless) throw endless;
    if (turns++ % TURNS_PER_LOOK) return;
    const now = performance.now();
    // A microtask runs when the code that called the rules has returned.
    if (turns === 1) queueMicrotask(() => (turns = spentMs = 0));
    else spentMs += Math.min(now - lookedAt, MAX_MS_PER_LOOK);
    lookedAt = now;
    if (spentMs < LIMIT_MS) return;
    endless = new Error(`the rules ran for over ${LIMIT_MS / 1000}s without a break. Does this loop end?`);
    onEndless(endless);
    throw endless;
  });
}
