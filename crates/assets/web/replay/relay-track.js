// A recording of movement. Each batch plays from when it reached the server.

import { decode } from "/thinwire/dense.js";
import { axes, parseSchema } from "/thinwire/schema.js";
import { bytesOf } from "./recording.js";

/** @import { Entry, Header } from "./recording.js" */

/**
 * One player's batches, and the frame on which they left.
 * @typedef {{ left: number, batches: { frame: number, batch: string }[] }} PlayerLog
 */

const TRAIL_SECONDS = 3;

export class RelayTrack {
  /** @type {Map<number, string>} */
  names = new Map();
  first = 0;
  last = 0;
  frame = 0;
  /** @type {Map<number, number[][]>} Each player's latest positions, the present one last. */
  trails = new Map();
  /** @type {Record<number, Record<string, number>>} */
  state = {};
  #schema;
  #trailFrames;
  /** @type {Map<number, PlayerLog>} */
  #logs = new Map();

  /**
   * @param {Header} header
   * @param {Entry[]} entries
   */
  constructor({ declaration: { motion = {}, frameRate = 30 } }, entries) {
    this.#schema = parseSchema(motion);
    this.#trailFrames = TRAIL_SECONDS * frameRate;
    const start = entries.find((entry) => entry.type === "batch")?.t ?? 0;
    for (const entry of entries.filter((entry) => "t" in entry)) {
      const frame = Math.round(((entry.t - start) * frameRate) / 1000);
      const log = this.#logs.get(entry.player) ?? { left: Infinity, batches: [] };
      this.#logs.set(entry.player, log);
      if (entry.type === "batch") log.batches.push({ frame, batch: entry.batch });
      else if (entry.name === null) log.left = frame;
      else this.names.set(entry.player, entry.name);
    }
    for (const { frame, batch } of [...this.#logs.values()].flatMap(({ batches }) => batches.slice(-1))) {
      this.last = Math.max(this.last, frame + this.#decode(batch).length - 1);
    }
  }

  /** @param {number} target */
  seek(target) {
    this.frame = Math.floor(target);
    this.trails.clear();
    this.state = {};
    const [x, y] = axes(this.#schema);
    for (const [player, log] of this.#logs) {
      const frames = this.frame < log.left ? this.#recent(log) : [];
      const now = frames.at(-1);
      if (!now) continue;
      this.trails.set(
        player,
        frames.map((values) => [values[x] ?? 0, values[y] ?? 0]),
      );
      this.state[player] = Object.fromEntries(this.#schema.map(({ name }, at) => [name, now[at]]));
    }
  }

  /**
   * A player's frames up to the present: those of the last few seconds, or else of their last batch.
   * @param {PlayerLog} log
   */
  #recent({ batches }) {
    const end = countUpTo(batches, this.frame);
    const start = Math.max(countUpTo(batches, this.frame - this.#trailFrames) - 1, 0);
    const played = batches.slice(start, end);
    return played.flatMap(({ frame, batch }) => this.#decode(batch).slice(0, this.frame - frame + 1));
  }

  /** @param {string} batch */
  #decode(batch) {
    const update = decode(this.#schema, bytesOf(batch));
    const values = "values" in update ? update.values : [];
    const width = this.#schema.length;
    return Array.from({ length: values.length / width }, (_, at) =>
      values.slice(at * width, (at + 1) * width),
    );
  }
}

/**
 * How many batches have arrived by a frame.
 * @param {PlayerLog["batches"]} batches
 * @param {number} frame
 */
function countUpTo(batches, frame) {
  let [low, high] = [0, batches.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (batches[middle].frame <= frame) low = middle + 1;
    else high = middle;
  }
  return low;
}
