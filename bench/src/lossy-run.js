// One run of bench/loss.js, inside the network of bad-network.py. It prints a `LossyResult`.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { rates, readCpu, residentMiB } from "./meter.js";
import { PEERS, startPlayers, startServer } from "./peers.js";
import { BENCH } from "./setup.js";

/** @import { Load } from "./peers.js" */
/** @import { Setup } from "./setup.js" */

/**
 * @typedef {"load" | "chromium" | "firefox" | "colyseus"} Client
 * @typedef {Load & { client: Client, mode: "auto" | "always" | "off", seconds: number }} LossyRun
 * @typedef {Record<"packets" | "bytes" | "cpuMicros", number>} Cost For each player: in a second, or in all for joining.
 * @typedef {Cost & { joining: Cost, onWebTransport?: number } & Record<"count" | "p50" | "p99" | "memoryMiB", number>} LossyResult
 */

/** Play begins soon after everyone is seated, and its first second is not timed. */
const MARGIN_SECONDS = 1;

/** @type {[Setup, LossyRun]} */
const [setup, run] = JSON.parse(process.argv[2]);
const { client, mode, rooms, players, seconds } = run;
const [peer] = PEERS.filter(({ id }) => id === (client === "colyseus" ? "colyseus" : "native"));
const isInPages = client === "chromium" || client === "firefox";

const settings = [`THINWIRE_WEBTRANSPORT=${mode}`, "THINWIRE_GUESTS=native", "APP_LISTEN_ADDRESS=0.0.0.0"];
// Thinwire's --listen would beat the variable.
const flags = peer.isOurs ? ["--listen-address", "0.0.0.0"] : [];
const server = await startServer(setup, ["env", ...settings, ...peer.server(setup), ...flags], run.tls);
const url = server.url.replace("127.0.0.1", String(process.env.BAD_NETWORK));

/** Every packet of either direction is handed to the link's device once, before it can be lost. */
function read() {
  const line = /^ *bad:(.*)/m.exec(readFileSync("/proc/net/dev", "utf8"))?.[1] ?? "";
  const [bytes, packets] = line.trim().split(/\s+/).slice(8).map(Number);
  return {
    link: { at: performance.now(), totals: new Map([["bad", [packets, bytes]]]) },
    cpu: readCpu([server.child.pid]),
  };
}

/** @type {(before: ReturnType<typeof read>, after: ReturnType<typeof read>, seconds?: number) => Cost} */
function cost(before, after, seconds = 1) {
  const totals = [...rates(before.link, after.link), rates(before.cpu, after.cpu)[0] * 1e6];
  const [packets, bytes, cpuMicros] = totals.map((rate) => (rate * seconds) / (rooms * players));
  return { packets, bytes, cpuMicros };
}

const started = read();
const playSeconds = seconds + 2 * MARGIN_SECONDS;
const load = startPlayers(
  setup,
  isInPages
    ? [process.execPath, join(BENCH, "players/pages.js"), client, url, rooms, players, playSeconds]
    : peer.players(setup, [url], run, playSeconds),
);
await load.said("stderr", /Everyone is seated/);
const seated = read();
await sleep(1500 * MARGIN_SECONDS);
const before = read();
await sleep(1000 * seconds);
const [after, memoryMiB] = [read(), residentMiB(server.child.pid)];
await load.ended;
if (!load.stdout) throw load.failure("printed no report");
const { lost, wrong, delayMs, onWebTransport } = JSON.parse(load.stdout);
// Colyseus sends state, so of two batches that a stall brings together it passes on only the newer.
if (wrong || (lost && peer.isOurs)) throw load.failure(`lost ${lost} messages, and got ${wrong} wrong`);

/** @type {LossyResult} */
const result = {
  ...(delayMs.input ?? delayMs.movement),
  ...cost(before, after),
  joining: cost(started, seated, (seated.link.at - started.link.at) / 1000),
  onWebTransport,
  memoryMiB,
};
process.stdout.write(`${JSON.stringify(result)}\n`, () => process.exit());
