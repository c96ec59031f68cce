// The search for the most rooms that a core holds, and how far to trust a run.

/** @import { Result } from "./trials.js" */

/** @typedef {{ held?: Result, failed?: Result }} Bounds */

const MOST_DELAY_MS = 100;

/** A process that uses this share of its core has queues of its own, which show as delay. */
const BUSY = 0.85;

/** A server that uses this share of its core has none left. */
const FULL = 0.95;

/** A generator whose timers run this late, at the 99th percentile, is a large part of the delays. */
const MOST_LAG_MS = 20;

/** Other programs that use this share of a core may have caused the delay. */
const DISTURBING = 0.2;

/** The search ends once the load that failed is within this factor of the one that held. */
const PRECISION = 1.15;

export const holds = (/** @type {Result} */ result) =>
  result.p99 < MOST_DELAY_MS && !result.lost && !result.wrong;

/**
 * How many rooms to try next, if any. Each trial takes seconds, so it aims at a full core rather than
 * doubling.
 * @type {(bounds: Bounds) => number | undefined}
 */
export function nextRooms({ held, failed }) {
  const least = held?.rooms ?? 0;
  if (failed) {
    const isClose = failed.rooms <= Math.max(least + 1, least * PRECISION);
    return isClose ? undefined : Math.round((least + failed.rooms) / 2);
  }
  if (!held) return 8;
  // Busy processes do more in each wake-up, so a core holds more than its share so far suggests.
  const growth = 1.4 / Math.max(held.serverShare, held.loadShare);
  return Math.ceil(least * Math.min(growth, 16));
}

/**
 * Whether the server, and not the load generator, caused the failure. The generator's lag adds to the delay
 * twice, on sending and on receiving. But a saturated server writes in bursts, which make even a generator
 * with spare CPU lag.
 * @type {(failed: Result) => boolean}
 */
const isServersFault = ({ p99, lagP99, serverShare, loadShare }) =>
  p99 - 2 * lagP99 >= MOST_DELAY_MS || (serverShare >= FULL && loadShare < BUSY);

/**
 * Why the figure is only a lower bound, unless it was plainly the server that gave out.
 * @type {(bounds: Bounds) => string | undefined}
 */
export function doubt({ failed }) {
  if (!failed) return "no larger load was tried";
  if (!isServersFault(failed)) return "the load generator was busy or late";
  if (failed.otherShare > DISTURBING) return "other programs were running";
}

/**
 * What, other than the server, may have shaped a run's figures.
 * @type {(result: Result) => string}
 */
export function caveat({ loadShare, lagP99, otherShare }) {
  if (loadShare >= BUSY) return "generator saturated";
  if (lagP99 > MOST_LAG_MS) return "generator late";
  return otherShare > DISTURBING ? "machine busy" : "";
}
