// Runs `thinwire dev` beside Vite.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";

/**
 * Serves a game's folder on a free loopback port, and resolves when it listens.
 * @param {string} folder
 * @param {(message: string) => void} onFailure Told if it ends by itself later.
 */
export async function startServer(folder, onFailure) {
  const bundle = join(folder, "game.js");
  const program = process.env.THINWIRE_BIN || "thinwire";
  const child = spawn(program, ["dev", folder, "--listen", "127.0.0.1:0"], {
    stdio: ["ignore", "pipe", "pipe"],
  });
  // `thinwire dev` exits when this pipe closes, so it does not outlive a Vite that is killed.
  createInterface({ input: child.stderr }).on("line", (line) => {
    // Hide the bundle's path, which means nothing to the game's author.
    console.error(line.replace(`${bundle}:1:`, "the rules:").replace(bundle, "the rules"));
  });
  /** @type {string} */
  const url = await new Promise((resolve, reject) => {
    createInterface({ input: child.stdout }).once("line", resolve);
    child.once("close", () => reject(new Error(`\`${program} dev\` did not start. Its error is above`)));
    child.once("error", (/** @type {NodeJS.ErrnoException} */ { code }) => {
      const problem = code === "ENOENT" ? "it was not found" : code;
      const advice = "Put the Thinwire server's binary on the PATH, or set THINWIRE_BIN to its path";
      reject(new Error(`cannot run \`${program}\`: ${problem}. ${advice}`));
    });
  });
  const kill = () => child.kill();
  process.once("exit", kill);
  const closed = once(child, "close").then(() => {
    process.off("exit", kill);
    if (!child.killed) onFailure("`thinwire dev` has stopped. Restart Vite to play on");
  });
  return { url, stop: () => (kill(), closed) };
}
