// Bit strings, most significant bit first, and the number codes written into them.
// Fields are up to 40 bits wide, so this multiplies and divides where shifts would stop at 32.

import { malformed } from "./error.js";

const MAX_FIELD_BITS = 40;

/** The powers of two. Looking one up is several times faster than `**`. */
const POWERS = Array.from({ length: MAX_FIELD_BITS }, (_, power) => 2 ** power);

/**
 * How many bits a number has, without its leading zeros.
 * @param {number} number
 */
export const bitLength = (number) =>
  number < 2 ** 32 ? 32 - Math.clz32(number) : 64 - Math.clz32(number / 2 ** 32);

/**
 * Zigzag encoding: maps 0, -1, 1, -2, 2 to 0, 1, 2, 3, 4.
 * @param {number} number
 */
export const zigzag = (number) => (number < 0 ? -2 * number - 1 : 2 * number);

/** @param {number} code */
export const unzigzag = (code) => (code & 1 ? -(code + 1) / 2 : code / 2);

/**
 * The length of an exponential-Golomb code.
 * @param {number} code
 * @param {number} order
 */
export const golombBits = (code, order) => 2 * bitLength(code + 2 ** order) - 1 - order;

export class BitWriter {
  /** @type {number[]} */
  #bytes = [];
  #offset = 0;

  /**
   * @param {number | boolean} value
   * @param {number} width
   */
  bits(value, width = 1) {
    for (; width > 0; this.#offset++) {
      const bit = (+value / 2 ** --width) & 1;
      this.#bytes[this.#offset >> 3] |= bit << (7 - (this.#offset & 7));
    }
  }

  /**
   * @param {number} code
   * @param {number} order
   */
  golomb(code, order) {
    this.bits(code + 2 ** order, golombBits(code, order));
  }

  /**
   * Five bits of length, then the bits under the leading one.
   * @param {number} code
   */
  sized(code) {
    this.bits(bitLength(code), 5);
    this.bits(code, bitLength(code) - 1);
  }

  finish() {
    return new Uint8Array(this.#bytes);
  }
}

export class BitReader {
  #bytes;
  #offset = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#bytes = bytes;
  }

  bits(width = 1) {
    if (this.#offset + width > this.#bytes.length * 8) throw malformed("a batch is cut short");
    let value = 0;
    for (; width > 0; width--, this.#offset++) {
      value = value * 2 + ((this.#bytes[this.#offset >> 3] >> (7 - (this.#offset & 7))) & 1);
    }
    return value;
  }

  /** @param {number} order */
  golomb(order) {
    let width = order;
    while (!this.bits()) check(++width < MAX_FIELD_BITS);
    return POWERS[width] + this.bits(width) - POWERS[order];
  }

  sized() {
    const length = this.bits(5);
    return length && POWERS[length - 1] + this.bits(length - 1);
  }

  /** Checks that the last byte is filled with zeros, and returns the bytes read. */
  finish() {
    check(!this.bits(-this.#offset & 7));
    return this.#offset / 8;
  }
}

/** @param {boolean} isSound */
export const check = (isSound) => {
  if (!isSound) throw malformed("a batch is malformed");
};
