// The final state of a rollback room, and a prediction of its present state. It mirrors
// crates/rollback/src/predictor.rs, and likewise uses no socket and no clock.

import { clamp } from "./clock.js";
import { ROLLBACKS_FOR_CHECKPOINT } from "./limits.js";
import { NO_COMMANDS, placeCommand } from "./placement.js";
import { copyRun, step } from "./stepper.js";

/** @import { Advance, Run } from "./stepper.js" */
/** @import { GameEvent, Snapshot } from "./wire.js" */

/**
 * An event of our own, with the number of its message. That is infinite until it is sent.
 * @typedef {GameEvent & { number: number }} OwnEvent
 */

/** @typedef {Map<number, GameEvent[]>} Schedule Each frame's events, in order of arrival. */

/** @type {(schedule: Schedule, frame: number, event: GameEvent) => unknown} */
const add = (schedule, frame, event) => schedule.get(frame)?.push(event) ?? schedule.set(frame, [event]);

/**
 * Adding an event only records it. The work is done in `predict`, once however many arrived, and never for
 * more than two seconds' worth of frames.
 *
 * A rollback starts from a checkpoint: a third state, which trails the present by as much as events have been
 * late. It moves on by running frames, so a rollback copies the state only once.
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
  /** @type {Run | undefined} */
  #checkpoint;
  /** How many frames before the present the checkpoint is put. */
  #checkpointLag = 0;
  #rollbacksSinceNotice = 0;
  /** @type {Schedule} Events whose frames are certain. */
  #events = new Map();
  /** @type {Schedule} The events that the prediction assumes, our unacknowledged ones included. */
  #assumed = new Map();
  #haveEventsChanged = false;
  /** The first frame whose events are not those that were assumed. */
  #firstIncorrect = -1;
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
    this.#assumed = new Map();
    this.#cursor = NO_COMMANDS;
    this.joined = this.#firstIncorrect = -1;
    this.withdraw(({ number }) => number <= count);
    for (const event of events) this.addRemote({ ...event, frame: frame + event.frame });
  }

  /** @param {GameEvent} event */
  addRemote(event) {
    if (event.type === "join" && event.player === this.#me) this.joined = event.frame;
    this.#haveEventsChanged = true;
    this.#addConfirmed(event);
  }

  /** @param {OwnEvent} event */
  addOwn(event) {
    this.#haveEventsChanged = true;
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
    this.#haveEventsChanged = true;
  }

  /**
   * Forgets some of our events that the server has not acknowledged.
   * @param {(event: OwnEvent) => boolean} isGone
   */
  withdraw(isGone) {
    this.#haveEventsChanged = true;
    this.#unacknowledged = this.#unacknowledged.filter((event) => !isGone(event));
  }

  /**
   * Takes a notice: frames before `frame` are final, and the server has `count` of our messages.
   * @param {number} frame
   * @param {number} count
   */
  handleNotice(frame, count) {
    for (const event of this.#unacknowledged) if (event.number <= count) this.#addConfirmed(event);
    this.withdraw(({ number }) => number <= count);
    // The page could have modified the predicted state, so it is rebuilt unless rollbacks are doing that.
    if (!this.#rollbacksSinceNotice) this.predicted.state = this.#checkpoint = undefined;
    this.#rollbacksSinceNotice = 0;
    this.#checkpointLag = Math.floor((this.#checkpointLag * 7) / 8);
    while (this.confirmed.frame < frame) {
      const now = this.confirmed.frame;
      const events = this.#events.get(now) ?? [];
      this.#compare(now, events);
      this.#events.delete(now);
      this.#assumed.delete(now);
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
    if (this.#haveEventsChanged) this.#reschedule();
    const { state, frame: reached } = this.predicted;
    const firstIncorrect = this.#firstIncorrect;
    // If the rules throw, the state is left half changed, so this makes the next call roll back.
    this.#firstIncorrect = -1;
    if (firstIncorrect < reached || reached < start || reached > target || state === undefined) {
      this.#rollBack(firstIncorrect, target);
    }
    this.#runTo(this.predicted, target);
    this.#firstIncorrect = Infinity;
    return this.predicted;
  }

  /**
   * Restarts the prediction from the checkpoint if that is still correct, or else from the final state.
   * @param {number} firstIncorrect
   * @param {number} target
   */
  #rollBack(firstIncorrect, target) {
    const { confirmed } = this;
    const reached = this.predicted.frame;
    let base = this.#checkpoint ?? confirmed;
    if (base.frame <= confirmed.frame || base.frame > Math.min(firstIncorrect, target)) base = confirmed;
    if (firstIncorrect < reached) {
      this.rollbackFrames = Math.max(Math.min(reached, target) - base.frame, 0);
      this.#rollbacksSinceNotice++;
      if (firstIncorrect >= confirmed.frame)
        this.#checkpointLag = Math.max(this.#checkpointLag, reached - firstIncorrect + 1);
    }
    const trailing = target - this.#checkpointLag;
    const isWorthACopy = this.#rollbacksSinceNotice >= ROLLBACKS_FOR_CHECKPOINT && trailing > confirmed.frame;
    this.#checkpoint = base !== confirmed ? base : isWorthACopy ? copyRun(confirmed) : undefined;
    if (this.#checkpoint) this.#runTo(this.#checkpoint, trailing);
    this.predicted = copyRun(this.#checkpoint ?? confirmed);
  }

  /**
   * @param {Run} run
   * @param {number} frame
   */
  #runTo(run, frame) {
    while (run.frame < frame) step(run, [...(this.#assumed.get(run.frame) ?? [])], this.#advance);
  }

  /**
   * Notes if a frame's events are not those that were assumed.
   * @param {number} frame
   * @param {GameEvent[]} events
   */
  #compare(frame, events = []) {
    const assumed = this.#assumed.get(frame) ?? [];
    if (events.length !== assumed.length || events.some((event, index) => event !== assumed[index]))
      this.#firstIncorrect = Math.min(this.#firstIncorrect, frame);
  }

  /** @param {GameEvent} event */
  #addConfirmed(event) {
    add(this.#events, event.frame, event);
    if (event.type === "command" && event.player === this.#me)
      this.#cursor = placeCommand(this.#cursor, event.frame, event.index, this.#perFrame[event.index]);
  }

  /**
   * Rebuilds `#assumed` from all known events, with our unacknowledged ones as early as the server could put
   * them.
   */
  #reschedule() {
    const schedule = new Map([...this.#events].map(([frame, events]) => [frame, [...events]]));
    const oldest = Math.max(this.confirmed.frame, this.joined);
    let inputFrame = oldest;
    let cursor = this.#cursor;
    for (const event of this.#unacknowledged) {
      if (event.type === "command") {
        cursor = placeCommand(
          cursor,
          Math.max(oldest, event.frame),
          event.index,
          this.#perFrame[event.index],
        );
        add(schedule, cursor.frame, event);
      } else add(schedule, (inputFrame = Math.max(inputFrame, event.frame)), event);
    }
    const end = Math.min(this.predicted.frame, this.confirmed.frame + this.#maxDepth);
    for (let frame = this.confirmed.frame; frame < end; frame++) this.#compare(frame, schedule.get(frame));
    this.#assumed = schedule;
    this.#haveEventsChanged = false;
  }
}
