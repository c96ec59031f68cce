// Installs, builds and generates what the runs need.

import { execFileSync, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { cpus, release } from "node:os";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { builtInMovement } from "./movement.js";
import { loopbackMtu } from "./network.js";
import { CORES, SCRATCH } from "./processes.js";

/** @typedef {ReturnType<typeof setUp>} Setup */

export const BENCH = fileURLToPath(new URL("..", import.meta.url));
export const ROOT = resolve(BENCH, "..");

/** @type {(program: string, args: string[], cwd?: string) => unknown} */
const loudly = (program, args, cwd) => execFileSync(program, args, { cwd, stdio: ["ignore", 2, 2] });

/** @type {(program: string, ...args: string[]) => string} */
const output = (program, ...args) => execFileSync(program, args, { encoding: "utf8", stdio: "pipe" }).trim();

export const isInstalled = (/** @type {string} */ program) => !spawnSync(program, ["--version"]).error;

/**
 * Does all that needs the network, and returns the path of the thinwire to measure.
 * @param {{ binary?: string, trace?: string }} options
 */
export function install({ binary, trace }) {
  const missing = ["ip", "ss", "taskset", "openssl", "cc", "npm", ...(binary ? [] : ["cargo"])].filter(
    (program) => !isInstalled(program),
  );
  if (missing.length) throw new Error(`the benchmarks need these programs: ${missing.join(", ")}`);
  for (const file of [binary, trace])
    if (file && !existsSync(file)) throw new Error(`there is no file ${file}`);
  installPackages();
  return binary ? resolve(binary) : buildRelease();
}

/**
 * @param {string} thinwire
 * @param {{ trace?: string, game?: string }} options
 */
export function setUp(thinwire, { trace, game }) {
  const [limit, key, certificate] = ["limit", "key.pem", "cert.pem"].map((name) => join(SCRATCH, name));
  loudly("cc", ["-O2", "-Wall", "-o", limit, join(BENCH, "peers/limit.c")]);
  const request = `req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=bench
    -addext subjectAltName=IP:127.0.0.1,IP:10.77.0.2 -addext basicConstraints=CA:FALSE`;
  output("openssl", ...request.split(/\s+/), "-keyout", key, "-out", certificate);

  const bun = join(
    BENCH,
    `node_modules/@oven/bun-linux-${process.arch === "arm64" ? "aarch64" : "x64"}/bin/bun`,
  );
  const colyseus = JSON.parse(readFileSync(join(BENCH, "package.json"), "utf8")).dependencies[
    "@colyseus/core"
  ];
  return {
    thinwire,
    bun,
    limit,
    key,
    certificate,
    secret: randomBytes(32).toString("hex"),
    trace: trace ? resolve(trace) : writeTrace(join(SCRATCH, "caves.ndjson")),
    movement: trace
      ? `recorded play of ${game ?? basename(trace)}, which is not Noita data`
      : "built-in movement",
    machine: `${cpus()[0].model}, ${CORES.length} cores, Linux ${parseFloat(release())}, MTU ${loopbackMtu()}`,
    versions: `${output(thinwire, "--version")}, Bun ${output(bun, "--version")}, Node ${process.versions.node}, Colyseus ${colyseus}`,
  };
}

function installPackages() {
  const [wanted, installed] = ["package-lock.json", "node_modules/.package-lock.json"].map(
    (file) => statSync(join(BENCH, file), { throwIfNoEntry: false })?.mtimeMs ?? 0,
  );
  if (installed < wanted) loudly("npm", ["ci", "--ignore-scripts", "--loglevel=error"], BENCH);
}

function buildRelease() {
  loudly("cargo", ["build", "--release", "--locked"], ROOT);
  return resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", "release/thinwire");
}

/** @param {string} file */
function writeTrace(file) {
  const lines = builtInMovement().map((frames) => `${JSON.stringify({ frames })}\n`);
  writeFileSync(file, lines.join(""));
  return file;
}
