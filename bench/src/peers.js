// The servers that are compared: how to start each, and how to load it.

import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { UNTIMED_MS } from "../players/ledger.js";
import { Child, LOAD_CORES, SCRATCH, SERVER_CORES } from "./processes.js";
import { BENCH } from "./setup.js";

/** @import { Setup } from "./setup.js" */

/**
 * @typedef {"crowd" | "spread" | "inputs"} Work
 * @typedef {{ work: Work, rooms: number, players: number, tls?: boolean, isHeavy?: boolean }} Load A heavy load is near a core's limit.
 * @typedef {{ child: Child, url: string }} Server
 * @typedef {(string | number)[]} Command
 *
 * @typedef {object} Peer
 * @property {string} id
 * @property {string} name
 * @property {boolean} [isOurs] The others compile as they run, and so are warmed up first.
 * @property {boolean} [isVariant] Another peer with other settings. By default only `movement` lists it.
 * @property {number[]} [sizes] The only sizes of room in which it is measured by default.
 * @property {boolean} [isInStep] A room's players all send at once.
 * @property {Peer} [withTls] What takes its place, if it has no TLS.
 * @property {boolean} [lacksInputs]
 * @property {"on" | "off"} compression Whether it accepts `permessage-deflate`.
 * @property {(setup: Setup) => Command} server
 * @property {(setup: Setup, urls: string[], load: Load, seconds: number) => Command} players
 */

/** The owner of each Noita room, who must be privileged to seat over 30. */
export const HOST = "Host";

/** How many of a room's moving players check and time what they receive. */
const PROBES = 4;
const PROBES_IF_HEAVY = 1;

/** @type {(env?: string[]) => Peer["server"]} */
const thinwire =
  (env = []) =>
  (setup) => [
    // The search for the most players has to load the server to the full.
    ...["env", "THINWIRE_MAX_CPU_PERCENT=0", ...env],
    ...[setup.thinwire, "--listen", "127.0.0.1:0", "--privileged", HOST],
    ...["--data", mkdtempSync(join(SCRATCH, "data-")), "--games", join(BENCH, "games")],
  ];

/** @type {(kind: string[]) => Peer["players"]} */
const thinwireLoad =
  (kind) =>
  (setup, urls, { work, rooms, players, tls, isHeavy }, seconds) => [
    ...[setup.thinwire, "load"],
    ...(work === "inputs"
      ? ["rollback", "--skip-rules"]
      : [...kind, "--layout", work, "--trace", setup.trace, "--probes", isHeavy ? PROBES_IF_HEAVY : PROBES]),
    ...["--rooms", rooms, "--players", players, "--seconds", seconds, "--host", HOST, "--json"],
    ...["--warm-up", UNTIMED_MS / 1000],
    ...urls.flatMap((url) => ["--server", url]),
    ...(tls ? ["--trust", setup.certificate] : []),
  ];

/** @type {(peer: string) => Peer["players"]} */
const scriptedLoad =
  (peer) =>
  (setup, [url], { work, rooms, players }, seconds) => [
    ...[process.execPath, join(BENCH, "players/main.js")],
    ...[peer, url, work, rooms, players, seconds, setup.trace],
  ];

const noitaApps = thinwireLoad(["noita", "--only-movement"]);

/** @type {Peer} */
const noita = {
  id: "noita",
  name: "Thinwire, Noita",
  compression: "on",
  isOurs: true,
  lacksInputs: true,
  server: thinwire(),
  players: noitaApps,
};

/** @type {Peer} */
const native = {
  id: "native",
  name: "Thinwire game",
  compression: "off",
  isOurs: true,
  isInStep: true,
  server: thinwire(),
  players: thinwireLoad(["relay"]),
};

/** @type {Peer} */
const baseline = {
  id: "baseline",
  name: "uWebSockets",
  compression: "off",
  server: (setup) => [setup.bun, join(BENCH, "peers/baseline.js")],
  players: (setup, urls, load, seconds) =>
    (load.work === "inputs" ? scriptedLoad("baseline") : noitaApps)(setup, urls, load, seconds),
};

/** @type {Peer} */
const colyseusOnNode = {
  id: "colyseus-node",
  name: "Colyseus, Node",
  compression: "off",
  isVariant: true,
  sizes: [90],
  server: () => [process.execPath, join(BENCH, "peers/colyseus.js")],
  players: scriptedLoad("colyseus"),
};

/** @type {Peer} */
const colyseus = {
  id: "colyseus",
  name: "Colyseus, Bun",
  compression: "off",
  withTls: colyseusOnNode,
  server: (setup) => [setup.bun, join(BENCH, "peers/colyseus.js")],
  players: scriptedLoad("colyseus"),
};

/** @type {(peer: Peer, id: string, changes: Partial<Peer>) => Peer} */
const variant = (peer, id, changes) => ({
  ...peer,
  id,
  isVariant: true,
  sizes: [90],
  lacksInputs: true,
  ...changes,
});

/** @type {(peer: Peer) => Peer} */
const deflating = (peer) =>
  variant(peer, `${peer.id}-deflate`, {
    compression: "on",
    server: (setup) => [...peer.server(setup), "--deflate"],
  });

/** Compression trades CPU for bytes, so neither setting is a server's best in every column. */
export const PEERS = [
  noita,
  variant(noita, "noita-plain", {
    compression: "off",
    server: thinwire(["THINWIRE_NOITA_COMPRESSION=false"]),
  }),
  native,
  variant(native, "native-batch-3", {
    name: "Thinwire game, batch of 3",
    sizes: [4, 90],
    players: thinwireLoad(["relay", "--game", "default-batch"]),
  }),
  baseline,
  deflating(baseline),
  colyseus,
  variant(colyseus, "colyseus-slow", {
    name: "Colyseus, Bun, 4 patches a second",
    server: (setup) => [...colyseus.server(setup), "--slow-patches"],
  }),
  colyseusOnNode,
];

/** @type {(setup: Setup, command: Command, tls?: boolean) => Promise<Server>} */
export async function startServer(setup, command, tls) {
  const child = new Child(command, SERVER_CORES, {
    JWT_SECRET: setup.secret,
    NODE_ENV: "production",
    DO_NOT_TRACK: "1",
    ...(tls && { TLS_CERT_FILE: setup.certificate, TLS_KEY_FILE: setup.key }),
  });
  return { child, url: await child.said("stdout", /^\w+:\/\/127\.0\.0\.1:\d+(?=\n)/m) };
}

/** @type {(setup: Setup, command: Command) => Child} */
export const startPlayers = (setup, command) =>
  new Child(command, LOAD_CORES, { JWT_SECRET: setup.secret, NODE_EXTRA_CA_CERTS: setup.certificate });
