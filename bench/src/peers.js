// The servers that are compared: how to start each, and how to load it.

import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { Child, LOAD_CORES, SCRATCH, SERVER_CORES } from "./processes.js";
import { BENCH } from "./setup.js";

/** @import { Setup } from "./setup.js" */

/**
 * @typedef {"crowd" | "spread" | "inputs"} Work
 * @typedef {{ work: Work, rooms: number, players: number, tls?: boolean }} Load
 * @typedef {{ child: Child, url: string }} Server
 * @typedef {(string | number)[]} Command
 *
 * @typedef {object} Peer
 * @property {string} id
 * @property {string} name
 * @property {boolean} [isOurs] The others compile as they run, and so are warmed up first.
 * @property {boolean} [lacksInputs]
 * @property {(setup: Setup) => Command} server
 * @property {(setup: Setup, urls: string[], load: Load, seconds: number) => Command} players
 */

/** The owner of each Noita room, who must be privileged to seat over 30. */
export const HOST = "Host";

/** @type {Peer["server"]} */
const thinwire = (setup) => [
  // The search for the most players has to load the server to the full.
  ...["env", "THINWIRE_MAX_CPU_PERCENT=0"],
  ...[setup.thinwire, "--listen", "127.0.0.1:0", "--privileged", HOST],
  ...["--data", mkdtempSync(join(SCRATCH, "data-"))],
];

/** @type {(kind: string[]) => Peer["players"]} */
const thinwireLoad =
  (kind) =>
  (setup, urls, { work, rooms, players, tls }, seconds) => [
    ...[setup.thinwire, "load"],
    ...(work === "inputs" ? ["rollback"] : [...kind, "--layout", work, "--trace", setup.trace]),
    ...["--rooms", rooms, "--players", players, "--seconds", seconds, "--host", HOST, "--json"],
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

/** @type {Peer[]} */
export const PEERS = [
  {
    id: "noita",
    name: "Thinwire, Noita",
    isOurs: true,
    lacksInputs: true,
    server: thinwire,
    players: noitaApps,
  },
  {
    id: "native",
    name: "Thinwire, native",
    isOurs: true,
    server: thinwire,
    players: thinwireLoad(["relay"]),
  },
  {
    id: "baseline",
    name: "uWebSockets",
    server: (setup) => [setup.bun, join(BENCH, "peers/baseline.js")],
    players: (setup, urls, load, seconds) =>
      (load.work === "inputs" ? scriptedLoad("baseline") : noitaApps)(setup, urls, load, seconds),
  },
  {
    id: "colyseus",
    name: "Colyseus",
    server: () => [process.execPath, join(BENCH, "peers/colyseus.js")],
    players: scriptedLoad("colyseus"),
  },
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
