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
  /** @type {number[]} The latest frame, quantized, so that a change too small to encode sends nothing. */
  #latest = [];
  /** @type {unknown[] | undefined} The latest frame before quantizing. */
  #previous;
  #isResting = false;

  /**
   * @param {Channel[]} schema
   * @param {number} batchFrames
   */
  constructor(schema, batchFrames) {
    this.#schema = schema;
    this.#batchFrames = batchFrames;
  }

  /**
   * Takes the next frame, and returns a batch when one is full. A refused frame changes nothing.
   * @param {unknown[]} frame
   * @param {number} place Its index in the batch. A batch that begins after a silence is filled up to there
   *   with the frame of that silence, since its receivers would otherwise run out of frames before the next.
   */
  push(frame, place = this.#pending.length) {
    const rounded = this.#schema.map((channel, index) => quantize(channel, frame[index]));
    const isStill = rounded.every((value, index) => value === this.#latest[index]);
    if (isStill && this.#isResting && !this.#pending.length) return;
    this.#pending.splice(place);
    while (this.#pending.length < place) this.#pending.push(this.#previous ?? frame);
    this.#latest = rounded;
    this.#previous = frame;
    this.#isResting = isStill;
    if (this.#pending.push(frame) === this.#batchFrames) return encode(this.#schema, this.#pending.splice(0));
  }
}
