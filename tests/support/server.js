// Runs the real binary: the one in THINWIRE_BIN, or else the debug build.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const BINARY =
  process.env.THINWIRE_BIN ?? resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", "debug/thinwire");

const children = new Set();
const folders = [];
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  for (const path of folders) rmSync(path, { recursive: true, force: true, maxRetries: 5 });
});

/** An empty folder that lasts until the test file ends. */
export function folder() {
  folders.push(mkdtempSync(join(tmpdir(), "thinwire-")));
  return folders.at(-1);
}

/** Waits until `probe` gives something truthy, and returns it. */
export async function until(probe, what = String(probe), seconds = 30) {
  for (const end = Date.now() + seconds * 1000; Date.now() < end; await sleep(10)) {
    const found = await probe();
    if (found) return found;
  }
  throw new Error(`gave up waiting for ${what}`);
}

/** Starts a program with none of the caller's settings, and collects what it prints. */
export function launch(args, { env = {}, cwd = folder(), input = "", program = BINARY } = {}) {
  const child = spawn(program, args, { cwd, env: { PATH: process.env.PATH, ...env } });
  children.add(child);
  const started = { child, pid: child.pid, stdout: "", stderr: "", ended: false };
  child.stdout.setEncoding("utf8").on("data", (text) => (started.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (started.stderr += text));
  child.stdin.on("error", () => {}).end(input);
  started.exited = once(child, "close").then(([code, signal]) => {
    children.delete(child);
    started.ended = true;
    return { code, signal };
  });
  started.kill = (signal = "SIGTERM") => (child.kill(signal), started.exited);
  return started;
}

/** Runs a command to its end: `{code, stdout, stderr}`. */
export async function run(args, options) {
  const started = launch(args, options);
  const { code } = await started.exited;
  return { code, stdout: started.stdout, stderr: started.stderr };
}

/**
 * Starts a server on a free loopback port, and kills it after the test `t` if one is given.
 * It is what `launch` returns, with `url`, `ws`, `port`, `data` and `restart(signal)`.
 * With `listen: null` or `data: null` that flag is left out.
 */
export async function serve(t, options = {}) {
  const { args = [], listen = "127.0.0.1:0", data = join(folder(), "data") } = options;
  const flags = [...(listen ? ["--listen", listen] : []), ...(data ? ["--data", data] : [])];
  const server = launch([...args, ...flags], options);
  t?.after(() => server.kill("SIGKILL"));
  await until(() => server.stdout.includes("\n") || server.ended, "the server to start");
  if (!server.stdout) throw new Error(`the server did not start:\n${server.stderr}`);
  const url = server.stdout.split("\n")[0];
  const port = Number(new URL(url).port);
  const restart = async (signal = "SIGTERM") => {
    await server.kill(signal);
    return serve(t, { ...options, data, listen: `127.0.0.1:${port}` });
  };
  return Object.assign(server, { url, ws: url.replace(/^http/, "ws"), port, data, restart });
}
