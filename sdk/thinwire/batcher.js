// The sender's side of a relay game: frames in, batches out, and silence while nothing changes.

import { encode } from "./dense.js";
import { quantize } from "./schema.js";

/** @import { Channel } from "./schema.js" */

/**
 * Once a batch has ended on two equal frames, nothing more is sent until a frame differs. The repeated
 * frame is how a receiver tells a sender's rest from a late batch.
 */
export class Batcher {
  #schema;
  #batchFrames;
  /** @type {unknown[][]} */
  #pending = [];
  /** @type {number[]} The latest frame as it travels, so that a change too small to send breaks no silence. */
  #latest = [];
  #isResting = false;

  /**
   * @param {Channel[]} schema
   * @param {number} batchFrames
   */
  constructor(schema, batchFrames) {
    this.#schema = schema;
    this.#batchFrames = batchFrames;
  }

  /** Whether nothing will be sent until a frame differs. */
  get isSilent() {
    return this.#isResting && !this.#pending.length;
  }

  /**
   * Takes the next frame, and returns a batch when one is full. A refused frame changes nothing.
   * @param {unknown[]} frame
   */
  push(frame) {
    const rounded = this.#schema.map((channel, index) => quantize(channel, frame[index]));
    const isStill = rounded.every((value, index) => value === this.#latest[index]);
    if (isStill && this.isSilent) return;
    this.#latest = rounded;
    this.#isResting = isStill;
    if (this.#pending.push(frame) === this.#batchFrames) return encode(this.#schema, this.#pending.splice(0));
  }

  /** Sends the next batch even if nothing changes, since the last one may have been lost. */
  wake() {
    this.#isResting = false;
  }
}
