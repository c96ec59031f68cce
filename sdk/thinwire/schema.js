// A relay game's channels, and the rounding of their values to the integers that travel.

import { invalid, show } from "./error.js";

/** @typedef {import("../thinwire.js").RelayGame["motion"]} Motion */

/**
 * @typedef {object} Channel
 * @property {string} name
 * @property {"position" | "angle" | "flag" | "stable"} kind
 * @property {number} scale What a value is multiplied by to count it in steps.
 * @property {number} steps The steps round an angle's circle, or 0.
 */

export const TAU = 2 * Math.PI;
export const MAX_POSITION_STEPS = 2 ** 30 - 1;

/**
 * The channels of a declaration that the server has checked.
 * @param {Motion} motion
 * @returns {Channel[]}
 */
export const parseSchema = (motion) =>
  Object.entries(motion).map(([name, kind]) => {
    if (typeof kind === "string") return { name, kind, scale: 1, steps: 0 };
    if ("position" in kind) return { name, kind: "position", scale: 1 / kind.position, steps: 0 };
    return { name, kind: "angle", scale: kind.angle / TAU, steps: kind.angle };
  });

/**
 * The index of each position channel.
 * @param {Channel[]} schema
 */
export const axes = (schema) => schema.flatMap(({ kind }, index) => (kind === "position" ? [index] : []));

/**
 * @param {number} number
 * @param {number} modulus
 */
export const modulo = (number, modulus) => ((number % modulus) + modulus) % modulus;

/**
 * The integer nearest zero that is equal to `turn` on a circle of `steps`. With no steps there is no circle.
 * @param {number} turn
 * @param {number} steps
 */
export const wrap = (turn, steps) =>
  steps ? modulo((turn % steps) + (steps >> 1), steps) - (steps >> 1) : turn;

/**
 * @param {Channel} channel
 * @param {any} value
 */
export const quantize = ({ name, kind, scale, steps }, value) => {
  if (kind === "flag" && typeof value === "boolean") return Number(value);
  if (Number.isFinite(value)) {
    const rounded = Math.floor(value * scale + 0.5);
    if (kind === "flag") return Number(value > 0);
    if (kind === "stable" && (value | 0) === value) return rounded;
    if (kind === "angle" && Number.isSafeInteger(rounded)) return wrap(rounded, steps);
    if (kind === "position" && Math.abs(rounded) <= MAX_POSITION_STEPS) return rounded;
  }
  throw invalid(`channel ${name} cannot carry ${show(value)}`);
};
