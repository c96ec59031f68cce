// The most players that one core holds: more rooms, until the delay is too long or something is lost.

import { WORK_NAMES, compression, figure, peerName, table } from "./format.js";
import { doubt, holds, nextRooms } from "./search.js";
import { percent } from "./trials.js";

/** @import { Section } from "../run.js" */
/** @import { Result } from "./trials.js" */
/** @import { Bounds } from "./search.js" */

const MOST_TRIALS = 5;

/** @type {Section} */
export async function capacity(trials, plan) {
  const players = plan.players?.[0] ?? 90;
  const results = [];
  /** What each peer held in the last layout, which is a good first guess. @type {Map<string, number | undefined>} */
  const guesses = new Map();
  for (const work of plan.works.filter((work) => work !== "inputs")) {
    for (const peer of plan.peers) {
      /** @type {Bounds} */
      const bounds = {};
      let rooms = plan.rooms ?? guesses.get(peer.id) ?? nextRooms(bounds);
      for (let left = trials.quick ? 1 : MOST_TRIALS; left && rooms; left--, rooms = nextRooms(bounds)) {
        const result = await trials.attempt(peer, { work, rooms, players, isHeavy: true });
        bounds[holds(result) ? "held" : "failed"] = result;
        // A kept server would still be working through its backlog.
        if (result.lost || result.wrong) await trials.cool();
      }
      guesses.set(peer.id, bounds.held?.rooms);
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
  const failure = ({ rooms, p99, lagP99, lost, wrong, serverShare, loadShare }) =>
    `${figure(rooms * players, 0)}: ${lost || wrong ? "messages lost" : `p99 ${figure(p99, 0)} ms`}, ` +
    `server ${percent(serverShare)}, generator ${percent(loadShare)} and ${figure(lagP99, 0)} ms late`;
  const text = table(results, {
    Layout: (row) => WORK_NAMES[row.work],
    Server: (row) => peerName(row.peer),
    Deflate: compression,
    Players: (row) => `${row.doubt ? "at least " : ""}${figure(row.players, 0)}`,
    "p99 ms": (row) => figure(row.held?.p99),
    "Lag ms": (row) => figure(row.held?.lagP99),
    "Server's core": (row) => (row.held ? percent(row.held.serverShare) : ""),
    "Generator's core": (row) => (row.held ? percent(row.held.loadShare) : ""),
    MiB: (row) => figure(row.held?.memoryMiB, 0),
    "Failed at": (row) => (row.failed ? failure(row.failed) : ""),
    'Why "at least"': (row) => row.doubt ?? "",
  });
  return { results, text };
}
