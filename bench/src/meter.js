// What a process costs, read from the kernel, so that every server is measured in the same way.

import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

/** IPv4, and TCP with timestamps. */
export const HEADER_BYTES = 52;

const TICKS_PER_SECOND = 100;

/**
 * Running totals for each thread or socket. Those that end between two readings count for nothing.
 * @typedef {{ at: number, totals: Map<string, number[]> }} Reading
 */

/** The seconds that each thread of these processes has run, in the kernel or not. */
export function readCpu(/** @type {number[]} */ pids) {
  const totals = new Map();
  for (const pid of pids) {
    for (const thread of readdirSync(`/proc/${pid}/task`)) {
      try {
        totals.set(thread, [parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8")) / 1e9]);
      } catch {
        // It has just ended.
      }
    }
  }
  return { at: performance.now(), totals };
}

/** The seconds that each of these cores has been busy, or taken by a hypervisor. */
export function readCores(/** @type {number[]} */ cores) {
  const lines = readFileSync("/proc/stat", "utf8").split("\n");
  const totals = new Map();
  for (const [name, ...ticks] of lines.map((line) => line.split(" "))) {
    if (!cores.some((core) => name === `cpu${core}`)) continue;
    const [user, nice, system, , , irq, softIrq, steal] = ticks.map(Number);
    totals.set(name, [(user + nice + system + irq + softIrq + steal) / TICKS_PER_SECOND]);
  }
  return { at: performance.now(), totals };
}

/** Data packets and their bytes, out and then in, for each socket accepted on these ports. */
export function readSockets(/** @type {string[]} */ ports) {
  const filter = ports.map((port) => `sport = :${port}`).join(" or ");
  const text = execFileSync("ss", ["-tinHO", "state", "established", filter], {
    encoding: "utf8",
    maxBuffer: 1 << 28,
  });
  const totals = new Map();
  for (const line of text.split("\n").filter(Boolean)) {
    const total = (/** @type {string} */ key) => Number(new RegExp(`\\b${key}:(\\d+)`).exec(line)?.[1] ?? 0);
    const ends = line.trim().split(/\s+/, 4).slice(2).join();
    totals.set(ends, ["data_segs_out", "bytes_sent", "data_segs_in", "bytes_received"].map(total));
  }
  return { at: performance.now(), totals };
}

/**
 * The TCP segments that were not the first of their write, in this network namespace. A write stays whole
 * until it reaches the device, so IP counts it once, and TCP once for each segment.
 */
export function readExtraSegments() {
  const lines = readFileSync("/proc/net/snmp", "utf8").split("\n");
  /** @type {(protocol: string, counter: string) => number} */
  const read = (protocol, counter) => {
    const [names, values] = lines.filter((line) => line.startsWith(protocol)).map((line) => line.split(" "));
    return Number(values[names.indexOf(counter)]);
  };
  const extra = read("Tcp:", "OutSegs") + read("Tcp:", "RetransSegs") - read("Ip:", "OutRequests");
  return { at: performance.now(), totals: new Map([["all", [extra]]]) };
}

/**
 * The growth of each total in a second, over all threads or sockets.
 * @type {(before: Reading, after: Reading) => number[]}
 */
export function rates(before, after) {
  /** @type {number[]} */
  const sums = [];
  for (const [key, totals] of after.totals) {
    const earlier = before.totals.get(key);
    totals.forEach((total, index) => (sums[index] = (sums[index] ?? 0) + total - (earlier?.[index] ?? 0)));
  }
  return sums.map((sum) => (sum * 1000) / (after.at - before.at));
}

export const residentMiB = (/** @type {number} */ pid) =>
  Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;
