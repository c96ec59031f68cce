// The dense coding of movement, which docs/movement.md specifies. A frame is an array in channel order.

import { BitReader, BitWriter, bitLength, check, golombBits, unzigzag, zigzag } from "./bits.js";
import { MAX_POSITION_STEPS, axes, modulo, quantize, wrap } from "./schema.js";

/** @import { Channel } from "./schema.js" */
/** @typedef {{ frames: number[][] } | { position: number[] }} Update */

const COUNT_BITS = 5;

/** The prediction state for a position or an angle. Both ends derive it, so it is never sent. */
class DeltaCoder {
  guess = 0;
  /** @type {number | undefined} */
  #lastStep;
  #steps;
  #momentum;

  /**
   * @param {number} steps The steps round an angle's circle, or 0 for a position.
   * @param {number} momentum 1 or 0.
   */
  constructor(steps, momentum) {
    this.#steps = steps;
    this.#momentum = momentum;
    this.order = steps ? 0 : 3;
  }

  /**
   * @param {number} step
   * @param {number} code
   */
  learn(step, code) {
    if (this.#steps) this.guess = this.#momentum ? step : 0;
    else this.guess = this.#momentum ? step + Math.trunc((step - (this.#lastStep ?? step)) / 2) : step;
    this.order = this.#lastStep === undefined ? 0 : bitLength(code / 8);
    this.#lastStep = step;
  }
}

/**
 * Writes all of a position's or an angle's values but the first.
 * @param {BitWriter} writer
 * @param {number[]} values
 * @param {number} steps
 */
const writeCurve = (writer, values, steps) => {
  if (values.length === 1) return;
  const moves = values.some((value) => value !== values[0]);
  writer.bits(moves);
  if (!moves) return;
  const choices = [0, 1].map((momentum) => {
    const coder = new DeltaCoder(steps, momentum);
    return values.slice(1).map((value, before) => {
      const step = wrap(value - values[before], steps);
      const code = zigzag(wrap(step - coder.guess, steps));
      const miss = [code, coder.order];
      coder.learn(step, code);
      return miss;
    });
  });
  const [plainBits, momentumBits] = choices.map((misses) =>
    misses.reduce((sum, [code, order]) => sum + golombBits(code, order), 0),
  );
  const momentum = Number(momentumBits < plainBits);
  writer.bits(momentum);
  for (const [code, order] of choices[momentum]) writer.golomb(code, order);
};

/**
 * @param {BitReader} reader
 * @param {number} first
 * @param {number} count
 * @param {number} steps
 */
const readCurve = (reader, first, count, steps) => {
  /** @type {number[]} */
  const values = Array(count).fill(first);
  if (count === 1 || !reader.bits()) return values;
  const coder = new DeltaCoder(steps, reader.bits());
  for (let index = 1; index < count; index++) {
    const code = reader.golomb(coder.order);
    const step = wrap(coder.guess + unzigzag(code), steps);
    coder.learn(step, code);
    values[index] = wrap(values[index - 1] + step, steps);
    check(Math.abs(values[index]) <= MAX_POSITION_STEPS);
  }
  return values;
};

/**
 * Writes a flag's or a stable's first value, then each change with its frame.
 * @param {BitWriter} writer
 * @param {number[]} values
 * @param {boolean} isFlag
 */
const writeLevels = (writer, values, isFlag) => {
  if (isFlag) writer.bits(values[0]);
  for (let at = 0; ;) {
    const level = values[at];
    if (!isFlag) writer.golomb(level < 0 ? -16 * level - 1 : level + Math.floor(level / 15), 1);
    if (at === values.length - 1) return;
    const gap = values.slice(at + 1).findIndex((value) => value !== level);
    writer.bits(gap >= 0);
    if (gap < 0) return;
    writer.bits(gap, bitLength(values.length - at - 2));
    at += gap + 1;
  }
};

/**
 * @param {BitReader} reader
 * @param {number} count
 * @param {boolean} isFlag
 */
const readLevels = (reader, count, isFlag) => {
  const readInteger = () => {
    const code = reader.golomb(1);
    const value = code % 16 === 15 ? -(code + 1) / 16 : code - Math.floor(code / 16);
    check((value | 0) === value);
    return value;
  };
  /** @type {number[]} */
  const values = Array(count).fill(isFlag ? reader.bits() : readInteger());
  for (let at = 0; at < count - 1 && reader.bits();) {
    at += reader.bits(bitLength(count - at - 2)) + 1;
    check(at < count);
    values.fill(isFlag ? 1 - values[at] : readInteger(), at);
  }
  return values;
};

/**
 * Encodes 1 to 32 frames.
 * @param {Channel[]} schema
 * @param {unknown[][]} frames
 */
export const encode = (schema, frames) => {
  const columns = schema.map((channel, index) => frames.map((frame) => quantize(channel, frame[index])));
  const writer = new BitWriter();
  writer.bits(1);
  for (const axis of axes(schema)) writer.sized(zigzag(columns[axis][0]));
  writer.bits(frames.length - 1, COUNT_BITS);
  schema.forEach(({ kind, steps }, index) => {
    const values = columns[index];
    if (steps) writer.bits(modulo(values[0], steps), bitLength(steps - 1));
    if (steps || kind === "position") writeCurve(writer, values, steps);
    else writeLevels(writer, values, kind === "flag");
  });
  return writer.finish();
};

/**
 * Decodes the update at the start of `bytes`, and says how many bytes it took.
 * @param {Channel[]} schema
 * @param {Uint8Array} bytes
 * @returns {Update & { length: number }}
 */
export const decode = (schema, bytes) => {
  const reader = new BitReader(bytes);
  const hasFrames = reader.bits();
  const origin = schema.map(({ kind }) => (kind === "position" ? unzigzag(reader.sized()) : 0));
  check(origin.every((steps) => Math.abs(steps) <= MAX_POSITION_STEPS));
  if (!hasFrames) {
    return {
      position: axes(schema).map((axis) => origin[axis] / schema[axis].scale),
      length: reader.finish(),
    };
  }
  const count = reader.bits(COUNT_BITS) + 1;
  const columns = schema.map(({ kind, steps }, index) => {
    if (kind === "position") return readCurve(reader, origin[index], count, 0);
    if (kind !== "angle") return readLevels(reader, count, kind === "flag");
    const first = reader.bits(bitLength(steps - 1));
    check(first < steps);
    return readCurve(reader, wrap(first, steps), count, steps);
  });
  const frames = columns[0].map((_, frame) =>
    schema.map(({ scale }, index) => columns[index][frame] / scale),
  );
  return { frames, length: reader.finish() };
};
