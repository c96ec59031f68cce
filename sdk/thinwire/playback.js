// The receiver's side of a relay game: batches that arrive unevenly become motion that can be drawn at any
// rate. It is the twin of crates/motion/src/playback.rs.

import { clamp } from "./clock.js";
import {
  CATCH_UP_MS,
  CUSHION_DECAY_PER_MS,
  FIRST_CUSHION_MS,
  GENTLE_RATE,
  MARGIN_MS,
  MAX_CUSHION_MS,
  MAX_QUEUED_FRAMES,
  TELEPORT_RATIO,
  TELEPORT_STEPS,
} from "./playback-tuning.js";
import { TAU, axes } from "./schema.js";

/** @import { Update } from "./dense.js" */
/** @import { Channel } from "./schema.js" */

/**
 * The same angle within -π to π.
 * @param {number} radians
 */
const turn = (radians) => radians - TAU * Math.floor((radians + Math.PI) / TAU);

/** One sender's interpolation buffer. Times are milliseconds from any moment. */
export class Playback {
  #schema;
  #axes;
  #frameMs;
  /** @type {number[]} The values of the frame being left, then of those to come. */
  #queue = [];
  /** Progress from the first queued frame to the second, from 0 to 1. */
  #progress = 0;
  /** The length of the step that led to the first frame. */
  #lastStride = 0;
  /** This time is in the future while the buffer fills. */
  #playedUntilMs = 0;
  #starvedMs = 0;
  #cushionMs = FIRST_CUSHION_MS;
  /** Time to make up by playing faster or, if negative, to lose by playing slower. */
  #surplusMs = 0;
  /** Whether the sender may be silent on purpose. */
  #isResting = true;

  /**
   * @param {Channel[]} schema
   * @param {number} frameRate
   */
  constructor(schema, frameRate) {
    this.#schema = schema;
    this.#axes = axes(schema);
    this.#frameMs = 1000 / frameRate;
  }

  /**
   * @param {Update} update
   * @param {number} now
   */
  push(update, now) {
    this.#advance(now);
    if ("values" in update) this.#enqueue(update.values, now);
    else this.#jump(update.position);
  }

  /**
   * The frame to draw, once anything has arrived.
   * @param {number} now
   * @returns {number[] | undefined}
   */
  sample(now) {
    this.#advance(now);
    const from = this.#frame(0);
    const to = this.#frame(1);
    const teleport = TELEPORT_RATIO * Math.max(this.#lastStride, this.#stride(1)) + TELEPORT_STEPS;
    if (!from || !to || this.#stride(0) > teleport) return from;
    return from.map((value, index) => {
      const { kind } = this.#schema[index];
      if (kind === "position") return value + (to[index] - value) * this.#progress;
      return kind === "angle" ? turn(value + turn(to[index] - value) * this.#progress) : value;
    });
  }

  /**
   * @param {number[]} values
   * @param {number} now
   */
  #enqueue(values, now) {
    const width = this.#schema.length;
    this.#pace((values.length / width) * this.#frameMs, now);
    const queue = (this.#count ? this.#queue : values.slice(0, width)).concat(values);
    this.#queue = queue;
    this.#isResting = queue.slice(-width).every((value, index) => value === queue.at(index - 2 * width));
    while (this.#count > MAX_QUEUED_FRAMES) {
      this.#leaveFrames(1);
      this.#surplusMs = Math.max(this.#surplusMs - this.#frameMs, 0);
    }
  }

  /**
   * Adapts the buffering delay and the playback speed to how early a batch arrived.
   * @param {number} batchMs
   * @param {number} now
   */
  #pace(batchMs, now) {
    const queuedMs = (Math.max(this.#count - 1, 0) - this.#progress) * this.#frameMs;
    const slackMs = queuedMs + (this.#playedUntilMs - now);
    const lateMs = this.#starvedMs;
    this.#starvedMs = 0;
    this.#surplusMs = Math.max(slackMs - this.#cushionMs, 0);
    if (this.#isResting || lateMs > MAX_CUSHION_MS) {
      // This gap may be deliberate, so it does not measure jitter. Only a sender at rest may be delayed.
      if (queuedMs === 0) this.#playedUntilMs = now + this.#cushionMs;
      else this.#surplusMs = slackMs - this.#cushionMs;
    } else if (slackMs < MARGIN_MS) {
      this.#cushionMs = Math.min(this.#cushionMs + lateMs + MARGIN_MS - slackMs, MAX_CUSHION_MS);
      this.#surplusMs = slackMs - MARGIN_MS;
    } else {
      this.#cushionMs -= (this.#cushionMs - MARGIN_MS) * batchMs * CUSHION_DECAY_PER_MS;
    }
  }

  /** @param {number[]} position */
  #jump(position) {
    const frame = this.#frame(this.#count - 1) ?? this.#schema.map(() => 0);
    this.#axes.forEach((index, axis) => (frame[index] = position[axis]));
    this.#queue = frame;
    this.#progress = this.#lastStride = 0;
    this.#isResting = true;
  }

  /** @param {number} now */
  #advance(now) {
    const elapsedMs = now - this.#playedUntilMs;
    if (elapsedMs <= 0) return;
    this.#playedUntilMs = now;
    const fastest = GENTLE_RATE + Math.max(this.#surplusMs, 0) / CATCH_UP_MS;
    const gainedMs = clamp(this.#surplusMs, -GENTLE_RATE * elapsedMs, fastest * elapsedMs);
    this.#surplusMs -= gainedMs;
    this.#progress += (elapsedMs + gainedMs) / this.#frameMs;
    const passed = Math.min(Math.floor(this.#progress), this.#count - 1);
    if (passed > 0) {
      this.#leaveFrames(passed);
      this.#progress -= passed;
    }
    if (this.#count <= 1) {
      this.#starvedMs += this.#progress * this.#frameMs;
      this.#progress = this.#surplusMs = 0;
    }
  }

  /** How many frames are queued. */
  get #count() {
    return this.#queue.length / this.#schema.length;
  }

  /** @param {number} index */
  #frame(index) {
    const width = this.#schema.length;
    if (index >= 0 && index < this.#count) return this.#queue.slice(index * width, (index + 1) * width);
  }

  /** @param {number} count */
  #leaveFrames(count) {
    this.#lastStride = this.#stride(count - 1);
    this.#queue = this.#queue.slice(count * this.#schema.length);
  }

  /**
   * The furthest that any axis moves after a queued frame, in steps of its precision.
   * @param {number} index
   */
  #stride(index) {
    const width = this.#schema.length;
    let furthest = 0;
    for (const axis of index + 1 < this.#count ? this.#axes : []) {
      const at = index * width + axis;
      furthest = Math.max(
        furthest,
        Math.abs(this.#queue[at + width] - this.#queue[at]) * this.#schema[axis].scale,
      );
    }
    return furthest;
  }
}
