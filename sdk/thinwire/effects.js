// Reports each of the rules' effects once, although its frame is run many times and it may move to another.
// It mirrors crates/rollback/src/effects.rs, and likewise uses no clock.

import { MAX_HISTORY } from "./limits.js";

/** @import { CallListener } from "./sandbox.js" */
/** @import { Effect } from "../thinwire.js" */

/** @typedef {"effect" | "effectFinal" | "effectUndone"} EffectEvent */

/**
 * One call of `emit`, as text since the rules may change its arguments later.
 * @typedef {object} Emitted
 * @property {number} frame
 * @property {string} id Its name and key.
 * @property {string} json Its name, data and key, as an object.
 */

/** @typedef {Emitted & { isPlayed?: boolean, isOver?: boolean }} Seen Once over, it fires no events. */

export class Effects {
  /** @type {Map<number, Emitted[]>} What each frame that is not yet final emitted when it was last run. */
  #runs = new Map();
  #hasRun = false;
  /** @type {Seen[]} The latest first. Those that are over stay, since a snapshot may bring their frames back. */
  #seen = [];
  #frameRate;
  #firstFrame;
  #emit;

  /**
   * @param {number} frameRate
   * @param {number} firstFrame Earlier effects are from before we came.
   * @param {(event: EffectEvent, effect: Effect) => void} emit
   */
  constructor(frameRate, firstFrame, emit) {
    this.#frameRate = frameRate;
    this.#firstFrame = firstFrame;
    this.#emit = emit;
  }

  /**
   * Takes the calls of a frame that is about to run, in place of those that it made before.
   * @param {number} frame
   * @returns {CallListener}
   */
  record(frame) {
    /** @type {Emitted[]} */
    const run = [];
    this.#runs.set(frame, run);
    this.#hasRun = true;
    return (call, [name, data = null, key = null]) =>
      call === "emit" &&
      run.push({ frame, id: JSON.stringify([name, key]), json: JSON.stringify({ name, data, key }) });
  }

  /**
   * Starts again from a snapshot. We never learn what happened in the frames that it skips.
   * @param {number} frame
   */
  reset(frame) {
    for (const it of this.#seen) it.isOver ||= it.frame < frame && this.#runs.has(it.frame);
    this.#runs.clear();
  }

  /**
   * Reports how the latest runs differ from what was seen before.
   * @param {number} finalFrame Earlier frames are final.
   * @param {number} predictedFrame Earlier frames have been run with all the events that we know.
   * @param {number} present The clock's frame.
   */
  update(finalFrame, predictedFrame, present) {
    if (!this.#hasRun) return;
    this.#hasRun = false;
    const runs = this.#runs;
    const unmatched = this.#seen;
    const frameRate = this.#frameRate;
    /** A rollback may move an effect by this many frames. */
    const reach = frameRate / 3;
    /** @type {(event: EffectEvent, it: Seen, maxAgeSeconds: number) => boolean} */
    const report = (event, { frame, json }, maxAgeSeconds) => {
      const isFresh = frame >= Math.max(this.#firstFrame, present - maxAgeSeconds * frameRate);
      if (isFresh) this.#emit(event, { ...JSON.parse(json), frame });
      return isFresh;
    };

    const emitted = [...runs].flatMap(([frame, run]) => (frame < predictedFrame ? run : []));
    /** @type {Seen[]} */
    const matches = [];
    // Pairs with the same frame and data go first, and then those with either, so that only a new effect is
    // unmatched.
    for (const likeness of [2, 1, 0]) {
      emitted.forEach(({ frame, id, json }, index) => {
        if (matches[index]) return;
        const at = unmatched.findIndex(
          (it) =>
            Math.abs(it.frame - frame) <= reach &&
            it.id === id &&
            (!it.isOver || runs.has(it.frame)) &&
            Number(it.frame === frame) + Number(it.json === json) >= likeness,
        );
        if (at >= 0) [matches[index]] = unmatched.splice(at, 1);
      });
    }

    const current = emitted.map((latest, index) => {
      const it = { ...matches[index], ...latest };
      it.isPlayed ??= report("effect", it, 1);
      if (!it.isOver && (it.isOver = it.frame < finalFrame)) report("effectFinal", it, 3);
      return it;
    });
    for (const it of unmatched) {
      if (!it.isOver && (it.isOver = it.frame < finalFrame - reach) && it.isPlayed)
        report("effectUndone", it, Infinity);
    }
    this.#seen = [...current, ...unmatched.slice(0, MAX_HISTORY)];
    for (const frame of runs.keys()) if (frame < finalFrame) runs.delete(frame);
  }
}
