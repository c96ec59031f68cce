// Checks effects, saved data, scores, results and listings as the server does. It must agree with outcomes.rs
// and listing.rs in crates/rollback/src.

import { ThinwireError, show } from "../thinwire/error.js";
import { isContainer, wellFormed } from "../thinwire/sandbox.js";

/** @import { Declaration } from "../thinwire.js" */

const MAX_CALLS_PER_FRAME = 1024;
const MAX_EFFECT_BYTES = 1024;
const MAX_SAVED_BYTES = 8192;
const MAX_RESULT_BYTES = 16_384;
const MAX_LISTING_BYTES = 512;
const MAX_DEPTH = 48;
const RESULT_BURST = 20;

/** @type {Record<string, (held: number, entered: number) => number>} */
const COMBINE = { sum: (held, entered) => held + entered, highest: Math.max, lowest: Math.min };

/** @typedef {{ saved: Record<string, any>, scores: Record<string, number> }} UserRecords */

/** @type {(value: unknown) => value is Record<string, any>} */
const isObject = (value) => isContainer(value) && !Array.isArray(value);

/** @param {unknown} value */
const jsonBytes = (value) => Buffer.byteLength(JSON.stringify(value));

/** @type {(what: string, bytes: number, limit: number) => void} */
const checkSize = (what, bytes, limit) => {
  if (bytes > limit) throw new Error(`${what} takes ${bytes} bytes as JSON, and the limit is ${limit}`);
};

/** @type {(value: unknown, levels?: number) => void} */
const checkDepth = (value, levels = MAX_DEPTH) => {
  for (const item of isContainer(value) ? Object.values(value) : []) {
    if (levels === 0) throw new Error(`a value may be nested ${MAX_DEPTH} levels deep at most`);
    checkDepth(item, levels - 1);
  }
};

/**
 * A copy of a value as the server reads it: through JSON, with U+FFFD for half of a surrogate pair.
 * @param {unknown} value
 */
export const asServerReads = (value) => JSON.parse(wellFormed(JSON.stringify(value) ?? "null"));

/**
 * Returns `saved` with these keys set, or deleted by a null.
 * @param {Record<string, any>} saved
 * @param {unknown} values
 */
export function withValues(saved, values) {
  if (!isObject(values)) throw new Error("the values must be an object");
  checkDepth(values);
  const merged = Object.fromEntries(Object.entries({ ...saved, ...values }).filter(([, it]) => it !== null));
  checkSize("a user's saved data", jsonBytes(merged), MAX_SAVED_BYTES);
  return merged;
}

/** @param {unknown} given What the game's `listing` returned. */
export function checkListing(given) {
  const listing = asServerReads(given);
  const fault = (/** @type {string} */ problem) => new ThinwireError("fault", `\`listing\` gave ${problem}`);
  const bytes = jsonBytes(listing);
  if (bytes > MAX_LISTING_BYTES) throw fault(`${bytes} bytes, and the limit is ${MAX_LISTING_BYTES}`);
  if (!isObject(listing)) throw fault(`${JSON.stringify(listing)}, and must give an object`);
  if ("open" in listing && typeof listing.open !== "boolean") {
    throw fault(`${JSON.stringify(listing.open)} for \`open\`, which must be true or false`);
  }
  return listing;
}

/** Collects the calls of `emit`, `save`, `score` and `report` in one room. */
export class Outcomes {
  /** @type {{ name: string, data: any, key: any, frame: number }[]} */
  effects = [];
  /** @type {unknown[]} */
  results = [];
  #rankings;
  #frameRate;
  /**
   * The rate limit's state: the frame by which the results so far would have been reported, at one a second.
   */
  #resultsPaidBy = 0;

  /** @param {Declaration} declaration */
  constructor({ leaderboards = {}, frameRate = 30 }) {
    this.#rankings = new Map(Object.entries(leaderboards));
    this.#frameRate = frameRate;
  }

  /**
   * Applies one frame's calls.
   * @param {number} frame
   * @param {[name: string, ...args: any[]][]} calls Each as JSON gives it back, with three arguments.
   * @param {Map<number, UserRecords>} players The records of the frame's players, by id.
   * @param {number} joinsAndLeaves How many the frame has. Each allows one more result.
   */
  collect(frame, calls, players, joinsAndLeaves) {
    if (calls.length > MAX_CALLS_PER_FRAME) {
      const problem = `frame ${frame} made over ${MAX_CALLS_PER_FRAME} calls of emit, save, score and report`;
      throw new ThinwireError("fault", problem);
    }
    const recordsOf = (/** @type {number} */ id) => {
      const records = players.get(id);
      if (records) return records;
      throw new Error(
        typeof id === "number"
          ? `player ${id} is not in the game`
          : `${show(id)} is not a player's id, as a number`,
      );
    };
    for (const [name, first, second, third] of calls) {
      try {
        if (name === "report") checkDepth(first);
        if (name === "emit") this.#emit(frame, first, second, third);
        if (name === "save") recordsOf(first).saved = withValues(recordsOf(first).saved, second);
        if (name === "score") this.#score(recordsOf(first).scores, second, third);
        if (name === "report") this.#report(frame, first, RESULT_BURST + joinsAndLeaves);
      } catch (error) {
        throw new ThinwireError(
          "fault",
          `\`${name}\` on frame ${frame}: ${/** @type {Error} */ (error).message}`,
        );
      }
    }
    this.#resultsPaidBy -= joinsAndLeaves * this.#frameRate;
  }

  /** @type {(frame: number, name: unknown, data: unknown, key: unknown) => void} */
  #emit(frame, name, data, key) {
    if (typeof name !== "string") throw new Error("it takes a name as text");
    checkSize("an effect", Buffer.byteLength(name) + jsonBytes(data) + jsonBytes(key), MAX_EFFECT_BYTES);
    this.effects.push({ name, data, key, frame });
  }

  /** @type {(scores: Record<string, number>, board: string, score: unknown) => void} */
  #score(scores, board, score) {
    const ranking = this.#rankings.get(board);
    if (!ranking) throw new Error(`the game declares no leaderboard named ${show(board)}`);
    if (typeof score !== "number") throw new Error("it takes a finite number");
    if (Math.abs(score) > 2 ** 53) throw new Error("a score must be a number within 2^53 of 0");
    scores[board] = Object.hasOwn(scores, board) ? COMBINE[ranking](scores[board], score) : score;
  }

  /** @type {(frame: number, result: unknown, burst: number) => void} */
  #report(frame, result, burst) {
    checkSize("a result", jsonBytes(result), MAX_RESULT_BYTES);
    this.#resultsPaidBy = Math.max(this.#resultsPaidBy, frame) + this.#frameRate;
    if (this.#resultsPaidBy > frame + burst * this.#frameRate) {
      throw new Error(
        `the limit is ${RESULT_BURST} results at once, then one a second and one for each join or leave`,
      );
    }
    this.results.push(result);
  }
}
