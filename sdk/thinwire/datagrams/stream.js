// The two ends of the byte stream that datagrams carry. They are the twins of sender.rs and receiver.rs in
// crates/datagram, which give the reason for each constant.

import { malformed } from "../error.js";
import { pack } from "../wire.js";

export const MAX_CHUNK_BYTES = 984;
const MAX_MESSAGE_BYTES = 4096;
const WINDOW_BYTES = 16_384;

/** @typedef {[offset: number, bytes: number[]]} Part */

/** The stream is a sequence of messages, each after its length. All positions are offsets in it. */
export class Sender {
  end = 0;
  /** Everything before this is acknowledged, or has been sent on the WebSocket. */
  safe = 0;
  #acked = 0;
  /** @type {number[]} What datagrams may still carry. It ends at `end`. */
  #buffer = [];
  /** Where the stream ended in the latest round of transmissions, in the one before, and so on. */
  #transmitted = [0, 0, 0];
  #hasBarrier = false;

  get #start() {
    return this.end - this.#buffer.length;
  }

  /** @param {Uint8Array} message */
  hasRoomFor({ length }) {
    return length + 2 <= MAX_MESSAGE_BYTES && this.end - this.#acked + length + 3 <= WINDOW_BYTES;
  }

  /**
   * After messages that went directly on the WebSocket, returns an empty stream message that only the
   * WebSocket carries. Later datagrams wait for it, and so cannot overtake those messages.
   * @returns {Part | undefined}
   */
  barrier() {
    if (this.#hasBarrier) return;
    this.#hasBarrier = true;
    this.safe = ++this.end;
    return [this.end - 1, [0]];
  }

  /** @param {Uint8Array} message */
  push(message) {
    const entry = pack([message.length], message);
    this.#buffer.push(...entry);
    this.end += entry.length;
  }

  /** Returns the bytes from `safe` on, to be sent on the WebSocket. Datagrams still carry them too. */
  flush() {
    const part = this.#from(this.safe);
    this.safe = this.end;
    return part;
  }

  /** Notes that the next messages go directly on the WebSocket. The stream must be flushed first. */
  pause() {
    this.#buffer = [];
    this.#hasBarrier = false;
  }

  /** @param {number} ack */
  handleAck(ack) {
    if (ack > this.end) throw malformed("a datagram acknowledges what was never sent");
    this.#buffer.splice(0, ack - this.#start);
    this.#acked = Math.max(this.#acked, ack);
    this.safe = Math.max(this.safe, ack);
  }

  /** @param {number} times */
  hasBytesSentAtMost(times) {
    return Math.max(this.#transmitted[times], this.#start) < this.end;
  }

  /**
   * The bytes to send now: all that are unacknowledged, if they fit one datagram. Otherwise a new round sends
   * those that have repeats left, and within a round only new bytes are sent.
   * @param {number} repeats
   * @param {boolean} startsRound
   */
  transmit(repeats, startsRound) {
    const oldest = this.#buffer.length > MAX_CHUNK_BYTES ? this.#transmitted[startsRound ? repeats : 0] : 0;
    if (startsRound) this.#transmitted.copyWithin(1, 0);
    this.#transmitted[0] = this.end;
    return this.#from(Math.max(oldest, this.#start));
  }

  /**
   * @param {number} offset
   * @returns {Part}
   */
  #from(offset) {
    return [offset, this.#buffer.slice(offset - this.#start)];
  }
}

export class Receiver {
  /** How many bytes have arrived without a gap. */
  received = 0;
  /** @type {number[]} The stream from its first message that is not whole. It has holes where bytes are missing. */
  #buffer = [];
  #start = 0;

  /**
   * Takes the bytes that are new, and gives the messages that they complete.
   * @param {number} offset
   * @param {Uint8Array} bytes
   */
  insert(offset, bytes) {
    if (offset + bytes.length > this.received + WINDOW_BYTES) throw malformed("an offset is out of range");
    bytes.forEach((byte, index) => {
      if (offset + index >= this.received) this.#buffer[offset + index - this.#start] = byte;
    });
    while (this.received - this.#start in this.#buffer) this.received++;
    const messages = [];
    for (let message; (message = this.#take());) if (message.length) messages.push(message);
    return messages;
  }

  #take() {
    const [low, high] = this.#buffer;
    const [lengthBytes, length] = low < 0x80 ? [1, low] : [2, low - 0x80 + high * 0x80];
    const unread = this.received - this.#start;
    if (unread < lengthBytes) return;
    if (length > MAX_MESSAGE_BYTES) throw malformed("a message in datagrams is too long");
    if (unread < lengthBytes + length) return;
    this.#start += lengthBytes + length;
    return new Uint8Array(this.#buffer.splice(0, lengthBytes + length).slice(lengthBytes));
  }
}
