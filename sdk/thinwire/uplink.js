// When to send a message so that it reaches the room just before a given time. It is the twin of
// crates/session/src/uplink.rs, which gives the reason for each constant.

const SAMPLES = 8;
const MARGIN_MS = 4;
const MAX_JITTER_MS = 45;

export class Uplink {
  /** @type {number[]} The room's time of arrival less our time of sending. */
  #samples = [];
  /** Whether there are few samples, or the last arrived later than expected. */
  needsSamples = true;

  /** @param {number} offset The room's time in a welcome minus ours. It is too low by a round trip. */
  constructor(offset) {
    /** A message that is sent at our time t has arrived by the room's time t + `offset`. */
    this.offset = offset + MARGIN_MS;
  }

  /** @param {number} sample */
  add(sample) {
    this.#samples = [...this.#samples, sample].slice(-SAMPLES);
    this.needsSamples = this.#samples.length < SAMPLES || sample > this.offset;
    const sorted = [...this.#samples].sort((a, b) => a - b);
    const range = (sorted.at(-2) ?? sample) - sorted[0];
    this.offset = sorted[0] + Math.min(1.5 * range, MAX_JITTER_MS) + MARGIN_MS;
  }
}
