// The client's end of a connection's two streams, and when it sends what. It has no socket and no clock, and
// is the twin of crates/datagram/src/channel.rs, which gives the reason for each constant.

import { malformed } from "../error.js";
import { Reader, pack } from "../wire.js";
import { LossMeter } from "./loss.js";
import { MAX_CHUNK_BYTES, Receiver, Sender } from "./stream.js";

/** @import { Part } from "./stream.js" */

export const SEGMENT = 0x31;

const REPEAT_INTERVAL_MS = 20;
const ACK_DELAY_MS = 150;
export const ACK_TIMEOUT_MS = 400;
const SILENCE_MS = 3000;
const KEEP_ALIVE_MS = 20_000;

/**
 * What lasts as long as one WebTransport session. A time that is not set is infinite.
 * @typedef {object} Session
 * @property {LossMeter} loss
 * @property {number} roundAt When the latest round of transmissions began.
 * @property {number} answerAt When a datagram must leave, even with no bytes.
 * @property {number} unansweredSince When we first sent bytes, since we last heard a datagram.
 * @property {number} keepAliveAt
 */

export class Channel {
  /** @type {Session | undefined} */
  session;
  #sender = new Sender();
  #receiver = new Receiver();
  /** When to resend on the WebSocket, unless the stream is acknowledged up to `#flushOffset` by then. */
  #flushAt = Infinity;
  #flushOffset = 0;
  #write;

  /** @param {(message: Uint8Array) => void} write Sends on the WebSocket. */
  constructor(write) {
    this.#write = write;
  }

  /** Whether messages go in datagrams. They do once one has arrived from the server. */
  get isCarrying() {
    return this.session?.loss.expected !== undefined;
  }

  /** When to call `handleTimeout` and `pollDatagrams`. */
  get deadline() {
    if (!this.session) return Infinity;
    const { answerAt, unansweredSince, keepAliveAt } = this.session;
    return Math.min(this.#flushAt, this.#repeatAt, answerAt, unansweredSince + SILENCE_MS, keepAliveAt);
  }

  get #repeatAt() {
    const isOwed = this.session && this.#sender.hasBytesSentAtMost(this.session.loss.repeats);
    return isOwed && this.session ? this.session.roundAt + REPEAT_INTERVAL_MS : Infinity;
  }

  /** @param {number} now */
  open(now) {
    this.session = {
      loss: new LossMeter(),
      roundAt: now,
      answerAt: Infinity,
      unansweredSince: Infinity,
      keepAliveAt: now + KEEP_ALIVE_MS,
    };
  }

  /** Ends the session. What it may not have delivered goes on the WebSocket. */
  close() {
    this.bypass();
    this.session = undefined;
  }

  /**
   * Queues a message for datagrams, or returns false if the caller must send it on the WebSocket.
   * @param {number} now
   * @param {Uint8Array} message
   */
  send(now, message) {
    if (!this.session || !this.isCarrying || !this.#sender.hasRoomFor(message)) return this.bypass();
    this.#flushIfDue(now);
    this.#writeSegment(this.#sender.barrier());
    this.#sender.push(message);
    if (this.#flushAt === Infinity) this.#planFlush(now);
    // The session may be dead, so copy each message to the WebSocket at once and not after a timeout.
    if (now >= this.session.unansweredSince + ACK_TIMEOUT_MS) this.#flush();
    return true;
  }

  /**
   * Flushes the stream to the WebSocket, so that a message sent directly on it cannot overtake the stream.
   */
  bypass() {
    this.#flush();
    this.#sender.pause();
    return false;
  }

  /**
   * The datagrams to send now.
   * @param {number} now
   * @param {boolean} isCongested Whether earlier ones are still held back. Repeats are then skipped.
   */
  pollDatagrams(now, isCongested) {
    const { session } = this;
    if (!session) return [];
    const isNeeded = session.answerAt <= now || this.#sender.hasBytesSentAtMost(0);
    if (!isNeeded && this.#repeatAt > now) return [];
    const startsRound = now >= session.roundAt + REPEAT_INTERVAL_MS / 2;
    if (startsRound) session.roundAt = now;
    const [start, bytes] = this.#sender.transmit(isCongested ? 0 : session.loss.repeats, startsRound);
    if (!isNeeded && isCongested) return [];
    session.answerAt = Infinity;
    if (bytes.length) session.unansweredSince = Math.min(session.unansweredSince, now);
    return Array.from({ length: Math.ceil(bytes.length / MAX_CHUNK_BYTES) || 1 }, (_, index) => {
      const from = index * MAX_CHUNK_BYTES;
      const header = [0, session.loss.sent, session.loss.lostIn, this.#receiver.received, start + from];
      session.loss.countSent();
      return pack(header, bytes.slice(from, from + MAX_CHUNK_BYTES));
    });
  }

  /**
   * Handles a datagram, and returns the messages that it completes.
   * @param {number} now
   * @param {Uint8Array} datagram
   */
  handleDatagram(now, datagram) {
    const reader = new Reader(datagram);
    const [isProbe, sequence, missed, ack, offset] = Array.from({ length: 5 }, () => reader.uint());
    this.#sender.handleAck(ack);
    if (this.#flushOffset <= this.#sender.safe) this.#planFlush(now);
    if (this.session) {
      if (missed > this.session.loss.sent) throw malformed("a datagram misses what was never sent");
      this.session.loss.countReceived(sequence, missed);
      this.session.unansweredSince = Infinity;
      if (isProbe) this.session.answerAt = now;
    }
    return this.#receive(now, offset, reader.bytes());
  }

  /**
   * Handles a segment from the WebSocket, tag included, and returns the messages that it completes.
   * @param {number} now
   * @param {Uint8Array} segment
   */
  handleSegment(now, segment) {
    const reader = new Reader(segment.subarray(1));
    const offset = reader.uint();
    if (offset > this.#receiver.received) throw malformed("an offset is out of range");
    return this.#receive(now, offset, reader.bytes());
  }

  /** @param {number} now */
  handleTimeout(now) {
    this.#flushIfDue(now);
    if (this.session && this.session.unansweredSince + SILENCE_MS <= now) this.close();
    if (this.session && this.session.keepAliveAt <= now) {
      this.session.keepAliveAt = now + KEEP_ALIVE_MS;
      this.#writeSegment([this.#sender.safe, []]);
    }
  }

  /**
   * @param {number} now
   * @param {number} offset
   * @param {Uint8Array} bytes
   */
  #receive(now, offset, bytes) {
    if (this.session && bytes.length)
      this.session.answerAt = Math.min(this.session.answerAt, now + ACK_DELAY_MS);
    return this.#receiver.insert(offset, bytes);
  }

  /** @param {number} now */
  #planFlush(now) {
    const { safe, end } = this.#sender;
    this.#flushOffset = end;
    this.#flushAt = safe < end ? now + ACK_TIMEOUT_MS : Infinity;
  }

  /** @param {number} now */
  #flushIfDue(now) {
    if (!this.session || this.#flushAt > now) return;
    this.#flush();
    // A busy page may flush late, so do not count that time as the session's silence.
    this.session.unansweredSince = Math.max(this.session.unansweredSince, now - ACK_TIMEOUT_MS);
  }

  #flush() {
    this.#flushAt = Infinity;
    if (this.#sender.safe < this.#sender.end) this.#writeSegment(this.#sender.flush());
  }

  /** @param {Part | undefined} part */
  #writeSegment(part) {
    if (part) this.#write(pack([SEGMENT, part[0]], part[1]));
  }
}
