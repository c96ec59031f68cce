// The native protocol's messages, which docs/internals/protocol.md specifies.

import { zigzag } from "./bits.js";
import { malformed } from "./error.js";
import { VERSION } from "./limits.js";

/** @import { Declaration, Effect, Leaderboard, Listing, RoomInfo } from "../thinwire.js" */

/** @typedef {{ player: number, name: string, user: string, spectator: boolean, away: boolean, rejoins?: number }} WireMember */

/**
 * @typedef {object} Welcome
 * @property {RoomInfo} room
 * @property {number} owner
 * @property {WireMember[]} members
 * @property {number} player
 * @property {string} key
 * @property {number} epoch
 * @property {string} [kind]
 * @property {Declaration} declaration
 * @property {string} [source]
 * @property {string} [rules]
 * @property {string} [standIns]
 * @property {number} seed
 * @property {number} time
 * @property {{ frames: number, phase: number }} [tick]
 * @property {number} [hold]
 * @property {number} received
 * @property {number} heard
 * @property {boolean} missed
 * @property {boolean} rewound
 */

/**
 * What one player does on one frame. As decoded, `frame` is an offset from the last notice.
 * @typedef {{ player: number, frame: number } & (
 *   | { type: "join", name: string, user: string }
 *   | { type: "command", index: number, argument: string }
 *   | { type: "input", input: Uint8Array }
 *   | { type: "leave" }
 *   | { type: "saved", json: string }
 *   | { type: "owner" }
 * )} GameEvent
 */

/** @typedef {{ name: string, user: string, input: Uint8Array, owner?: boolean }} Participant `owner` is from an event. */

/**
 * @typedef {object} Snapshot
 * @property {number} frame
 * @property {number} notice
 * @property {number} count
 * @property {Map<number, Participant>} players
 * @property {GameEvent[]} events
 * @property {string} state
 */

/**
 * @typedef {GameEvent
 *   | { type: "accepted", token: string, user: { id: string, name: string } }
 *   | { type: "close", code: string, message: string, resume?: boolean }
 *   | { type: "refusal", code: string, message: string }
 *   | { type: "listing" } & Listing
 *   | { type: "leaderboard" } & Leaderboard
 *   | { type: "welcome" } & Welcome
 *   | { type: "room", room: RoomInfo, owner: number }
 *   | { type: "member" } & WireMember
 *   | { type: "gone", player: number, reason: string }
 *   | { type: "pong", id: number, time: number, held: number }
 *   | { type: "motion", updates: Uint8Array }
 *   | { type: "message", serial: number, sender: number, value: unknown }
 *   | { type: "chat", serial: number, sender: number, name: string, text: string }
 *   | { type: "notice", offset: number, count: number, hash?: number }
 *   | { type: "ack", count: number }
 *   | { type: "moved", number: number, frame: number }
 *   | { type: "refused", number: number, reason: number }
 *   | { type: "snapshot" } & Snapshot
 *   | { type: "speed", percent: number }
 *   | { type: "effect", effect: Effect }
 * } Message
 */

/** The messages whose body is JSON, by tag from 1. */
const JSON_TYPES = [
  "accepted",
  "close",
  "refusal",
  "listing",
  "welcome",
  "room",
  "member",
  "gone",
  "leaderboard",
];

const encoder = new TextEncoder();
// A name or a line of chat may start with U+FEFF, and rules must see what the server's see.
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** @param {string} text */
export const utf8 = (text) => encoder.encode(text);

/**
 * Encodes unsigned integers as varints, followed by the bytes of `rest`. A message's tag is the first
 * integer.
 * @param {number[]} integers
 * @param {Iterable<number>} [rest]
 */
export const pack = (integers, rest = []) => {
  const head = [];
  for (let integer of integers) {
    for (; integer > 0x7f; integer = Math.floor(integer / 0x80)) head.push((integer % 0x80) | 0x80);
    head.push(integer);
  }
  return new Uint8Array([...head, ...rest]);
};

/** The bytes that a message takes in a WebSocket frame of the server's. */
export const framedLength = (/** @type {number} */ length) =>
  length + (length < 126 ? 2 : length < 65_536 ? 4 : 10);

