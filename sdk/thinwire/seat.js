// A seat in a room, across however many connections it takes: the clock, numbering and resuming.

import { Clock } from "./clock.js";
import { Connection } from "./connection.js";
import { ThinwireError } from "./error.js";
import { Ledger } from "./ledger.js";
import { encode } from "./wire.js";

/** @import { Session } from "./connection.js" */
/** @import { Entry, Sent } from "./ledger.js" */
/** @import { Refusal } from "../thinwire.js" */
/** @import { Message, Welcome } from "./wire.js" */

/**
 * @typedef {object} SeatListener
 * @property {(message: Message) => void} message Each message while seated, a resume's welcome included.
 * @property {(sent: Sent, reason: Refusal["reason"]) => void} refused
 * @property {() => void} dropped
 * @property {(reason: ThinwireError) => void} closed
 */

const SETTLING_PING_MS = 200;
const SETTLED_PING_MS = 2000;

/** The waits between tries double from the first to the longest. */
const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 2000;

/** A seat is held for 30 seconds, but a server that restarts counts them from its return. */
const GIVE_UP_MS = 120_000;

/** @type {Refusal["reason"][]} By their number on the wire. */
const REASONS = ["late", "full", "noPlayer", "flood"];

export class Seat {
  /** @type {"connected" | "reconnecting" | "closed"} */
  status = "connected";
  #ledger = new Ledger();
  #session;
  #connection;
  #welcome;
  #listener;
  #heard;
  /** The frame of the last event sent on this connection. */
  #stamp = 0;
  /** @type {Map<number, number>} When each unanswered ping was sent. */
  #pings = new Map();
  #pingCount = 0;
  #pingedAt = -Infinity;
  /** @type {{ ping: number, resolve(): void, reject(error: Error): void }[]} */
  #requests = [];
  /** @type {ReturnType<typeof setTimeout> | undefined} The next ping or the next try. */
  #timer;
  #tries = 0;
  #droppedAt = 0;
  #isLeaving = false;

  /**
   * @param {Session} session
   * @param {Connection} connection
   * @param {Welcome} welcome
   * @param {SeatListener} listener
   */
  constructor(session, connection, welcome, listener) {
    this.#session = session;
    this.#connection = connection;
    this.#welcome = welcome;
    this.#listener = listener;
    this.#heard = welcome.heard;
    this.traffic = connection.traffic;
    this.frameRate = welcome.declaration.frameRate ?? 30;
    this.clock = new Clock(performance.now(), welcome.time / 1000);
  }

  /** The room's time in frames, with a fraction. */
  get frames() {
    return (this.clock.time(performance.now()) * this.frameRate) / 1000;
  }

  start() {
    this.#ping();
    this.#connection.listen((message) => this.#receive(message));
  }

  /**
   * Sends something that is worth nothing later.
   * @param {Uint8Array} bytes
   */
  send(bytes) {
    if (this.status === "connected" && !this.#isLeaving) this.#connection.send(bytes);
  }

  /**
   * Sends a message that takes effect once or is reported. Returns its number, unless it failed at once.
   * @param {Entry["body"]} body
   * @param {Sent} [sent]
   */
  sendNumbered(body, sent) {
    const isOver = this.status === "closed" || this.#isLeaving;
    if (isOver || this.#ledger.isFull) {
      if (sent) this.#listener.refused(sent, isOver ? "closed" : "limit");
      return;
    }
    const number = this.#ledger.add(body, sent);
    this.#transmit(body);
    return number;
  }

  /**
   * The server answers a seated request only to refuse it. So a ping follows, and its pong means success.
   * @param {object} request
   * @returns {Promise<void>}
   */
  request(request) {
    return new Promise((resolve, reject) => {
      if (this.status !== "connected") throw new ThinwireError("unavailable", `the room is ${this.status}`);
      this.send(encode.request(request));
      this.#requests.push({ ping: this.#ping(), resolve, reject });
    });
  }

  leave() {
    this.send(encode.request({ op: "leave" }));
    this.#isLeaving = true;
    if (this.status === "reconnecting") this.#end(new ThinwireError("left", "you left the room"));
  }

  /** @param {Entry["body"]} body */
  #transmit(body) {
    if (body instanceof Uint8Array) return this.send(body);
    const stamp = body.frame - this.#stamp;
    this.#stamp = body.frame;
    if (body.type === "input") this.send(encode.input(stamp, body.input));
    if (body.type === "command") this.send(encode.command(stamp, body.index, body.argument));
  }

