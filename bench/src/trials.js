// One server under one load, measured while it plays.

import { setTimeout as sleep } from "node:timers/promises";
import {
  HEADER_BYTES,
  rates,
  readCores,
  readCpu,
  readExtraSegments,
  readSockets,
  residentMiB,
} from "./meter.js";
import { startPlayers, startServer } from "./peers.js";
import { CORES } from "./processes.js";

/** @import { Load, Peer, Server } from "./peers.js" */
/** @import { Child } from "./processes.js" */
/** @import { Setup } from "./setup.js" */

/**
 * CPU time, packets and bytes are per player and second. Shares are of one core.
 * @typedef {Record<"cpuMicros" | "serverShare" | "loadShare" | "otherShare" | "memoryMiB", number>} Usage
 * @typedef {Record<"writes" | "packetsDown" | "packetsUp" | "wireBytesDown" | "wireBytesUp", number>} Traffic
 * @typedef {{ p50: number, p99: number, farP99?: number, lagP99: number, lost: number, wrong: number, problems: string[] }} Delivery
 * @typedef {{ peer: string } & Load & Usage & Traffic & Delivery & { limit?: Usage & Traffic }} Result
 */

/** Players begin 0.3 s after they are seated, and all have sent something half a second later. */
const LEAD_SECONDS = 0.8;

/** Play goes on for this long after the last reading. */
const TAIL_SECONDS = 0.6;

/** How long a peer plays before it is first measured, so that its compiler has done its work. */
const WARM_UP_SECONDS = 4;

export class Trials {
  /** What went wrong in runs that should have gone right. @type {string[]} */
  failures = [];
  /** @type {Map<string, Server>} */
  #warm = new Map();

  /**
   * @param {Setup} setup
   * @param {{ seconds: number, quick: boolean }} options
   */
  constructor(setup, { seconds, quick }) {
    this.setup = setup;
    this.seconds = seconds;
    this.quick = quick;
  }

  /**
   * Measures a load that the peer should carry.
   * @type {(peer: Peer, load: Load, servers?: Server[]) => Promise<Result>}
   */
  async run(peer, load, servers) {
    const result = await this.attempt(peer, load, servers);
    const { lost, wrong, problems } = result;
    if (lost || wrong)
      this.failures.push(`${describe(peer, load)}: ${lost} lost, ${wrong} wrong. ${problems[0] ?? ""}`);
    return result;
  }

