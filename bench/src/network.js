// A loopback with Ethernet's MTU. The usual one carries 64 KiB in a packet, which flatters large writes.

import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";

export const ETHERNET_MTU = 1500;

/** Runs the command that follows in a network namespace of its own. That needs no privileges. */
const UNSHARE_ARGS = [
  ...["--net", "--map-root-user"],
  ...["sh", "-c", `ip link set lo up mtu ${ETHERNET_MTU} && exec "$@"`, "sh"],
];

/** @returns {number} */
export const loopbackMtu = () =>
  JSON.parse(execFileSync("ip", ["-json", "link", "show", "lo"], { encoding: "utf8" }))[0].mtu;

/**
 * Runs this program again with more `flags`, on such a loopback. It returns the exit code, or nothing if the
 * system allows no namespace.
 * @param {string[]} flags
 * @returns {Promise<number | undefined>}
 */
export async function rerunAtEthernetMtu(flags) {
  if (spawnSync("unshare", [...UNSHARE_ARGS, "true"]).status !== 0) return undefined;
  const child = spawn("unshare", [...UNSHARE_ARGS, ...process.argv, ...flags], { stdio: "inherit" });
  process.on("exit", () => child.kill());
  const [code] = await once(child, "exit");
  return code ?? 1;
}
