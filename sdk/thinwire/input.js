// Packs a player's input into the few bytes that travel.

import { bitLength } from "./bits.js";
import { clamp } from "./clock.js";
import { invalid, show } from "./error.js";
import { isContainer } from "./sandbox.js";
import { TAU, modulo } from "./schema.js";

/** @import { Declaration } from "../thinwire.js" */

/** @typedef {NonNullable<Declaration["input"]>[string]} InputField */

/**
 * @typedef {object} Scale
 * @property {number} levels
 * @property {number} rest The level of a field that is left out.
 * @property {string} expected
 * @property {(value: any) => number} toLevel Gives NaN for a value that the field does not take.
 * @property {(level: number) => number | boolean} toValue
 */

/**
 * @param {InputField} field
 * @returns {Scale}
 */
const scaleOf = (field) => {
  if (field === "flag") {
    return {
      levels: 2,
      rest: 0,
      expected: "true or false",
      toLevel: (value) => (typeof value === "boolean" ? Number(value) : NaN),
      toValue: Boolean,
    };
  }
  if ("angle" in field) {
    const levels = field.angle;
    return {
      levels,
      rest: 0,
      expected: "a finite number of radians",
      toLevel: (value) =>
        Number.isFinite(value) ? modulo(Math.floor((value / TAU) * levels + 0.5), levels) : NaN,
      toValue: (level) => (level * TAU) / levels,
    };
  }
  const [min, max] = field.range;
  const steps = field.steps ?? max - min;
  const toLevel = (/** @type {any} */ value) =>
    clamp(value, min, max) === value ? Math.floor(((value - min) / (max - min)) * steps + 0.5) : NaN;
  return {
    levels: steps + 1,
    rest: toLevel(clamp(0, min, max)),
    expected: `a number from ${min} to ${max}`,
    toLevel,
    toValue: (level) => min + ((max - min) * level) / steps,
  };
};

/** The fields of a game's input, in their order on the wire. */
export class InputLayout {
  #fields;

  /** @param {Record<string, InputField>} declared */
  constructor(declared) {
    let end = 0;
    this.#fields = Object.entries(declared).map(([name, field]) => {
      const scale = scaleOf(field);
      return { name, ...scale, start: end, end: (end += bitLength(scale.levels - 1)) };
    });
  }

  /**
   * Fields that are left out or `undefined` are at rest.
   * @param {Record<string, unknown>} input
   */
  pack(input) {
    if (!isContainer(input)) throw invalid(`the input must be an object, not ${show(input)}`);
    const given = new Map(Object.entries(input));
    /** @type {number[]} Bytes are added only for set bits, so none trail. */
    const bytes = [];
    for (const { name, levels, rest, expected, toLevel, start } of this.#fields) {
      const value = given.get(name);
      given.delete(name);
      let code = value === undefined ? 0 : modulo(toLevel(value) - rest, levels);
      if (!Number.isFinite(code)) throw invalid(`the input ${name} must be ${expected}, not ${show(value)}`);
      for (let at = start; code; at++, code >>= 1) if (code & 1) bytes[at >> 3] |= 1 << (at & 7);
    }
    if (given.size) throw invalid(`the game declares no input named ${[...given.keys()][0]}`);
    return new Uint8Array(bytes);
  }

  /** @param {Uint8Array} packed */
  unpack(packed) {
    /** @type {Record<string, number | boolean>} */
    const input = {};
    for (const { name, levels, rest, toValue, start, end } of this.#fields) {
      let code = 0;
      for (let at = end - 1; at >= start; at--) code = code * 2 + ((packed[at >> 3] >> (at & 7)) & 1);
      input[name] = toValue((code + rest) % levels);
    }
    return input;
  }

  /**
   * Whether some flag changes from the first input to the second, and back in the third.
   * @param {Uint8Array[]} inputs
   */
  hasTap(...inputs) {
    const [before, during, after] = inputs.map((packed) => Object.values(this.unpack(packed)));
    return during.some(
      (value, at) => typeof value === "boolean" && value !== before[at] && value !== after[at],
    );
  }
}
