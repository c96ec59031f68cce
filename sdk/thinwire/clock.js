// A client's estimate of its room's time, in milliseconds. It is the twin of crates/rollback/src/clock.rs,
// which gives the reason for each constant.

const SAMPLES = 8;
const SETTLED_SAMPLES = 4;
const SLEW = 0.05;
const JUMP_MS = 250;
const MAX_WAY_BACK_MS = 500;
const TOLERANCE_MS = 10;

/**
 * An offset is the room's time less our scaled time. A pong shows that it is from `least` to a round trip
 * more.
 * @typedef {{ least: number, roundTrip: number }} Sample
 */

/** @type {(value: number, min: number, max: number) => number} */
export const clamp = (value, min, max) => Math.min(Math.max(value, min), max);

/** The local monotonic time. */
export const nowMs = () => performance.now();

/** Follows the room's clock, trusting the pong with the least round trip. */
export class Clock {
  /** How fast the room's clock runs, from 0 to 1. */
  #speed = 1;
  /** Our scaled time runs at that speed. It is now × `#speed` + `#shift`. */
  #shift = 0;
  /** The offset at the scaled time `#slewingSince`, from which it moves towards `#target`. */
  #offset;
  #target;
  #slewingSince;
  /** @type {Sample[]} */
  #samples = [];

  /**
   * A clock that reads `time` now.
   * @param {number} now
   * @param {number} time
   */
  constructor(now, time) {
    this.#offset = this.#target = time - now;
    this.#slewingSince = now;
  }

  /** Whether enough pongs agree for pings to become rare. */
  get isSettled() {
    return this.#samples.length >= SETTLED_SAMPLES;
  }

  /** The latest round trip, without the time that the pong was held. */
  get roundTrip() {
    return this.#samples.at(-1)?.roundTrip;
  }

  /** @param {number} now */
  time(now) {
    return Math.max(this.#scaled(now) + this.#offsetAt(now), 0);
  }

  /**
   * Changes the clock's speed, a fraction of real time, without a jump in its reading.
   * @param {number} now
   * @param {number} speed
   */
  setSpeed(now, speed) {
    this.#shift += now * (this.#speed - speed);
    this.#speed = speed;
  }

  /**
   * Takes a pong. `sent` is our time of the ping, `arrived` the room's time when it got the ping, and `held`
   * how long the server delayed the pong.
   * @param {number} now
   * @param {number} sent
   * @param {number} arrived
   * @param {number} held
   */
  handlePong(now, sent, arrived, held) {
    const sample = { least: arrived - this.#scaled(now - held), roundTrip: Math.max(now - sent - held, 0) };
    const isFirst = !this.#samples.length;
    // If no offset fits both an older sample and this one, a clock has drifted or slept.
    const agreeing = this.#samples.filter(
      ({ least, roundTrip }) =>
        least <= sample.least + sample.roundTrip + TOLERANCE_MS &&
        sample.least <= least + roundTrip + TOLERANCE_MS,
    );
    this.#samples = [...agreeing, sample].slice(-SAMPLES);

    const current = this.#offsetAt(now);
    const { least, roundTrip } = this.#samples.reduce((best, next) =>
      next.roundTrip <= best.roundTrip ? next : best,
    );
    const likely = least + Math.min(roundTrip / 2, MAX_WAY_BACK_MS) * this.#speed;
    // A pong that was stalled only bounds the offset, so stay put within those bounds.
    this.#target = roundTrip > 2 * MAX_WAY_BACK_MS ? clamp(current, likely, least + roundTrip) : likely;
    this.#offset = isFirst || Math.abs(this.#target - current) > JUMP_MS ? this.#target : current;
    this.#slewingSince = this.#scaled(now);
  }

  /** @param {number} now */
  #scaled(now) {
    return now * this.#speed + this.#shift;
  }

  /** @param {number} now */
  #offsetAt(now) {
    const reach = SLEW * (this.#scaled(now) - this.#slewingSince);
    return this.#offset + clamp(this.#target - this.#offset, -reach, reach);
  }
}
