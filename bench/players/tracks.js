// Deals a trace's batches to players as `thinwire load` does, in the form that the Colyseus room takes.

import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";

/**
 * @typedef {Record<"x" | "y" | "armR" | "armScaleY" | "scaleX" | "anim" | "held", number>} Frame
 * @typedef {{ x: number, y: number, frames: number[][] }} Batch
 */

const GROUP_PLAYERS = 6;
const GROUP_PIXELS = 1500;
const MAX_BATCHES = 20_000;

/** @type {(frames: Frame[]) => number[][]} */
const quantise = (frames) =>
  frames.map(({ x, y, armR, armScaleY, scaleX, anim, held }) => [
    (Math.round((x - frames[0].x) * 10) << 16) >> 16,
    (Math.round((y - frames[0].y) * 10) << 16) >> 16,
    (Math.round((armR * 128) / Math.PI) << 24) >> 24,
    Number(armScaleY > 0) + 2 * Number(scaleX > 0),
    anim & 255,
    held & 255,
  ]);

export class Tracks {
  /** @type {number[][][]} */
  #batches;
  #players;
  #isSpread;

  /**
   * @param {string} file Lines of JSON, plain or gzipped.
   * @param {number} players
   * @param {boolean} isSpread
   */
  constructor(file, players, isSpread) {
    const bytes = readFileSync(file);
    const lines = (bytes[0] === 0x1f ? gunzipSync(bytes) : bytes).toString().trim().split("\n");
    const batches = lines.slice(0, MAX_BATCHES).map((line) => JSON.parse(line).frames);
    this.#batches = batches.filter((frames) => frames?.length).map(quantise);
    this.#players = players;
    this.#isSpread = isSpread;
  }

  group = (/** @type {number} */ player) => (this.#isSpread ? Math.floor(player / GROUP_PLAYERS) : 0);

  /** @type {(player: number, step: number) => Batch} */
  batch(player, step) {
    const turn = Math.floor((this.#batches.length * player) / this.#players) + step;
    const group = this.group(player);
    return {
      x: (group % 3) * GROUP_PIXELS + ((turn * 373) % 1000) / 10,
      y: Math.floor(group / 3) * GROUP_PIXELS + ((turn * 117) % 1000) / 10,
      frames: this.#batches[turn % this.#batches.length],
    };
  }
}
