// The stand-ins of a JavaScript client, whose rules share their engine with the page.
//
// The SDK does not import this folder. The server sends it with the rules, as one module that `stand_ins` in
// sdk/lib.rs joins together, so a client always imitates the engine of its own server. Therefore these files
// import only each other, each import on one line, no two declare the same name, and no line of code starts
// with a comment.

import { shadowGlobals, standIns } from "./globals.js";
import { methodSwitch } from "./methods.js";

/** Where `loadRules` finds this module. */
export const { url } = import.meta;

/** @type {Parameters<typeof standIns>} */
let fromSdk;

/** @type {(() => void) | undefined} The switch of the game.js whose methods are in place. */
let active;

/**
 * Puts the methods of one game.js in place, or else the page's. Loads may overlap, and a game must not take
 * another's methods for the page's.
 * @param {typeof active} [wanted]
 */
const activate = (wanted) => {
  active?.();
  (active = wanted)?.();
};

/** A game.js calls this before its first statement, and `loaded` after its last. */
export const open = () => {
  const { globals, run } = standIns(...fromSdk);
  const exchangeMethods = methodSwitch();
  const loaded = () => activate();
  activate(exchangeMethods);
  // A file that throws or awaits does not reach its end.
  queueMicrotask(loaded);
  return {
    globals,
    loaded,
    /** @type {typeof run} */
    run(seed, frame, frameRate, work) {
      activate(exchangeMethods);
      try {
        return run(seed, frame, frameRate, work);
      } finally {
        activate();
      }
    },
  };
};

/**
 * Returns the module to import in place of a game.js.
 * @param {string} source
 * @param {string} specifier What imports this module.
 * @param {typeof fromSdk} given
 */
export default (source, specifier, ...given) => {
  fromSdk = given;
  return `${shadowGlobals(source, specifier)}\n;thinwire$.loaded()`;
};
