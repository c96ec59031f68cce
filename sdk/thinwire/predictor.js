// The final state of a rollback room, and a prediction of its present state. It mirrors
// crates/rollback/src/predictor.rs, and likewise uses no socket and no clock.

import { clamp } from "./clock.js";
import { NO_COMMANDS, placeCommand } from "./placement.js";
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
  confirmed = { state: undefined, frame: 0, players: new Map() };
  /** @type {Run} */
  predicted = { ...this.confirmed };
  /** The frame of our own join, if the last snapshot came before it. */
  joined = -1;
  /** How many frames the latest rollback ran that had been run before. */
  rollbackFrames = 0;
  #me;
  #advance;
  #maxDepth;
  #perFrame;
  #isStale = true;
  /** @type {Map<number, GameEvent[]>} Events whose frames are certain, in order of arrival. */
  #events = new Map();
  /** @type {OwnEvent[]} Our own events that the server has not yet acknowledged. */
  #unacknowledged = [];
  /** Our acknowledged commands may fill frames ahead, and later ones queue behind them. */
  #cursor = NO_COMMANDS;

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
    this.confirmed = { state: JSON.parse(state), frame, players };
    this.#events = new Map();
    this.#cursor = NO_COMMANDS;
    this.joined = -1;
    this.#isStale = true;
    this.withdraw(({ number }) => number <= count);
    for (const event of events) this.addRemote({ ...event, frame: frame + event.frame });
  }

  /** @param {GameEvent} event */
  addRemote(event) {
    if (event.type === "join" && event.player === this.#me) this.joined = event.frame;
    this.#isStale ||= event.frame < this.predicted.frame;
    this.#addConfirmed(event);
  }

  /** @param {OwnEvent} event */
  addOwn(event) {
    this.#isStale ||= event.frame < this.predicted.frame;
    this.#unacknowledged.push(event);
  }

  /**
   * Moves one of our events to the frame that the server gave it.
   * @param {number} number
   * @param {number} frame
   */
  move(number, frame) {
    const event = this.#unacknowledged.find((own) => own.number === number);
    if (!event) return;
    event.frame = frame;
    this.#isStale = true;
  }

  /**
   * Forgets some of our events that the server has not acknowledged.
   * @param {(event: OwnEvent) => boolean} isGone
   */
  withdraw(isGone) {
    this.#isStale ||= this.#unacknowledged.some(
      (event) => isGone(event) && event.frame < this.predicted.frame,
    );
    this.#unacknowledged = this.#unacknowledged.filter((event) => !isGone(event));
  }

  /**
   * Takes a notice: frames before `frame` are final, and the server has `count` of our messages.
   * @param {number} frame
   * @param {number} count
   */
  handleNotice(frame, count) {
    for (const event of this.#unacknowledged) if (event.number <= count) this.#addConfirmed(event);
    this.#unacknowledged = this.#unacknowledged.filter(({ number }) => number > count);
    this.#isStale ||= this.#unacknowledged.some((event) => event.frame < frame);
    // The page could have modified the predicted state, so it is rebuilt after every notice.
    this.predicted.state = undefined;
    while (this.confirmed.frame < frame) {
      const events = this.#events.get(this.confirmed.frame) ?? [];
      this.#events.delete(this.confirmed.frame);
      step(this.confirmed, events, this.#advance);
    }
  }

  /**
   * The best guess at state `frame`. It stands still once it is two seconds past the final state.
   * @param {number} frame
   */
  predict(frame) {
    const start = this.confirmed.frame;
    const target = clamp(frame, start, start + this.#maxDepth);
    if (this.#isStale) this.rollbackFrames = Math.max(Math.min(this.predicted.frame, target) - start, 0);
    if (this.#isStale || this.predicted.state === undefined || this.predicted.frame > target) {
      this.predicted = copyRun(this.confirmed);
    }
    // If the rules throw, the state is left half changed.
    this.#isStale = true;
    const own = this.predicted.frame < target ? this.#placeUnacknowledged() : [];
    while (this.predicted.frame < target) {
      const now = this.predicted.frame;
      const events = [...(this.#events.get(now) ?? []), ...own.filter(({ frame }) => frame === now)];
      step(this.predicted, events, this.#advance);
    }
    this.#isStale = false;
    return this.predicted;
  }

  /** @param {GameEvent} event */
  #addConfirmed(event) {
    const events = this.#events.get(event.frame);
    if (events) events.push(event);
    else this.#events.set(event.frame, [event]);
    if (event.type === "command" && event.player === this.#me)
      this.#cursor = placeCommand(this.#cursor, event.frame, event.index, this.#perFrame[event.index]);
  }

  /** Our unacknowledged events, each on the earliest frame that the server could give it. */
  #placeUnacknowledged() {
    const oldest = Math.max(this.confirmed.frame, this.joined);
    let inputFrame = oldest;
    let cursor = this.#cursor;
    return this.#unacknowledged.map((event) => {
      if (event.type !== "command")
        return { ...event, frame: (inputFrame = Math.max(inputFrame, event.frame)) };
      cursor = placeCommand(cursor, Math.max(oldest, event.frame), event.index, this.#perFrame[event.index]);
      return { ...event, frame: cursor.frame };
    });
  }
}
