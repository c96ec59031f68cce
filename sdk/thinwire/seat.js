// A seat in a room, which outlasts its connections: the clock, numbered messages, requests and resuming.

import { Clock, nowMs } from "./clock.js";
import { Connection } from "./connection.js";
import { ThinwireError } from "./error.js";
import {
  FIRST_RETRY_MS,
  GIVE_UP_MS,
  LONGEST_RETRY_MS,
  PING_IDS,
  SETTLED_PING_MS,
  SETTLING_PING_MS,
  STALLED_PINGS,
} from "./limits.js";
import { isReachable, shouldProbe } from "./probe.js";
import { RateLimit } from "./rate-limit.js";
import { SendBuffer } from "./send-buffer.js";
import { Uplink } from "./uplink.js";
import { encode } from "./wire.js";

/** @import { Endpoint } from "./connection.js" */
/** @import { Entry, Report } from "./send-buffer.js" */
/** @import { Refusal } from "../thinwire.js" */
/** @import { Message, Welcome } from "./wire.js" */

/**
 * @typedef {object} SeatListener
 * @property {(message: Message) => void} message Each message while seated, a resume's welcome included.
 * @property {(report: Report, reason: Refusal["reason"]) => void} refused
 * @property {(reason?: ThinwireError) => void} pause The connection has ended: for good, if there is a reason.
 */

/**
 * An unanswered ping. Its pong confirms that the server has handled everything sent before it.
 * @typedef {object} Ping
 * @property {number} id
 * @property {number} time When it was sent.
 * @property {number} dueAt When it was meant to be sent.
 * @property {number} count How many control messages had been sent, this ping included.
 * @property {{ resolve(): void, reject(error: Error): void }} [request] The request just before it.
 */

/** @type {Refusal["reason"][]} By their number on the wire. */
const REASONS = ["late", "full", "noPlayer", "flood"];

export class Seat {
  /** @type {"connected" | "reconnecting" | "closed"} */
  status = "connected";
  #buffer = new SendBuffer();
  #endpoint;
  #connection;
  /** The latest welcome. Its `heard` is kept up to date, for the next resume. */
  #welcome;
  #listener;
  /** The frame of the last event sent on this connection. */
  #stamp = 0;
  /** @type {Ping[]} */
  #pings = [];
  #pingsSent = 0;
  #pingedAt = 0;
  /**
   * Pings, requests and desync reports are control messages. The server allows 20 a second in bursts of 100.
   * The margin is for pings and a leave, which are never held back.
   */
  #controlLimit = new RateLimit(19.8, 94);
  #controlSent = 0;
  #controlConfirmed = 0;
  /** @type {ReturnType<typeof setTimeout> | undefined} For the next ping, or the next reconnection. */
  #timer;
  #retries = 0;
  #droppedAt = 0;
  #probes = false;
  #isLeaving = false;

  /**
   * @param {Endpoint} endpoint
   * @param {Connection} connection
   * @param {Welcome} welcome
   * @param {SeatListener} listener
   */
  constructor(endpoint, connection, welcome, listener) {
    this.#endpoint = endpoint;
    this.#connection = connection;
    this.#welcome = welcome;
    this.#listener = listener;
    this.traffic = connection.traffic;
    this.frameRate = welcome.declaration.frameRate ?? 30;
    this.inputDelay = welcome.declaration.inputDelay ?? 0;
    this.clock = new Clock(nowMs(), welcome.time / 1000);
    this.uplink = new Uplink(welcome.time / 1000 - nowMs());
  }

  /** The room's time in frames, with a fraction. */
  get frames() {
    return (this.clock.time(nowMs()) * this.frameRate) / 1000;
  }

