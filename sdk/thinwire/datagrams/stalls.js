// Detects late pongs, which are a client's only sign of packet loss on its WebSocket.

import { Reader, decode } from "../wire.js";

const PING = 0x10;
const TICK = 0x17;
const PONG = 0x10;

/** A round trip that is this much longer than the last has probably waited for TCP to retransmit. */
const STALL_MS = 100;

export class StallDetector {
  /** Whether to report the next stall. */
  isWatching = false;
  /** @type {number[]} By a ping's id, when it was sent. */
  #sentAt = [];
  #lastRoundTrip = NaN;

  /**
   * @param {number} now
   * @param {Uint8Array} message
   */
  handleSent(now, message) {
    // A tick has its number in one byte, and then a ping's id + 1 or else 0.
    if (message[0] === TICK && message[2]) this.#sentAt[new Reader(message.subarray(2)).uint() - 1] = now;
    if (message[0] === PING) this.#sentAt[message[1]] = now;
  }

  /**
   * Returns whether to report a stall.
   * @param {number} now
   * @param {Uint8Array} message
   */
  handleReceived(now, message) {
    const pong = message[0] === PONG ? decode(message) : undefined;
    if (pong?.type !== "pong") return false;
    const roundTrip = now - this.#sentAt[pong.id] - pong.held / 1000;
    const isStall = this.isWatching && roundTrip > this.#lastRoundTrip + STALL_MS;
    this.#lastRoundTrip = roundTrip;
    this.isWatching &&= !isStall;
    return isStall;
  }
}
