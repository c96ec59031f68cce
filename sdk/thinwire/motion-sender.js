// The sending side of a relay room: it samples our motion at the game's frame rate, on a schedule that
// ends each batch just in time for the room's tick.

import { Batcher } from "./batcher.js";
import { nowMs } from "./clock.js";
import { MAX_BEHIND_MS, MAX_LATENESS_MS, SAMPLING_TOLERANCE } from "./limits.js";
import { encode } from "./wire.js";

/** @import { Channel } from "./schema.js" */
/** @import { Seat } from "./seat.js" */
/** @import { Welcome } from "./wire.js" */

/** @typedef {{ frame: unknown[], at: number }} Value What the game set, and when. */

/** It serves one connection. Tick n of the room ends the batch whose last frame is n × `#batchFrames`. */
export class MotionSender {
  #seat;
  #tick;
  #batchFrames;
  #frameMs;
  #batcher;
  /** The number of the next frame to sample. */
  #next = Infinity;
  /** The age, in milliseconds, of the value that the last frame sampled. */
  #age = 0;
  /** @type {Value | undefined} */
  #older;
  /** @type {Value | undefined} */
  #newest;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  /**
   * @param {Seat} seat
   * @param {Channel[]} schema
   * @param {Welcome} welcome Release 4c872d6 of the server has no tick, and forwards each batch as it comes.
   */
  constructor(seat, schema, { tick, declaration: { batch = 3 } }) {
    this.#seat = seat;
    this.#tick = tick;
    this.#batchFrames = tick?.frames ?? batch;
    this.#frameMs = 1000 / seat.frameRate;
    this.#batcher = new Batcher(schema, this.#batchFrames);
    this.sample();
  }

  /** @param {unknown[]} frame The value from now on. */
  set(frame) {
    this.sample();
    this.#older = this.#newest;
    this.#newest = { frame, at: nowMs() };
  }

  stop() {
    clearTimeout(this.#timer);
  }

  /** Samples the frames that have come due, and sends the batches that they complete. */
  sample() {
    const now = nowMs();
    const count = this.#batchFrames;
    const frameMs = this.#frameMs;
    const start = (this.#tick?.phase ?? 0) / 1000 - this.#seat.uplink.offset;
    const present = Math.floor((now - start) / frameMs);
    const reach = Math.ceil(MAX_BEHIND_MS / frameMs);
    // At first, or if the schedule has moved far back, start from the present.
    this.#next = this.#next > present + reach ? present + 1 : Math.max(this.#next, present - reach);
    for (; this.#next <= present; this.#next++) {
      const dueAt = start + this.#next * frameMs;
      const tick = Math.ceil(this.#next / count);
      const place = this.#next - (tick - 1) * count - 1;
      const frame = this.#valueAt(dueAt);
      const batch = frame && this.#batcher.push(frame, place);
      if (!this.#tick && batch) this.#seat.send(encode.batch(batch));
      if (this.#tick && place === count - 1)
        this.#seat.sendForTick(tick, batch, Math.max(dueAt, now - MAX_LATENESS_MS), count * frameMs);
    }
    this.stop();
    const waitMs = start + Math.ceil(this.#next / count) * count * frameMs - now;
    this.#timer = setTimeout(() => this.sample(), Math.floor(waitMs) + 1);
  }

  /**
   * The newest value, unless it was set just before `time` and the previous one spaces the samples more
   * evenly.
   * @param {number} time
   */
  #valueAt(time) {
    let value = this.#newest;
    if (!value) return;
    const older = this.#older ?? value;
    const isClose = time - value.at < SAMPLING_TOLERANCE * this.#frameMs;
    if (isClose && time - this.#age < (older.at + value.at) / 2) value = older;
    this.#age = time - value.at;
    return value.frame;
  }
}
