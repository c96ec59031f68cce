// Keeps a client inside one of the server's token buckets. "Staying inside the limits" in
// docs/internals/protocol.md specifies it, and crates/session/src/rate_limit.rs is its counterpart.

import { nowMs } from "./clock.js";

/**
 * A stalled link delivers its messages all at once, so the time of sending proves nothing. A message
 * therefore reserves a token while it is in flight, and is charged only when the server has confirmed it.
 */
export class RateLimit {
  #tokenMs;
  #burst;
  /** When the bucket will be full again. */
  #fullAt = 0;

  /**
   * @param {number} perSecond
   * @param {number} burst
   */
  constructor(perSecond, burst) {
    this.#tokenMs = 1000 / perSecond;
    this.#burst = burst;
  }

  /**
   * Whether there are tokens for this many messages in flight.
   * @param {number} messages
   */
  allows(messages) {
    return Math.max(this.#fullAt - nowMs(), 0) / this.#tokenMs + messages <= this.#burst;
  }

  /** @param {number} messages */
  charge(messages) {
    this.#fullAt = Math.max(this.#fullAt, nowMs()) + messages * this.#tokenMs;
  }
}