/** The client's messages. */
export const encode = {
  /** @type {(login: object, capabilities?: string[]) => Uint8Array} */
  hello: (login, capabilities) => pack([0x01, VERSION], utf8(JSON.stringify({ ...login, capabilities }))),
  request: (/** @type {object} */ request) => pack([0x02], utf8(JSON.stringify(request))),
  /** @type {(id: number) => Uint8Array} */
  ping: (id) => pack([0x10, id]),
  /** @type {(stamp: number, input: Uint8Array) => Uint8Array} */
  input: (stamp, input) => pack([0x11, zigzag(stamp)], input),
  /** @type {(stamp: number, index: number, argument: string) => Uint8Array} */
  command: (stamp, index, argument) => pack([0x12, zigzag(stamp), index], utf8(argument)),
  batch: (/** @type {Uint8Array} */ batch) => pack([0x13], batch),
  /** @type {(target: number, json: string) => Uint8Array} */
  message: (target, json) => pack([0x14, target], utf8(json)),
  chat: (/** @type {string} */ text) => pack([0x15], utf8(text)),
  /** @type {(frame: number, state: string) => Uint8Array} */
  desync: (frame, state) => pack([0x16, frame], utf8(state)),
  /** @type {(number: number, ping?: number, batch?: Uint8Array) => Uint8Array} */
  tick: (number, ping, batch) => pack([0x17, number % 128, (ping ?? -1) + 1], batch),
};

export class Reader {
  #bytes;
  #offset = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#bytes = bytes;
  }

  get remaining() {
    return this.#bytes.length - this.#offset;
  }

  uint() {
    for (let value = 0, scale = 1; this.remaining && scale < 2 ** 56; scale *= 0x80) {
      const byte = this.#bytes[this.#offset++];
      value += (byte & 0x7f) * scale;
      if (byte < 0x80 && Number.isSafeInteger(value)) return value;
    }
    throw malformed("a number is cut short or too large");
  }

  /** The next `length` bytes, by default all that remain. */
  bytes(length = this.remaining) {
    if (length > this.remaining) throw malformed("a message is cut short");
    return this.#bytes.subarray(this.#offset, (this.#offset += length));
  }
}

/**
 * Reads a message of the server's. One from a later version gives `undefined`, and a broken one throws.
 * @param {Uint8Array} bytes
 * @returns {Message | undefined}
 */
export const decode = (bytes) => {
  const reader = new Reader(bytes);
  const [tag] = reader.bytes(1);
  const uint = () => reader.uint();
  /** @type {(length?: number) => string} */
  const text = (length) => decoder.decode(reader.bytes(length));
  const event = () => ({ player: uint(), frame: uint() });
  switch (tag) {
    case 0x10:
      return { type: "pong", id: uint(), time: uint(), held: uint() };
    case 0x11:
      return { type: "input", ...event(), input: reader.bytes() };
    case 0x12:
      return { type: "command", ...event(), index: uint(), argument: text() };
    case 0x13:
      return { type: "motion", updates: reader.bytes() };
    case 0x14:
      return { type: "message", serial: uint(), sender: uint(), value: JSON.parse(text()) };
    case 0x15:
      return { type: "chat", serial: uint(), sender: uint(), name: text(uint()), text: text() };
    case 0x16:
      return { type: "join", ...event(), name: text(uint()), user: text() };
    case 0x17:
      return { type: "leave", ...event() };
    case 0x18:
      return {
        type: "notice",
        offset: uint(),
        count: uint(),
        hash: reader.remaining ? reader.bytes(4).reduceRight((sum, byte) => sum * 256 + byte) : undefined,
      };
    case 0x19:
      return { type: "ack", count: uint() };
    case 0x1a:
      return { type: "moved", number: uint(), frame: uint() };
    case 0x1b:
      return { type: "refused", number: uint(), reason: uint() };
    case 0x1c: {
      const head = { frame: uint(), notice: uint(), count: uint() };
      const players = new Map();
      for (let left = uint(); left > 0; left--) {
        players.set(uint(), { name: text(uint()), user: text(uint()), input: reader.bytes(uint()) });
      }
      const events = [];
      for (let left = uint(); left > 0; left--) {
        const event = decode(reader.bytes(uint()));
        if (event) events.push(/** @type {GameEvent} */ (event));
      }
      return { type: "snapshot", ...head, players, events, state: text() };
    }
    case 0x1e:
      return { type: "speed", percent: Math.min(uint(), 100) };
    case 0x1f:
      return { type: "saved", ...event(), json: text() };
    case 0x20:
      return { type: "owner", ...event() };
    case 0x21:
      return { type: "effect", effect: JSON.parse(text()) };
    default:
      return JSON_TYPES[tag - 1] && { ...JSON.parse(text()), type: JSON_TYPES[tag - 1] };
  }
};