  start() {
    shouldProbe(this.#endpoint.url).then((probes) => (this.#probes = probes));
    this.#ping();
    this.#connection.listen((message) => this.#receive(message));
  }

  /**
   * Sends a message that is not sent again after a reconnection, such as a batch.
   * @param {Uint8Array} bytes
   */
  send(bytes) {
    // The server's limit on a connection counts every message.
    this.#buffer.charge(1);
    this.#write(bytes);
  }

  /**
   * Sends a batch, if there is one, for a tick of a relay room. A ping shares its packet, unless the next
   * tick is soon enough for that.
   * @param {number} tick
   * @param {Uint8Array | undefined} batch
   * @param {number} dueAt
   * @param {number} periodMs
   */
  sendForTick(tick, batch, dueAt, periodMs) {
    const intervalMs = this.uplink.needsSamples && !this.#pings.length ? SETTLING_PING_MS : SETTLED_PING_MS;
    if (nowMs() + 1.5 * periodMs > this.#pingedAt + intervalMs)
      this.#ping(undefined, (id) => encode.tick(tick, id, batch), dueAt);
    else if (batch) this.send(encode.tick(tick, undefined, batch));
  }

  /** @param {Uint8Array} bytes A ping, a request or a desync report. */
  sendControl(bytes) {
    this.#controlSent++;
    this.send(bytes);
  }

  /**
   * Sends a message that takes effect once or is reported. Returns its number, or 0 if it was refused here.
   * @param {Entry["body"]} body
   * @param {Report} [report]
   * @param {Refusal["reason"] | false} [reason] Why the caller already knows that it must be refused.
   */
  sendNumbered(body, report, reason) {
    if (this.status === "closed" || this.#isLeaving) reason = "closed";
    const number = reason ? 0 : this.#buffer.add(body, report);
    if (number) this.#transmit(body);
    else if (report) this.#listener.refused(report, reason || "limit");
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
      if (!this.#controlLimit.allows(this.#controlSent - this.#controlConfirmed + 2))
        throw new ThinwireError("busy", "too many requests");
      this.sendControl(encode.request(request));
      this.#ping({ resolve, reject });
    });
  }

  leave() {
    this.#write(encode.request({ op: "leave" }));
    this.#isLeaving = true;
    if (this.status === "reconnecting") this.#end(new ThinwireError("left", "you left the room"));
  }

  /** @param {Uint8Array} bytes */
  #write(bytes) {
    if (this.status === "connected" && !this.#isLeaving) this.#connection.send(bytes);
  }

  /** @param {Entry["body"]} body */
  #transmit(body) {
    if (body instanceof Uint8Array) return this.#write(body);
    const stamp = body.frame - this.#stamp;
    this.#stamp = body.frame;
    if (body.type === "input") this.#write(encode.input(stamp, body.input));
    if (body.type === "command") this.#write(encode.command(stamp, body.index, body.argument));
  }

  /** @param {Ping["request"]} [request] */
  #ping(request, message = encode.ping, dueAt = nowMs()) {
    const id = this.#pingsSent++ % PING_IDS;
    this.sendControl(message(id));
    this.#pingedAt = nowMs();
    this.#pings.push({ id, time: this.#pingedAt, dueAt, count: this.#controlSent, request });
    this.#pingWhenDue();
  }

