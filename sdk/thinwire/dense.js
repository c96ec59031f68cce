// The dense coding of movement, which docs/internals/movement.md specifies. A frame is an array in channel
// order.

import { BitReader, BitWriter, bitLength, check, golombBits, unzigzag, zigzag } from "./bits.js";
import { MAX_POSITION_STEPS, axes, modulo, quantize, wrap } from "./schema.js";

/** @import { Channel } from "./schema.js" */
/**
 * A batch's `values` are those of one frame after another. A crowded room's tick brings a thousand frames at
 * once, and an array for each would cost more than the decoding.
 * @typedef {{ values: number[] } | { position: number[] }} Update
 */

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
 * Fills in one channel of every frame.
 * @param {BitReader} reader
 * @param {number[]} values
 * @param {Channel[]} schema
 * @param {number} index
 * @param {number} value The first frame's.
 */
const readCurve = (reader, values, schema, index, value) => {
  const { steps, scale } = schema[index];
  const moves = values.length > schema.length && reader.bits();
  const coder = moves ? new DeltaCoder(steps, reader.bits()) : undefined;
  values[index] = value / scale;
  for (let at = index + schema.length; at < values.length; at += schema.length) {
    if (coder) {
      const code = reader.golomb(coder.order);
      const step = wrap(coder.guess + unzigzag(code), steps);
      coder.learn(step, code);
      value = wrap(value + step, steps);
      check(Math.abs(value) <= MAX_POSITION_STEPS);
    }
    values[at] = value / scale;
  }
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

/** @param {BitReader} reader */
const readInteger = (reader) => {
  const code = reader.golomb(1);
  const value = code % 16 === 15 ? -(code + 1) / 16 : code - Math.floor(code / 16);
  check((value | 0) === value);
  return value;
};

/**
 * @param {BitReader} reader
 * @param {number[]} values
 * @param {Channel[]} schema
 * @param {number} index
 */
const readLevels = (reader, values, schema, index) => {
  const count = values.length / schema.length;
  const isFlag = schema[index].kind === "flag";
  let value = isFlag ? reader.bits() : readInteger(reader);
  for (let at = 0; ; value = isFlag ? 1 - value : readInteger(reader)) {
    const changes = at < count - 1 && reader.bits();
    const end = changes ? at + reader.bits(bitLength(count - at - 2)) + 1 : count;
    check(!changes || end < count);
    for (; at < end; at++) values[at * schema.length + index] = value;
    if (!changes) return;
  }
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
  /** @type {number[]} */
  const values = Array((reader.bits(COUNT_BITS) + 1) * schema.length);
  schema.forEach(({ kind, steps }, index) => {
    if (kind === "position") return readCurve(reader, values, schema, index, origin[index]);
    if (kind !== "angle") return readLevels(reader, values, schema, index);
    const first = reader.bits(bitLength(steps - 1));
    check(first < steps);
    readCurve(reader, values, schema, index, wrap(first, steps));
  });
  return { values, length: reader.finish() };
};
