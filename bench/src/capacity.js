// The most players that one core holds: more rooms, until the delay is too long or something is lost.

import { WORK_NAMES, figure, peerName, table } from "./format.js";
import { percent } from "./trials.js";

/** @import { Section } from "../run.js" */
/** @import { Result } from "./trials.js" */

/** @typedef {{ held?: Result, failed?: Result }} Bounds */

const MOST_DELAY_MS = 100;
const MOST_TRIALS = 5;

/** A process that uses this share of its core has queues of its own, which show as delay. */
const BUSY = 0.85;

/** The search ends once the load that failed is within this factor of the one that held. */
const PRECISION = 1.15;

const holds = (/** @type {Result} */ result) => result.p99 < MOST_DELAY_MS && !result.lost && !result.wrong;

/**
 * How many rooms to try next, if any. Each trial takes seconds, so it aims at a full core rather than doubling.
 * @type {(bounds: Bounds) => number | undefined}
 */
export function nextRooms({ held, failed }) {
  const least = held?.rooms ?? 0;
  if (failed) {
    const isClose = failed.rooms <= Math.max(least + 1, least * PRECISION);
    return isClose ? undefined : Math.round((least + failed.rooms) / 2);
  }
  if (!held) return 3;
  // Busy processes do more in each wake-up, so a core holds more than its share so far suggests.
  const growth = 1.3 / Math.max(held.serverShare, held.loadShare);
  return Math.ceil(least * Math.min(growth, 8));
}

/**
 * Why the figure is only a lower bound, unless it was plainly the server that gave out.
 * @type {(bounds: Bounds) => string | undefined}
 */
export function doubt({ failed }) {
  if (!failed) return "no larger load was tried";
  if (failed.loadShare >= BUSY || failed.loadShare > failed.serverShare)
    return "the load generator was as busy or busier";
  if (failed.serverShare < BUSY) return "the server's core was not full";
}

/** @type {Section} */
export async function capacity(trials, plan) {
  const players = plan.players?.[0] ?? 90;
  const results = [];
  for (const work of plan.works.filter((work) => work !== "inputs")) {
    for (const peer of plan.peers) {
      /** @type {Bounds} */
      const bounds = {};
      let rooms = plan.rooms ?? nextRooms(bounds);
      for (let left = trials.quick ? 1 : MOST_TRIALS; left && rooms; left--, rooms = nextRooms(bounds)) {
        const result = await trials.attempt(peer, { work, rooms, players }, { isHeavy: true });
        bounds[holds(result) ? "held" : "failed"] = result;
        // A kept server would still be working through its backlog.
        if (result.lost || result.wrong) await trials.cool();
      }
      results.push({
        peer: peer.id,
        work,
        players: (bounds.held?.rooms ?? 0) * players,
        doubt: doubt(bounds),
        ...bounds,
      });
    }
  }
  /** @type {(result: Result) => string} */
  const failure = ({ rooms, p99, lost, wrong, serverShare, loadShare }) =>
    `${figure(rooms * players, 0)}: ${lost || wrong ? "messages lost" : `p99 ${figure(p99, 0)} ms`}, ` +
    `server ${percent(serverShare)}, generator ${percent(loadShare)}`;
  const text = table(results, {
    Layout: (row) => WORK_NAMES[row.work],
    Server: (row) => peerName(row.peer),
    Players: (row) => `${row.doubt ? "at least " : ""}${figure(row.players, 0)}`,
    "p99 ms": (row) => figure(row.held?.p99),
    "Server's core": (row) => (row.held ? percent(row.held.serverShare) : ""),
    "Generator's core": (row) => (row.held ? percent(row.held.loadShare) : ""),
    MiB: (row) => figure(row.held?.memoryMiB, 0),
    "Failed at": (row) => (row.failed ? failure(row.failed) : ""),
    'Why "at least"': (row) => row.doubt ?? "",
  });
  return { results, text };
}
