// What the rules get in place of the globals that differ between machines, on the server and in clients.

import { dateWithClock } from "./date.js";

/** No deterministic version of these would be of use. */
const REFUSED = ["WeakRef", "FinalizationRegistry", "Intl", "crypto", "setTimeout", "setInterval"];

/** @typedef {(seed: number, frame: number) => () => number} RandomSource */

/**
 * Calls `work`, which runs the rules of one frame. `setup` counts as frame -1.
 * @typedef {<T>(seed: number, frame: number, frameRate: number, work: () => T) => T} RunFrame
 */

/** @param {string} name */
const refused = (name) => {
  const refuse = () => {
    throw new Error(`${name} differs between players: rules may use only their state and arguments`);
  };
  return new Proxy(function () {}, { get: refuse, apply: refuse, construct: refuse });
};

/**
 * The stand-ins for one game.js. Its rooms may share them, since each frame sets all that they depend on.
 * @param {object} math
 * @param {RandomSource} randomSource
 * @param {() => unknown} [onUse] Called when the rules use a clock, a date or `Math.random`.
 */
export const standIns = (math, randomSource, onUse) => {
  // While the file loads there is no room yet, so every room gets the same numbers.
  let [seed, frame, milliseconds] = [0, -2, 0];
  /** @type {(() => number) | undefined} */
  let random;
  const now = () => (onUse?.(), milliseconds);
  const globals = {
    // It is not frozen, since a read-only property also blocks assigning to an object derived from it.
    // The inverted seed keeps a library's calls from shifting the numbers of the context's `random`.
    Math: { ...math, random: () => (onUse?.(), (random ??= randomSource(~seed, frame))()) },
    Date: dateWithClock(() => Math.floor(now()), onUse),
    performance: { now, timeOrigin: 0 },
    ...Object.fromEntries(REFUSED.map((name) => [name, refused(name)])),
  };
  /** @type {RunFrame} */
  const run = (roomSeed, roomFrame, frameRate, work) => {
    seed = roomSeed;
    frame = roomFrame;
    milliseconds = frame > 0 ? (frame * 1000) / frameRate : 0;
    random = undefined;
    return work();
  };
  return { globals, run };
};

/**
 * Returns the source of a game.js with globals shadowed, and every line where it was. The module exports
 * its stand-ins as `thinwire$`.
 * @param {string} source
 * @param {string} specifier What imports a module whose `open` returns new stand-ins.
 */
export const shadowGlobals = (source, specifier) =>
  `import{open as thinwire$open}from"${specifier}";export const thinwire$=thinwire$open();` +
  `const{Math,Date,performance,${REFUSED}}=thinwire$.globals;${source}`;
