/** @param {boolean} isSound */
export function check(isSound: boolean): void;
export function bitLength(number: number): number;
export function zigzag(number: number): number;
export function unzigzag(code: number): number;
export function golombBits(code: number, order: number): number;
export class BitWriter {
  /** @type {number[]} */
  bytes: number[];
  /**
   * @param {number | boolean} value
   * @param {number} width
   */
  bits(value: number | boolean, width?: number): void;
  /**
   * @param {number} code
   * @param {number} order
   */
  golomb(code: number, order: number): void;
  /**
   * Five bits of length, then the bits under the leading one.
   * @param {number} code
   */
  sized(code: number): void;
  #private;
}
export class BitReader {
  /** @param {Uint8Array} bytes */
  constructor(bytes: Uint8Array);
  bits(width?: number): number;
  /** @param {number} order */
  golomb(order: number): number;
  sized(): number;
  /** Checks that the last byte is filled with zeros, and returns the bytes read. */
  finish(): number;
  #private;
}