  /**
   * Measures any load. Listing thousands of sockets would delay their players, so a heavy load has no traffic
   * figures.
   * @type {(peer: Peer, load: Load, servers?: Server[]) => Promise<Result>}
   */
  async attempt(peer, load, given) {
    const servers = given ?? [await this.#server(peer, load)];
    const urls = servers.map(({ url }) => url);
    const players = startPlayers(this.setup, peer.players(this.setup, urls, load, this.#playSeconds));
    try {
      const cost = await this.#meter(servers, players, load);
      await players.ended;
      if (!players.stdout) throw players.failure("printed no report");
      const { lost, wrong, problems, delayMs, generatorLagMs } = JSON.parse(players.stdout);
      const { p50 = NaN, p99 = NaN } = delayMs.movement ?? delayMs.input ?? {};
      const shares = `server ${percent(cost.serverShare)}, load ${percent(cost.loadShare)}, others ${percent(cost.otherShare)}`;
      console.error(
        `${describe(peer, load)}: ${shares}, p99 ${p99.toFixed(1)} ms, lag ${generatorLagMs.p99.toFixed(1)} ms`,
      );
      return {
        peer: peer.id,
        ...load,
        ...cost,
        p50,
        p99,
        farP99: delayMs.position?.p99,
        lagP99: generatorLagMs.p99,
        lost,
        wrong,
        problems,
      };
    } finally {
      await players.stop();
      if (!given && peer.isOurs) await servers[0].child.stop();
    }
  }

  /**
   * Measures the lower bound: a server that only makes as many reads and writes as `result` shows, of the
   * same mean sizes.
   * @type {(peer: Peer, result: Result) => Promise<Usage & Traffic>}
   */
  async limit(peer, result) {
    const { rooms, players, writes, packetsDown, packetsUp, wireBytesDown, wireBytesUp } = result;
    const readBytes = Math.round(wireBytesUp / packetsUp - HEADER_BYTES);
    const writeBytes = Math.round((wireBytesDown - HEADER_BYTES * packetsDown) / writes);
    const { setup } = this;
    const server = await startServer(setup, [
      setup.limit,
      "serve",
      rooms,
      players,
      readBytes,
      writeBytes,
      writes / packetsUp,
    ]);
    const { port } = new URL(server.url);
    const load = startPlayers(setup, [
      setup.limit,
      "play",
      port,
      rooms * players,
      peer.isInStep && result.work !== "inputs" ? players : 1,
      readBytes,
      packetsUp,
      this.#playSeconds + 60,
    ]);
    try {
      return await this.#meter([server], load, result, 0.2);
    } finally {
      await Promise.all([load.stop(), server.child.stop()]);
    }
  }

  /** Stops the servers that are kept warm. */
  async cool() {
    await Promise.all([...this.#warm.values()].map(({ child }) => child.stop()));
    this.#warm.clear();
  }

  get #playSeconds() {
    return LEAD_SECONDS - 0.3 + this.seconds + TAIL_SECONDS;
  }

  /** @type {(peer: Peer, load: Load) => Promise<Server>} */
  async #server(peer, { work, tls }) {
    const { setup } = this;
    const key = [peer.id, Boolean(tls), work === "inputs"].join();
    const kept = this.#warm.get(key);
    if (kept) return kept;
    const server = await startServer(setup, peer.server(setup), tls);
    if (peer.isOurs) return server;
    this.#warm.set(key, server);
    if (this.quick) return server;
    const load = {
      work,
      tls,
      ...(work === "inputs" ? { rooms: 12, players: 8 } : { rooms: 4, players: 30 }),
    };
    const players = startPlayers(setup, peer.players(setup, [server.url], load, WARM_UP_SECONDS));
    if (await players.ended) throw players.failure(`failed to warm ${peer.name} up: ${players.stdout}`);
    return server;
  }

  /** @type {(servers: Server[], load: Child, size: Load, lead?: number) => Promise<Usage & Traffic>} */
  async #meter(servers, load, { rooms, players, isHeavy }, leadSeconds = LEAD_SECONDS) {
    const pids = servers.map(({ child }) => child.pid);
    const read = () => {
      for (const { child } of servers) if (child.hasEnded) throw child.failure("stopped");
      if (load.hasEnded) throw load.failure(`ended before it was measured: ${load.stdout}`);
      const cpu = { server: readCpu(pids), load: readCpu([load.pid]), cores: readCores(CORES) };
      const sockets = isHeavy ? null : readSockets(servers.map(({ url }) => new URL(url).port));
      return { ...cpu, sockets, extraSegments: readExtraSegments() };
    };
    await load.said("stderr", /Everyone is seated/);
    const end = performance.now() + (leadSeconds + this.seconds) * 1000;
    await sleep(leadSeconds * 1000);
    const before = read();
    await sleep(Math.max(end - performance.now(), 0));
    const after = read();

    const count = rooms * players;
    if (after.sockets && after.sockets.totals.size < count) throw load.failure("left before it was measured");
    const traffic =
      before.sockets && after.sockets ? rates(before.sockets, after.sockets) : Array(4).fill(NaN);
    const [packetsDown, bytesDown, packetsUp, bytesUp] = traffic.map((rate) => rate / count);
    const [serverShare] = rates(before.server, after.server);
    const [loadShare] = rates(before.load, after.load);
    return {
      cpuMicros: (serverShare * 1e6) / count,
      serverShare,
      loadShare,
      otherShare: Math.max(rates(before.cores, after.cores)[0] - serverShare - loadShare, 0),
      memoryMiB: pids.reduce((sum, pid) => sum + residentMiB(pid), 0),
      // What players send fits a segment, so the extra ones all go down.
      writes: packetsDown - Math.max(rates(before.extraSegments, after.extraSegments)[0], 0) / count,
      packetsDown,
      packetsUp,
      wireBytesDown: bytesDown + HEADER_BYTES * packetsDown,
      wireBytesUp: bytesUp + HEADER_BYTES * packetsUp,
    };
  }
}

export const percent = (/** @type {number} */ share) => `${(share * 100).toFixed(share < 0.1 ? 1 : 0)}%`;

/** @type {(peer: Peer, load: Load) => string} */
const describe = (peer, { work, rooms, players, tls }) =>
  `${peer.id}, ${work}, ${rooms} x ${players}${tls ? ", TLS" : ""}`;
