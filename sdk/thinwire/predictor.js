// The final state of a rollback room, and a prediction of its present state. It mirrors
// crates/rollback/src/predictor.rs, and likewise uses no socket and no clock.

import { clamp } from "./clock.js";
import { copyRun, step } from "./stepper.js";

/** @import { Advance, Run } from "./stepper.js" */
/** @import { GameEvent, Snapshot } from "./wire.js" */

/**
 * An event of our own, with the number of its message. That is infinite until it is sent.
 * @typedef {GameEvent & { number: number }} OwnEvent
 */

/**
 * Events only mark the prediction as stale. The work is done in `predict`, once however many arrived, and
 * never for more than two seconds' worth of frames.
 */
export class Predictor {
  /** @type {Run} The final state, which the server has too. */
  settled = { state: undefined, frame: 0, players: new Map() };
  /** @type {Run} */
  guessed = { ...this.settled };
  /** The frame of our own join, if the last snapshot came before it. */
  joined = -1;
  /** How many frames the latest rollback ran that had been run before. */
  lastRollback = 0;
  #me;
  #advance;
  #maxDepth;
  #perFrame;
  #isStale = true;
  /** @type {Map<number, GameEvent[]>} Events whose frames are certain, in order of arrival. */
  #events = new Map();
  /** @type {OwnEvent[]} Our own events that the server has not yet acknowledged. */
  #unsettled = [];

  /**
   * @param {number} me
   * @param {number} frameRate
   * @param {number[]} perFrame How many of each command a player may have in one frame.
   * @param {Advance} advance
   */
  constructor(me, frameRate, perFrame, advance) {
    this.#me = me;
    // On a healthy connection the final state is 1 to 1.5 seconds old, so two seconds is enough.
    this.#maxDepth = 4 * Math.ceil(frameRate / 2);
    this.#perFrame = perFrame;
    this.#advance = advance;
  }

  /**
   * Starts again from a snapshot, which holds our events up to its count.
   * @param {Snapshot} snapshot
   */
  reset({ state, frame, players, events, count }) {
    this.settled = { state: JSON.parse(state), frame, players };
    this.#events.clear();
    this.joined = -1;
    this.#isStale = true;
    this.withdraw(({ number }) => number <= count);
    for (const event of events) this.addRemote({ ...event, frame: frame + event.frame });
  }

  /** @param {GameEvent} event */
  addRemote(event) {
    if (event.type === "join" && event.player === this.#me) this.joined = event.frame;
    this.#isStale ||= event.frame < this.guessed.frame;
    this.#addConfirmed(event);
  }

  /** @param {OwnEvent} event */
  addOwn(event) {
    this.#isStale ||= event.frame < this.guessed.frame;
    this.#unsettled.push(event);
  }

  /**
   * Moves one of our events to the frame that the server gave it.
   * @param {number} number
   * @param {number} frame
   */
  move(number, frame) {
    const event = this.#unsettled.find((own) => own.number === number);
    if (!event) return;
    event.frame = frame;
    this.#isStale = true;
  }

  /**
   * Forgets some of our events that the server has not acknowledged.
   * @param {(event: OwnEvent) => boolean} isGone
   */
  withdraw(isGone) {
    this.#isStale ||= this.#unsettled.some((event) => isGone(event) && event.frame < this.guessed.frame);
    this.#unsettled = this.#unsettled.filter((event) => !isGone(event));
  }

  /**
   * Takes a notice: frames before `frame` are final, and the server has `count` of our messages.
   * @param {number} frame
   * @param {number} count
   */
  handleNotice(frame, count) {
    for (const event of this.#unsettled) if (event.number <= count) this.#addConfirmed(event);
    this.#unsettled = this.#unsettled.filter(({ number }) => number > count);
    this.#isStale ||= this.#unsettled.some((event) => event.frame < frame);
    // The page could have modified the predicted state, so it is rebuilt after every notice.
    this.guessed.state = undefined;
    while (this.settled.frame < frame) {
      const events = this.#events.get(this.settled.frame) ?? [];
      this.#events.delete(this.settled.frame);
      step(this.settled, events, this.#advance);
    }
  }

  /**
   * The best guess at state `frame`. It stands still once it is two seconds past the final state.
   * @param {number} frame
   */
  predict(frame) {
    const start = this.settled.frame;
    const target = clamp(frame, start, start + this.#maxDepth);
    if (this.#isStale) this.lastRollback = Math.max(Math.min(this.guessed.frame, target) - start, 0);
    if (this.#isStale || this.guessed.state === undefined || this.guessed.frame > target) {
      this.guessed = copyRun(this.settled);
    }
    // If the rules throw, the state is left half changed.
    this.#isStale = true;
    const own = this.guessed.frame < target ? this.#placeUnsettled() : [];
    while (this.guessed.frame < target) {
      const now = this.guessed.frame;
      const events = [...(this.#events.get(now) ?? []), ...own.filter(({ frame }) => frame === now)];
      step(this.guessed, events, this.#advance);
    }
    this.#isStale = false;
    return this.guessed;
  }

  /** @param {GameEvent} event */
  #addConfirmed(event) {
    const events = this.#events.get(event.frame);
    if (events) events.push(event);
    else this.#events.set(event.frame, [event]);
  }

  /** Our unacknowledged events, each on the earliest frame that the server could give it. */
  #placeUnsettled() {
    let inputFrame = Math.max(this.settled.frame, this.joined);
    let commandFrame = inputFrame;
    /** @type {number[]} How many of each command `commandFrame` has. */
    let used = [];
    return this.#unsettled.map((event) => {
      if (event.type !== "command")
        return { ...event, frame: (inputFrame = Math.max(inputFrame, event.frame)) };
      const frame = Math.max(
        commandFrame + Number(used[event.index] >= this.#perFrame[event.index]),
        event.frame,
      );
      if (frame > commandFrame) used = [];
      used[event.index] = (used[event.index] ?? 0) + 1;
      return { ...event, frame: (commandFrame = frame) };
    });
  }
}
