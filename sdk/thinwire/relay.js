// Playing in a relay room: our motion out at the game's frame rate, and the others' in.

import { Batcher } from "./batcher.js";
import { nowMs } from "./clock.js";
import { decode } from "./dense.js";
import { EARLY, MAX_BEHIND_MS } from "./limits.js";
import { Playback } from "./playback.js";
import { parseSchema, quantize } from "./schema.js";
import { Reader, encode } from "./wire.js";

/** @import { Motion } from "./schema.js" */
/** @import { Seat } from "./seat.js" */
/** @import { Message, Welcome } from "./wire.js" */

export class Relay {
  isReady = true;
  #seat;
  #schema;
  #batcher;
  #frameMs;
  /** @type {unknown[] | undefined} */
  #latest;
  /** @type {number | undefined} When to sample the next frame. It is unset while nothing changes. */
  #dueAt;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  /** @type {Map<number, Playback>} */
  #playbacks = new Map();

  /**
   * @param {Seat} seat
   * @param {Welcome} welcome
   */
  constructor(seat, { declaration: { motion, batch = 3 } }) {
    this.#seat = seat;
    this.#schema = parseSchema(/** @type {Motion} */ (motion));
    this.#batcher = new Batcher(this.#schema, batch);
    this.#frameMs = 1000 / seat.frameRate;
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
    this.#takeFrames();
  }

  pause() {
    clearTimeout(this.#timer);
    this.#dueAt = undefined;
  }

  /** @param {Message} message */
  handle(message) {
    if (message.type === "motion") this.#receive(message.updates);
    if (message.type === "gone") this.#playbacks.delete(message.player);
    if (message.type === "welcome") {
      for (const id of this.#playbacks.keys()) {
        if (!message.members.some(({ player }) => player === id)) this.#playbacks.delete(id);
      }
      this.#batcher.wake();
      this.#takeFrames();
    }
  }

  #takeFrames() {
    if (!this.#latest || this.#seat.status !== "connected") return;
    const now = nowMs();
    let dueAt = Math.max(this.#dueAt ?? now, now - MAX_BEHIND_MS);
    this.pause();
    for (; dueAt - EARLY * this.#frameMs <= now; dueAt += this.#frameMs) {
      const batch = this.#batcher.push(this.#latest);
      if (batch) this.#seat.send(encode.batch(batch));
      if (!batch && this.#batcher.isSilent) return;
    }
    this.#dueAt = dueAt;
    // If the game stops calling, its last value fills the batch.
    this.#timer = setTimeout(() => this.#takeFrames(), dueAt + this.#frameMs / 2 - now);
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
