// The cost of a player on each server: for movement, for inputs, and with TLS.

import { WORK_NAMES, compression, figure, peerName, table } from "./format.js";
import { caveat } from "./search.js";

/** @import { Plan, Section } from "../run.js" */
/** @import { Load, Work } from "./peers.js" */
/** @import { Result, Trials } from "./trials.js" */

const MOVEMENT_SIZES = [4, 30, 90];
const INPUT_SIZES = [4, 8, 16];

/** Small rooms are repeated up to about this many players, so that there is enough work to measure. */
const MOVING_PLAYERS = 120;
const PRESSING_PLAYERS = 48;

/** How far the write rate of peers/limit.c may be from that of the run which it imitates. */
const LIMIT_TOLERANCE = 0.1;

/** @type {(plan: Plan, work: Work, sizes: number[], tls?: boolean) => Load[]} */
function loads(plan, work, sizes, tls) {
  const total = work === "inputs" ? PRESSING_PLAYERS : MOVING_PLAYERS;
  const fits = (/** @type {number} */ players) =>
    work === "inputs" ? players <= 16 : work === "crowd" || players > 6;
  if (!plan.works.includes(work)) return [];
  return (plan.players ?? sizes).filter(fits).map((players) => ({
    work,
    players,
    tls,
    rooms: plan.rooms ?? Math.max(Math.round(total / players), 1),
  }));
}

/** @type {(trials: Trials, plan: Plan, loads: Load[]) => Promise<Result[]>} */
async function compare(trials, plan, loads) {
  const results = [];
  for (const load of loads) {
    for (const peer of new Set(plan.peers.map((peer) => (load.tls && peer.withTls) || peer))) {
      if (peer.lacksInputs && load.work === "inputs") continue;
      if (!load.tls && !plan.players && peer.sizes?.includes(load.players) === false) continue;
      const result = await trials.run(peer, load);
      if (peer.isOurs && !peer.isVariant && !load.tls) result.limit = await trials.limit(peer, result);
      results.push(result);
    }
  }
  return results;
}

/** @type {(result: Result) => string} */
function timesLimit({ limit, cpuMicros, writes }) {
  if (!limit) return "";
  const isMatched = Math.abs(limit.writes / writes - 1) <= LIMIT_TOLERANCE;
  return isMatched ? figure(cpuMicros / limit.cpuMicros, 2) : "disturbed";
}

/** @type {(results: Result[]) => string} */
function tables(results) {
  const titled = Object.entries(WORK_NAMES).flatMap(([work, title]) => {
    const rows = results.filter((result) => result.work === work);
    if (!rows.length) return [];
    const text = table(rows, {
      Players: (row) => String(row.players),
      Server: (row) => peerName(row.peer),
      Deflate: compression,
      "CPU µs": (row) => figure(row.cpuMicros),
      "Floor µs": (row) => figure(row.limit?.cpuMicros),
      "× floor": timesLimit,
      "Packets down": (row) => figure(row.packetsDown),
      "Packets up": (row) => figure(row.packetsUp),
      "Bytes down": (row) => figure(row.wireBytesDown, 0),
      "Bytes up": (row) => figure(row.wireBytesUp, 0),
      MiB: (row) => figure(row.memoryMiB, 0),
      "p50 ms": (row) => figure(row.p50),
      "p99 ms": (row) => figure(row.p99),
      "Far p99 ms": (row) => figure(row.farP99),
      "Lag ms": (row) => figure(row.lagP99),
      Caveat: caveat,
    });
    return [`**${title}**\n\n${text}`];
  });
  return titled.join("\n\n");
}

/** @type {(choose: (plan: Plan) => Load[]) => Section} */
const section = (choose) => async (trials, plan) => {
  const results = await compare(trials, plan, choose(plan));
  return { results, text: tables(results) };
};

export const movement = section((plan) => [
  ...loads(plan, "crowd", MOVEMENT_SIZES),
  ...loads(plan, "spread", MOVEMENT_SIZES),
]);

export const inputs = section((plan) => loads(plan, "inputs", INPUT_SIZES));

export const tls = section((plan) => [
  ...loads(plan, "crowd", [90], true),
  ...loads(plan, "inputs", [8], true),
]);
