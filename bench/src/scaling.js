// How Thinwire grows: with ten times the rooms, and over two nodes.

import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { compression, figure, peerName, table } from "./format.js";
import { startServer } from "./peers.js";
import { Child, LOAD_CORES, SCRATCH } from "./processes.js";
import { caveat } from "./search.js";
import { isInstalled } from "./setup.js";
import { percent } from "./trials.js";

/** @import { Section } from "../run.js" */
/** @import { Result } from "./trials.js" */

/** @type {Section} */
export async function scaling(trials, plan) {
  /** @type {(Result & { times?: number[] })[]} */
  const results = [];
  for (const peer of plan.peers.filter((peer) => peer.isOurs)) {
    const load = {
      work: /** @type {const} */ ("spread"),
      players: plan.players?.[0] ?? 90,
      rooms: plan.rooms ?? 3,
      isHeavy: true,
    };
    const few = await trials.run(peer, load);
    const many = await trials.run(peer, { ...load, rooms: 10 * load.rooms });
    results.push(few, {
      ...many,
      times: [many.serverShare / few.serverShare, many.memoryMiB / few.memoryMiB],
    });
  }
  const text = table(results, {
    Server: (row) => peerName(row.peer),
    Deflate: compression,
    Rooms: (row) => String(row.rooms),
    "Of a core": (row) => percent(row.serverShare),
    "× CPU": (row) => figure(row.times?.[0]),
    MiB: (row) => figure(row.memoryMiB),
    "× memory": (row) => figure(row.times?.[1]),
    "p99 ms": (row) => figure(row.p99),
    Caveat: caveat,
  });
  return { results, text };
}

/** @type {Section} */
export async function cluster(trials, plan) {
  // Debian puts it where an ordinary user's PATH does not look.
  const program = ["nats-server", "/usr/sbin/nats-server"].find(isInstalled);
  if (!program) return { results: [], text: "Skipped, because `nats-server` is not installed." };
  const { setup } = trials;
  const load = { work: /** @type {const} */ ("crowd"), players: plan.players?.[0] ?? 90, rooms: 1 };
  const results = [];
  for (const peer of plan.peers.filter((peer) => peer.isOurs)) {
    results.push({ ...(await trials.run(peer, load)), nodes: 1 });
    const store = mkdtempSync(join(SCRATCH, "nats-"));
    const nats = new Child([program, "-js", "-a", "127.0.0.1", "-p", "-1", "-sd", store], LOAD_CORES);
    const address = await nats.said("stderr", /(?<=client connections on )\S+(?=\n)/);
    const node = () => startServer(setup, [...peer.server(setup), "--nats", `nats://${address}`]);
    const nodes = [await node(), await node()];
    results.push({ ...(await trials.run(peer, load, nodes)), nodes: 2 });
    await Promise.all([nats, ...nodes.map(({ child }) => child)].map((child) => child.stop()));
  }
  const text = table(results, {
    Server: (row) => peerName(row.peer),
    Deflate: compression,
    Nodes: (row) => String(row.nodes),
    "p50 ms": (row) => figure(row.p50),
    "p99 ms": (row) => figure(row.p99),
    "CPU µs": (row) => figure(row.cpuMicros),
    "Packets down": (row) => figure(row.packetsDown),
    Caveat: caveat,
  });
  return { results, text };
}
