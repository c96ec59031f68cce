// Runs a game's rules. The server's QuickJS and every JavaScript client load this same file, so that
// they cannot disagree. "Rules" in docs/internals/protocol.md specifies it.

import { bits, math } from "./math.js";

/** @typedef {{ id: number, name: string, user: string }} Player */

/**
 * One frame of one room. The rules may keep or change any part, so each is used once.
 * @typedef {object} Frame
 * @property {number} seed The room's random seed.
 * @property {number} frameRate
 * @property {number} frame
 * @property {Player[]} players By rising id, joiners and leavers included.
 * @property {number[]} joiners The ids of those who join.
 * @property {number[]} leavers The ids of those who leave.
 * @property {Record<number, Record<string, number | boolean>>} inputs Every player's, by id.
 * @property {{ player: number, name: string, argument: unknown }[]} commands In event order.
 * @property {number} owner
 * @property {Record<number, object>} [saved] The saved data of those joiners who have any, by id.
 */

/** @typedef {(name: "emit" | "save" | "score" | "report", args: any[]) => unknown} CallListener */

/**
 * @typedef {object} Rules
 * @property {any} game The default export of the game.js.
 * @property {(seed: number, options?: object) => any} setup Makes state 0.
 * @property {(state: any, frame: Frame, onCall?: CallListener) => void} advance Runs a frame on `state`, in place.
 */

/**
 * For a server that sends no stand-ins: release 4c872d6, on which rules that use the clock fail.
 * The default export is as in stand-ins/client.js.
 */
const ONLY_MATH =
  'export let Math;export default(source,url,math)=>(Math=math,`import{Math}from"${url}";${source}`)';

/**
 * Imports at run time. Without these comments a bundler would look for the module in its own output.
 * @param {string} url
 */
export const importUrl = (url) => import(/* @vite-ignore */ /* webpackIgnore: true */ url);

/** @param {string} text */
const dataUrl = (text) => `data:text/javascript,${encodeURIComponent(text)}`;

/** @type {Record<string, string>} By text. A module is never unloaded, so each text gets one URL. */
const blobUrls = {};

/** @param {string} text */
const blobUrl = (text) =>
  (blobUrls[text] ??= URL.createObjectURL(new Blob([text], { type: "text/javascript" })));

/**
 * Loads the text of a game.js in a browser or in Node, from the first kind of URL that the page's
 * Content-Security-Policy allows. A page cannot read its policy, so importing the stand-ins is the test.
 * @param {string} source
 * @param {string} [standIns] The text of the module of stand-ins.
 * @param {string} [served] The folder in which the server has the same two modules.
 */
export const importRules = async (source, standIns = ONLY_MATH, served) => {
  /** @type {(text: string, file: string) => string} */
  const servedUrl = (_, file) => served + file;
  for (const urlOf of served ? [dataUrl, blobUrl, servedUrl] : [dataUrl, blobUrl]) {
    const specifier = urlOf(standIns, "stand-ins.js");
    const confine = (await importUrl(specifier).catch(() => {}))?.default;
    if (!confine) continue;
    const confined = `${confine(source, specifier, math, randomSource)}\n//# sourceURL=game.js`;
    const module = await importUrl(urlOf(confined, "game.js"));
    const rules = rulesOf(module.default);
    return module.thinwire$ ? withStandIns(rules, module.thinwire$.run) : rules;
  }
  throw new Error("the page's Content-Security-Policy needs blob: in script-src");
};

/**
 * Loads a game.js where no server has sent stand-ins, as in a replay or a test. It takes them from the
 * folder beside this file, so it does not work in a bundle.
 * @param {string} source
 */
export const loadRules = async (source) => {
  const { url } = await importUrl("./stand-ins/client.js");
  return importRules(source, `export{default,open}from"${url}"`);
};

/**
 * The same rules, with their module's stand-ins set to each frame that they run.
 * @param {Rules} rules
 * @param {import("./stand-ins/globals.js").RunFrame} run
 * @returns {Rules}
 */
export const withStandIns = (rules, run) => ({
  ...rules,
  setup: (seed, options) => run(seed, -1, 1, () => rules.setup(seed, options)),
  advance: (state, frame, onCall) =>
    run(frame.seed, frame.frame, frame.frameRate, () => rules.advance(state, frame, onCall)),
});