  #pingWhenDue() {
    const isSettling = !this.clock.isSettled && this.#pings.length < STALLED_PINGS;
    const waitMs = this.#pingedAt + (isSettling ? SETTLING_PING_MS : SETTLED_PING_MS) - nowMs();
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
        // The pongs of all earlier requests have arrived, so this concerns the oldest unanswered one.
        if (this.status === "connected")
          this.#pings
            .find(({ request }) => request)
            ?.request?.reject(new ThinwireError(message.code, message.message));
        else this.#connection.close(message.code, message.message, message.code === "unavailable");
        return;
      case "welcome":
        return this.#resume(message);
      case "pong":
        this.#handlePong(message);
        break;
      case "speed":
        return this.clock.setSpeed(nowMs(), message.percent / 100);
      case "refused": {
        const report = this.#buffer.refuse(message.number);
        if (report) this.#listener.refused(report, REASONS[message.reason] ?? "unknown");
        break;
      }
      case "notice":
      case "snapshot":
      case "ack":
        this.#buffer.confirm(message.count);
        break;
      case "message":
      case "chat":
        this.#welcome.heard = message.serial;
    }
    // Browsers throttle the timers of a hidden tab, but still deliver its messages.
    if (this.status === "connected" && nowMs() - this.#pingedAt >= SETTLED_PING_MS) this.#ping();
    this.#listener.message(message);
  }

  /** @param {{ id: number, time: number, held: number }} pong */
  #handlePong({ id, time, held }) {
    const answered = this.#pings.splice(0, this.#pings.findIndex((ping) => ping.id === id) + 1);
    const ping = answered.at(-1);
    if (!ping) return;
    this.clock.handlePong(nowMs(), ping.time, time / 1000, held / 1000);
    this.uplink.add(time / 1000 - ping.dueAt);
    this.#controlLimit.charge(ping.count - this.#controlConfirmed);
    this.#controlConfirmed = ping.count;
    for (const { request } of answered) request?.resolve();
    this.#pingWhenDue();
  }

  /**
   * @param {ThinwireError} error
   * @param {boolean} [canResume]
   */
  #drop(error, canResume) {
    clearTimeout(this.#timer);
    for (const { request } of this.#pings.splice(0)) request?.reject(error);
    // The server handles a leave after everything that was sent before it.
    if (error.code === "left") this.#buffer.confirm(Infinity);
    if (!canResume || this.#isLeaving) return this.#end(error);
    if (this.status === "connected") {
      this.status = "reconnecting";
      this.#droppedAt = nowMs();
      this.#listener.pause();
    }
    const holdMs = (this.#welcome.hold ?? 0) * 1000;
    if (nowMs() - this.#droppedAt >= Math.max(holdMs, GIVE_UP_MS)) return this.#end(error);
    // The jitter keeps clients that were dropped together from reconnecting together.
    const waitMs =
      Math.min(FIRST_RETRY_MS * 2 ** this.#retries++, LONGEST_RETRY_MS) * (0.5 + Math.random() / 2);
    this.#timer = setTimeout(() => this.#retry(error), waitMs);
  }

  /** @param {ThinwireError} lastError */
  async #retry(lastError) {
    // The first attempt nearly always succeeds, and one failure adds little delay.
    const isDown = this.#probes && this.#retries > 1 && !(await isReachable(this.#endpoint.url));
    if (this.status === "closed") return;
    if (isDown) this.#drop(lastError, true);
    else this.#reconnect();
  }

  #reconnect() {
    const { room, player, key, epoch, heard } = this.#welcome;
    this.#connection = new Connection(
      this.#endpoint,
      { token: this.#endpoint.token, resuming: true },
      this.traffic,
    );
    this.#connection.send(
      encode.request({
        op: "resume",
        room: room.code,
        player,
        key,
        epoch,
        confirmed: this.#buffer.confirmed,
        heard,
      }),
    );
    this.#connection.listen((message) => this.#receive(message));
  }

  /** @param {Message & Welcome} welcome */
  #resume(welcome) {
    this.status = "connected";
    this.#welcome = welcome;
    this.#stamp = this.#retries = this.#pingsSent = this.#controlSent = this.#controlConfirmed = 0;
    this.clock = new Clock(nowMs(), welcome.time / 1000);
    this.uplink = new Uplink(welcome.time / 1000 - nowMs());
    this.#ping();
    const undone = welcome.rewound ? this.#buffer.rewind(welcome.received) : [];
    this.#buffer.confirm(welcome.received);
    // The new clock may be behind the old one, and the server closes a client that stamps too far ahead.
    const newest = Math.floor(this.frames) + this.inputDelay;
    for (const { body } of this.#buffer.unconfirmed) {
      if ("frame" in body) body.frame = Math.min(body.frame, newest);
      this.#transmit(body);
    }
    this.#listener.message(welcome);
    // A game hears of the restored room first, and then of what it may want to send again.
    for (const report of undone) this.#listener.refused(report, "undone");
  }

  /** @param {ThinwireError} reason */
  #end(reason) {
    this.status = "closed";
    clearTimeout(this.#timer);
    this.#connection.close();
    for (const report of this.#buffer.rewind(this.#buffer.confirmed))
      this.#listener.refused(report, "unknown");
    this.#listener.pause(reason);
  }
}
