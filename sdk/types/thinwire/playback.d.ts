/** One sender's interpolation buffer. Times are milliseconds from any moment. */
export class Playback {
  /**
   * @param {Channel[]} schema
   * @param {number} frameRate
   */
  constructor(schema: Channel[], frameRate: number);
  /**
   * @param {Update} update
   * @param {number} now
   */
  push(update: Update, now: number): void;
  /**
   * The frame to draw, once anything has arrived.
   * @param {number} now
   * @returns {number[] | undefined}
   */
  sample(now: number): number[] | undefined;
  #private;
}
import type { Update } from "./dense.js";
import type { Channel } from "./schema.js";