/**
 * @param {any} game The default export of a game.js.
 * @param {(additions: any) => any} [watch] Lets the server see whether the rules use a `rules2` value.
 * @returns {Rules}
 */
export const rulesOf = (game, watch = (additions) => additions) => {
  /**
   * Makes a prototype that adds these values to an argument of the rules. A game written before they existed
   * may copy that argument into its state, as `{ ...player }` does, and must not get them.
   * @param {object} values
   */
  const inherited = (values) => {
    for (const key in values) Object.defineProperty(values, key, { enumerable: false });
    return watch(values);
  };
  /** @type {CallListener | undefined} */
  let listener;
  /** @type {Record<string, unknown>} */
  const additions = { owner: 0 };
  for (const name of /** @type {const} */ (["emit", "save", "score", "report"])) {
    additions[name] = (/** @type {any[]} */ ...args) => void listener?.(name, args);
  }
  const prototype = inherited(additions);
  return {
    game,
    setup: (seed, options = {}) =>
      game.setup ? game.setup({ __proto__: inherited({ options }), random: randomSource(seed, -1) }) : {},
    advance(
      state,
      { seed, frameRate, frame, players, joiners, leavers, inputs, commands, owner, saved },
      onCall,
    ) {
      additions.owner = owner;
      listener = onCall;
      const random = randomSource(seed, frame);
      const context = { __proto__: prototype, frame, dt: 1 / frameRate, random, players, inputs, commands };
      if (!joiners.length && !leavers.length) return void game.step(state, context);
      const [joining, leaving] = [joiners, leavers].map((ids) =>
        players.filter(({ id }) => ids.includes(id)),
      );
      for (const player of joining) {
        Reflect.setPrototypeOf(player, inherited({ saved: saved?.[player.id] ?? {} }));
        game.join?.(state, player, context);
        // If the rules keep the player in their state, a copy of that state must have all that it has.
        Reflect.setPrototypeOf(player, Object.prototype);
      }
      game.step(state, context);
      for (const player of leaving) game.leave?.(state, player, context);
    },
  };
};

/** @type {(a: number, b: number) => number} */
const mix = (a, b) => {
  let x = ((a ^ b) + 0x9e3779b9) | 0;
  x = Math.imul(x ^ (x >>> 16), 0x85ebca6b);
  x = Math.imul(x ^ (x >>> 13), 0xc2b2ae35);
  return (x ^ (x >>> 16)) >>> 0;
};

/** @type {(seed: number, frame: number) => () => number} */
export const randomSource = (seed, frame) => {
  const key = mix(mix(0, seed), frame);
  let calls = 0;
  return () => mix(key, calls++) / 4294967296;
};

/** @type {(value: unknown) => value is Record<string, any>} */
export const isContainer = (value) => typeof value === "object" && value !== null;

/**
 * Makes JSON readable for the server, with U+FFFD for half of a surrogate pair. Cutting a player's name may
 * leave one, which must not end the room.
 * @param {string} json
 */
export const wellFormed = (json) =>
  json.replace(/(\\\\)|\\ud[89a-f]../g, (_, backslash) => backslash ?? "\ufffd");

/**
 * A deep copy of a state.
 * @type {<State>(state: State) => State}
 */
export const copy = (state) => {
  if (!isContainer(state)) return state;
  if (Array.isArray(state)) return /** @type {any} */ (state.map(copy));
  /** @type {any} */
  const result = { ...state };
  for (const key in result) if (isContainer(result[key])) result[key] = copy(result[key]);
  return result;
};

/**
 * The hash of a state. Like JSON it takes NaN as null and skips undefined fields, so saving a state
 * does not change its hash.
 * @type {(value: any) => number}
 */
export const hash = (value) => {
  if (Number.isFinite(value)) {
    bits.setFloat64(0, value + 0);
    return mix(mix(4, bits.getUint32(4)), bits.getUint32(0));
  }
  if (typeof value === "string") {
    let result = 5;
    for (let i = 0; i < value.length; i++) result = mix(result, value.charCodeAt(i));
    return result;
  }
  if (!isContainer(value)) return value === true ? 3 : value === false ? 2 : 1;
  if (Array.isArray(value)) return [...value].map(hash).reduce(mix, 6);
  let sum = 0;
  for (const [key, item] of Object.entries(value)) {
    if (item !== undefined) sum = (sum + mix(mix(8, hash(key)), hash(item))) | 0;
  }
  return mix(7, sum);
};
