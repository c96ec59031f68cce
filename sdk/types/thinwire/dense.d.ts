/**
 * Encodes 1 to 32 frames.
 * @param {Channel[]} schema
 * @param {unknown[][]} frames
 */
export function encode(schema: Channel[], frames: unknown[][]): Uint8Array<ArrayBuffer>;
/**
 * Decodes the update at the start of `bytes`, and says how many bytes it took.
 * @param {Channel[]} schema
 * @param {Uint8Array} bytes
 * @returns {Update & { length: number }}
 */
export function decode(
  schema: Channel[],
  bytes: Uint8Array,
): Update & {
  length: number;
};
export type Update =
  | {
      frames: number[][];
    }
  | {
      position: number[];
    };
import type { Channel } from "./schema.js";