  #ping() {
    const id = ++this.#pingCount;
    this.#pings.set(id, (this.#pingedAt = performance.now()));
    this.send(encode.ping(id));
    this.#pingWhenDue();
    return id;
  }

  #pingWhenDue() {
    // Pings that pile up in a stall all arrive at once, and tell nothing that the first does not.
    const isEager = !this.clock.isSettled && this.#pings.size < 4;
    const waitMs = this.#pingedAt + (isEager ? SETTLING_PING_MS : SETTLED_PING_MS) - performance.now();
    clearTimeout(this.#timer);
    if (waitMs > 0) this.#timer = setTimeout(() => this.#ping(), waitMs);
    else this.#ping();
  }

  /** @param {Message} message */
  #receive(message) {
    if (this.status === "closed") return;
    switch (message.type) {
      case "close":
        return this.#drop(new ThinwireError(message.code, message.message), message.resume);
      case "refusal":
        if (this.status === "connected")
          this.#requests.shift()?.reject(new ThinwireError(message.code, message.message));
        else this.#connection.close(message.code, message.message, message.code === "unavailable");
        return;
      case "welcome":
        return this.#resume(message);
      case "pong":
        return this.#handlePong(message);
      case "refused": {
        const sent = this.#ledger.refuse(message.number);
        if (sent) this.#listener.refused(sent, REASONS[message.reason] ?? "unknown");
        break;
      }
      case "notice":
      case "snapshot":
      case "ack":
        this.#ledger.confirm(message.count);
        break;
      case "message":
      case "chat":
        this.#heard = message.serial;
    }
    // A hidden tab's timers are slowed, and its messages are not.
    if (this.status === "connected" && performance.now() - this.#pingedAt >= SETTLED_PING_MS) this.#ping();
    this.#listener.message(message);
  }

  /** @param {{ id: number, time: number, held: number }} pong */
  #handlePong({ id, time, held }) {
    const sent = this.#pings.get(id);
    if (sent === undefined) return;
    this.#pings.delete(id);
    this.clock.handlePong(performance.now(), sent, time / 1000, held / 1000);
    while (this.#requests[0]?.ping <= id) this.#requests.shift()?.resolve();
    this.#pingWhenDue();
  }

  /**
   * @param {ThinwireError} error
   * @param {boolean} [canResume]
   */
  #drop(error, canResume) {
    clearTimeout(this.#timer);
    this.#pings.clear();
    for (const { reject } of this.#requests.splice(0)) reject(error);
    // The server handles a leave after all that came before it.
    if (error.code === "left") this.#ledger.confirm(Infinity);
    if (!canResume || this.#isLeaving) return this.#end(error);
    const wasConnected = this.status === "connected";
    if (wasConnected) this.#droppedAt = performance.now();
    if (performance.now() - this.#droppedAt > GIVE_UP_MS) return this.#end(error);
    // Clients that were dropped together should not all come back together.
    const waitMs =
      Math.min(FIRST_RETRY_MS * 2 ** this.#tries++, LONGEST_RETRY_MS) * (0.5 + Math.random() / 2);
    this.#timer = setTimeout(() => this.#reconnect(), waitMs);
    this.status = "reconnecting";
    if (wasConnected) this.#listener.dropped();
  }

  #reconnect() {
    const { room, player, key, epoch } = this.#welcome;
    const { confirmed } = this.#ledger;
    this.#connection = new Connection(this.#session, undefined, this.traffic);
    this.#connection.send(
      encode.request({ op: "resume", room: room.code, player, key, epoch, confirmed, heard: this.#heard }),
    );
    this.#connection.listen((message) => this.#receive(message));
  }

  /** @param {Message & Welcome} welcome */
  #resume(welcome) {
    this.status = "connected";
    this.#welcome = welcome;
    this.#heard = welcome.heard;
    this.#stamp = this.#tries = 0;
    this.clock = new Clock(performance.now(), welcome.time / 1000);
    this.#ping();
    const undone = welcome.rewound ? this.#ledger.rewind(welcome.received) : [];
    this.#ledger.confirm(welcome.received);
    for (const { body } of this.#ledger.open) {
      if ("frame" in body) body.frame = Math.min(body.frame, Math.floor(this.frames));
      this.#transmit(body);
    }
    this.#listener.message(welcome);
    for (const sent of undone) this.#listener.refused(sent, "undone");
  }

  /** @param {ThinwireError} reason */
  #end(reason) {
    this.status = "closed";
    clearTimeout(this.#timer);
    this.#connection.close();
    for (const sent of this.#ledger.rewind(this.#ledger.confirmed)) this.#listener.refused(sent, "unknown");
    this.#listener.closed(reason);
  }
}
