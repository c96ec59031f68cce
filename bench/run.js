#!/usr/bin/env node
// Measures Thinwire beside its peers, and writes docs/server/performance.md, which explains the method.

import { loadavg } from "node:os";
import { parseArgs } from "node:util";
import { capacity } from "./src/capacity.js";
import { inputs, movement, tls } from "./src/costs.js";
import { WORK_NAMES } from "./src/format.js";
import { idle } from "./src/idle.js";
import { ETHERNET_MTU, loopbackMtu, rerunAtEthernetMtu } from "./src/network.js";
import { writeChart, writeSection } from "./src/page.js";
import { PEERS } from "./src/peers.js";
import { CORES } from "./src/processes.js";
import { cluster, scaling } from "./src/scaling.js";
import { install, setUp } from "./src/setup.js";
import { Trials } from "./src/trials.js";

/** @import { Peer, Work } from "./src/peers.js" */

/**
 * @typedef {{ peers: Peer[], works: Work[], players?: number[], rooms?: number }} Plan
 * @typedef {(trials: Trials, plan: Plan) => Promise<{ results: any[], text: string }>} Section
 */

/** @type {Record<string, Section>} */
const SECTIONS = { movement, inputs, tls, capacity, scaling, cluster, idle };
const WORKS = /** @type {Work[]} */ (Object.keys(WORK_NAMES));
const PEER_IDS = PEERS.map((peer) => peer.id);

/** Every section, every server and every kind of work, each at least once. @type {Record<string, Partial<Plan>>} */
const QUICK = {
  movement: { works: ["spread"], peers: PEERS.filter((peer) => peer.id !== "native") },
  tls: { works: ["crowd"], peers: PEERS.filter((peer) => peer.id !== "noita") },
  capacity: { works: ["crowd"], peers: [PEERS[0]] },
  scaling: { peers: [PEERS[0]] },
  cluster: { peers: PEERS.filter((peer) => peer.id === "native") },
};

const USAGE = `usage: node bench/run.js [flags]

  --only LIST      sections: ${Object.keys(SECTIONS)}
  --binary FILE    the thinwire to measure, in place of building the release
  --trace FILE     recorded movement, in place of the built-in
  --game NAME      what the trace is of, for the page
  --seconds S      how long each run is measured [default: 3]

With any of these, the page is left as it is:
  --peers LIST     servers: ${PEER_IDS}
  --work LIST      ${WORKS}
  --players LIST   sizes of room, from 2 to 120
  --rooms N        rooms in each run, or in the first of capacity and scaling
  --json           print JSON in place of tables
  --quick          a short check that everything runs; its figures mean nothing`;

/** @type {<T extends string>(flag: string, list: string | undefined, known: T[]) => T[]} */
function choose(flag, list, known) {
  const chosen = list?.split(",") ?? known;
  const unknown = chosen.find((name) => !known.some((other) => other === name));
  if (unknown !== undefined) throw new Error(`--${flag} takes some of ${known}, not "${unknown}"`);
  return known.filter((name) => chosen.includes(name));
}

/** @type {(flag: string, text: string, least: number, most: number) => number} */
function whole(flag, text, least, most) {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new Error(`--${flag} takes a whole number from ${least} to ${most}, not "${text}"`);
}

function readFlags() {
  const [text, flag] = /** @type {const} */ ([{ type: "string" }, { type: "boolean", default: false }]);
  const writing = { only: text, binary: text, trace: text, game: text, seconds: text };
  const options = {
    ...writing,
    peers: text,
    work: text,
    players: text,
    rooms: text,
    json: flag,
    quick: flag,
  };
  const { values } = parseArgs({ options: { ...options, help: flag } });
  const { peers, work, players, rooms, json, quick } = values;
  const writes = !(peers || work || players || rooms || json || quick);
  if (writes && values.trace && !values.game) throw new Error("--trace needs --game, which the page names");
  const ids = choose("peers", peers, PEER_IDS);
  /** @type {Plan} */
  const plan = {
    peers: PEERS.filter((peer) => ids.includes(peer.id)),
    works: choose("work", work, WORKS),
    players: (players ?? (quick ? "8" : undefined))?.split(",").map((size) => whole("players", size, 2, 120)),
    rooms: rooms ? whole("rooms", rooms, 1, 200) : quick ? 1 : undefined,
  };
  const seconds = whole("seconds", values.seconds ?? (quick ? "1" : "3"), 1, 3600);
  return { ...values, writes, plan, seconds, sections: choose("only", values.only, Object.keys(SECTIONS)) };
}

async function main() {
  const flags = readFlags();
  if (flags.help) return console.log(USAGE);
  const binary = install(flags);
  if (loopbackMtu() !== ETHERNET_MTU) {
    process.exitCode = await rerunAtEthernetMtu(["--binary", binary]);
    if (process.exitCode !== undefined) return;
    console.error("`unshare --net --map-root-user` fails here, so large writes count as too few packets.");
  }
  if (CORES.length < 2) console.error("There is one core, so the servers share it with their load.");
  if (loadavg()[0] > CORES.length / 2) console.error("The machine is busy, so the figures will be noisy.");
  const setup = setUp(binary, flags);
  const trials = new Trials(setup, flags);
  const { machine, versions } = setup;
  /** @type {Record<string, unknown>} */
  const report = {
    machine,
    versions,
    source: setup.movement,
    seconds: flags.seconds,
    failures: trials.failures,
  };

  for (const name of flags.sections) {
    const failures = trials.failures.length;
    const plan = { ...flags.plan, ...(flags.quick && !flags.peers && !flags.work && QUICK[name]) };
    if (name !== "movement" && !flags.peers) plan.peers = plan.peers.filter((peer) => !peer.isVariant);
    try {
      const { results, text } = await SECTIONS[name](trials, plan);
      report[name] = results;
      if (!flags.json && text) console.log(`\n## ${name}\n\n${text}\n`);
      else if (!results.length && text) console.error(`${name}: ${text}`);
      if (!flags.writes || trials.failures.length > failures) continue;
      const source = name === "inputs" || name === "idle" ? "" : ` Measured on ${setup.movement}.`;
      writeSection(name, results.length ? `${text}\n\n<sub>${machine}. ${versions}.${source}</sub>` : text);
      if (name === "movement") writeChart(results, setup.movement);
    } catch (error) {
      trials.failures.push(`${name}: ${error instanceof Error ? error.message : error}`);
    } finally {
      await trials.cool();
    }
  }
  if (flags.json) console.log(JSON.stringify(report));
  if (trials.failures.length) throw new Error(`some runs failed:\n${trials.failures.join("\n")}`);
}

try {
  await main();
} catch (error) {
  console.error(`error: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}
// A section that failed may have left children, which would keep this process alive.
process.stdout.write("", () => process.exit());
