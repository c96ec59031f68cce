// Playing in a relay room: our motion out at the game's frame rate, and the others' in.

import { nowMs } from "./clock.js";
import { decode } from "./dense.js";
import { MotionSender } from "./motion-sender.js";
import { Playback } from "./playback.js";
import { parseSchema, quantize } from "./schema.js";
import { Reader } from "./wire.js";

/** @import { Motion } from "./schema.js" */
/** @import { Seat } from "./seat.js" */
/** @import { Message, Welcome } from "./wire.js" */

export class Relay {
  isReady = true;
  clientsOwnState = true;
  #seat;
  #schema;
  /** @type {MotionSender | undefined} It is unset between connections. */
  #sender;
  /** @type {unknown[] | undefined} */
  #latest;
  /** @type {Map<number, Playback>} */
  #playbacks = new Map();

  /**
   * @param {Seat} seat
   * @param {Welcome} welcome
   */
  constructor(seat, welcome) {
    this.#seat = seat;
    this.#schema = parseSchema(/** @type {Motion} */ (welcome.declaration.motion));
    this.#sender = new MotionSender(seat, this.#schema, welcome);
  }

  get others() {
    const now = nowMs();
    /** @type {Map<number, Record<string, any>>} */
    const others = new Map();
    for (const [player, playback] of this.#playbacks) {
      const frame = playback.sample(now) ?? [];
      const values = this.#schema.map(({ name, kind }, at) => [
        name,
        kind === "flag" ? frame[at] > 0 : frame[at],
      ]);
      others.set(player, Object.fromEntries(values));
    }
    return others;
  }

  /** @param {Record<string, unknown>} values */
  setMotion(values) {
    const frame = this.#schema.map(({ name }) => values?.[name]);
    this.#schema.forEach((channel, at) => quantize(channel, frame[at]));
    this.#latest = frame;
    this.#sender?.set(frame);
  }

  pause() {
    this.#sender?.stop();
    this.#sender = undefined;
  }

  /** @param {Message} message */
  handle(message) {
    if (message.type === "motion") this.#receive(message.updates);
    // A pong may change when the next batch is due.
    if (message.type === "pong") this.#sender?.sample();
    if (message.type === "gone") this.#playbacks.delete(message.player);
    if (message.type === "welcome") {
      for (const id of this.#playbacks.keys()) {
        if (!message.members.some(({ player }) => player === id)) this.#playbacks.delete(id);
      }
      this.#sender = new MotionSender(this.#seat, this.#schema, message);
      if (this.#latest) this.#sender.set(this.#latest);
    }
  }

  /** @param {Uint8Array} updates */
  #receive(updates) {
    const now = nowMs();
    try {
      for (const reader = new Reader(updates); reader.remaining;) {
        const player = reader.uint();
        const update = decode(this.#schema, updates.subarray(updates.length - reader.remaining));
        reader.bytes(update.length);
        const playback = this.#playbacks.get(player) ?? new Playback(this.#schema, this.#seat.frameRate);
        playback.push(update, now);
        this.#playbacks.set(player, playback);
      }
    } catch {
      // A broken update has no known length, so the rest of the message is dropped. Newer ones will come.
    }
  }
}
