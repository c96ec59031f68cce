/**
 * An offset is the room's time less ours. A pong shows that it is from `least` to a round trip more.
 * @typedef {{ least: number, roundTrip: number }} Sample
 */
/** @type {(value: number, min: number, max: number) => number} */
export const clamp: (value: number, min: number, max: number) => number;
/** Follows the room's clock, trusting the pong with the least round trip. */
export class Clock {
  /**
   * A clock that reads `time` now.
   * @param {number} now
   * @param {number} time
   */
  constructor(now: number, time: number);
  /** Whether enough pongs agree for pings to become rare. */
  get isSettled(): boolean;
  /** The latest round trip, without the time that the pong was held. */
  get roundTrip(): number | undefined;
  /** @param {number} now */
  time(now: number): number;
  /**
   * Takes the answer to a ping `sent` then, which `arrived` at that time in the room and whose pong the
   * server `held` so long.
   * @param {number} now
   * @param {number} sent
   * @param {number} arrived
   * @param {number} held
   */
  handlePong(now: number, sent: number, arrived: number, held: number): void;
  #private;
}
/**
 * An offset is the room's time less ours. A pong shows that it is from `least` to a round trip more.
 */
export type Sample = {
  least: number;
  roundTrip: number;
};
