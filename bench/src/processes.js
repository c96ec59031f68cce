// Child processes, each pinned to its cores and gone when the benchmark ends.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const PATIENCE_MS = 120_000;
const KEPT_CHARACTERS = 1 << 16;

const allowed = /Cpus_allowed_list:\s+(\S+)/.exec(readFileSync("/proc/self/status", "utf8"))?.[1] ?? "0";
export const CORES = allowed.split(",").flatMap((range) => {
  const [first, last = first] = range.split("-").map(Number);
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
});
export const SERVER_CORES = CORES.slice(-1);
export const LOAD_CORES = CORES.length > 1 ? CORES.slice(0, -1) : CORES;

/** Every child's working folder, so that none reads a thinwire.toml. */
export const SCRATCH = mkdtempSync(join(tmpdir(), "thinwire-bench-"));

/** @type {Set<Child>} */
const running = new Set();
process.on("exit", () => {
  for (const child of running) child.stop();
  rmSync(SCRATCH, { recursive: true, force: true, maxRetries: 5 });
});
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(130));

export class Child {
  stdout = "";
  stderr = "";
  hasEnded = false;
  #process;

  /**
   * It gets none of the caller's environment but PATH.
   * @param {(string | number)[]} command
   * @param {number[]} cores
   * @param {Record<string, string>} [env]
   */
  constructor(command, cores, env) {
    this.name = basename(String(command[0]));
    const options = { cwd: SCRATCH, env: { PATH: process.env.PATH, ...env } };
    this.#process = spawn("taskset", ["-c", cores.join(), ...command.map(String)], options);
    this.pid = Number(this.#process.pid);
    for (const name of /** @type {const} */ (["stdout", "stderr"])) {
      const keep = (/** @type {string} */ text) => (this[name] = (this[name] + text).slice(-KEPT_CHARACTERS));
      this.#process[name].setEncoding("utf8").on("data", keep);
    }
    running.add(this);
    this.ended = once(this.#process, "close").then(([code]) => {
      running.delete(this);
      this.hasEnded = true;
      return /** @type {number | null} */ (code);
    });
  }

  /**
   * Waits until it prints something that matches, and returns that.
   * @type {(stream: "stdout" | "stderr", pattern: RegExp) => Promise<string>}
   */
  async said(stream, pattern) {
    for (const end = performance.now() + PATIENCE_MS; ; await sleep(5)) {
      const found = pattern.exec(this[stream]);
      if (found) return found[0];
      if (this.hasEnded || performance.now() > end) throw this.failure(`never printed ${pattern}`);
    }
  }

  failure(/** @type {string} */ what) {
    return new Error(`${this.name} ${what}\n${this.stderr.trim().split("\n").slice(-10).join("\n")}`);
  }

  stop() {
    this.#process.kill("SIGKILL");
    return this.ended;
  }
}
