/**
 * Events only mark the prediction as stale. The work is done in `predict`, once however many arrived, and
 * never for more than two seconds' worth of frames.
 */
export class Predictor {
  /**
   * @param {number} me
   * @param {number} frameRate
   * @param {number[]} perFrame How many of each command a player may have in one frame.
   * @param {Advance} advance
   */
  constructor(me: number, frameRate: number, perFrame: number[], advance: Advance);
  /** @type {Run} What the server has too. */
  settled: Run;
  /** @type {Run} */
  guessed: Run;
  /** The frame of our own join, if the last snapshot came before it. */
  joined: number;
  /** How many frames the latest rollback ran that had been run before. */
  lastRollback: number;
  /**
   * Starts again from a snapshot, which holds our events up to its count.
   * @param {Snapshot} snapshot
   */
  reset({ state, frame, players, events, count }: Snapshot): void;
  /** @param {GameEvent} event */
  addRemote(event: GameEvent): void;
  /** @param {OwnEvent} event */
  addOwn(event: OwnEvent): void;
  /**
   * Takes the server's word on the frame of one of our events.
   * @param {number} number
   * @param {number} frame
   */
  move(number: number, frame: number): void;
  /**
   * Forgets some of our events that the server has not counted.
   * @param {(event: OwnEvent) => boolean} isGone
   */
  withdraw(isGone: (event: OwnEvent) => boolean): void;
  /**
   * Takes a notice: frames before `frame` are final, and the server has `count` of our messages.
   * @param {number} frame
   * @param {number} count
   */
  handleNotice(frame: number, count: number): void;
  /**
   * The best guess at state `frame`. It stands still once it is two seconds past the final state.
   * @param {number} frame
   */
  predict(frame: number): Run;
  #private;
}
/**
 * A game, and how far it has run.
 */
export type Run = {
  state: any;
  frame: number;
  players: Map<number, Participant>;
};
/**
 * An event of our own, with the number of its message. That is infinite until it is sent.
 */
export type OwnEvent = GameEvent & {
  number: number;
};
/**
 * Turns `run.state` into the next. `run.players` has this frame's joiners, leavers and inputs.
 */
export type Advance = (run: Run, events: GameEvent[]) => void;
import type { Snapshot } from "./wire.js";
import type { GameEvent } from "./wire.js";
import type { Participant } from "./wire.js";
