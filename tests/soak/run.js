// The soak as a command. docs/internals/testing.md describes it.

import { availableParallelism, loadavg } from "node:os";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { WEBTRANSPORT_PLAYERS, soak } from "./soak.js";
import { MIN_SECONDS_FOR_MEMORY, SLACK_MS, growth, offWebTransport, quarters, tooSlow } from "./verdict.js";

const [seconds, slackMs = SLACK_MS, ...extra] = process.argv.slice(2).map(Number);
if (!(Number.isInteger(seconds) && seconds >= 10 && slackMs >= 0) || extra.length) {
  console.error("usage: node tests/soak/run.js SECONDS [SLACK_MS], with at least 10 seconds");
  process.exit(2);
}
// Exiting is what stops the server and removes its folder.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

const lag = monitorEventLoopDelay({ resolution: 10 });
const machineLoads = [loadavg()[0]];
setInterval(() => machineLoads.push(loadavg()[0]), 10_000);
lag.enable();
const { problems, lapses, flows, samples, acts, causes, features } = await soak({ after() {} }, seconds);

const round = (row) =>
  Object.fromEntries(Object.entries(row).map(([key, value]) => [key, Math.round(value * 10) / 10]));
const counts = (tally) =>
  Object.entries(tally)
    .sort((a, b) => b[1] - a[1])
    .slice(0, 10)
    .map(([what, count]) => `\n${`${count}`.padStart(7)} ${what}`);

console.log("Delays of the honest, in milliseconds:");
const columns = ["count", "limitMs", "p50", "p90", "p99", "max"];
console.table(Object.fromEntries(flows.map(({ name, ...row }) => [name, round(row)])), columns);
console.log(`Visitors:${counts(acts).join("")}\nThe commonest disconnects:${counts(causes).join("")}`);

const { webTransport, datagrams } = samples.at(-1) ?? {};
features.push(`WebTransport: ${webTransport} players were on it at the end, after ${datagrams} datagrams`);
console.log(`Features:${features.map((line) => `\n  ${line}.`).join("")}`);

console.log("The server, by second:");
const shown = samples.filter((_, index) => index % Math.ceil(samples.length / 12) === 0);
console.table(
  Object.fromEntries(
    shown.map(({ seconds, ...row }) => [Math.round(seconds - samples[0].seconds), round(row)]),
  ),
);
console.log(
  `Least MiB in each quarter: ${quarters(samples)
    .map((mib) => mib.toFixed(1))
    .join(", ")}`,
);

const { user, system } = process.cpuUsage();
const meanLoad = machineLoads.reduce((sum, load) => sum + load) / machineLoads.length;
console.log(
  `This script took ${((user + system) / 1e4 / process.uptime()).toFixed(0)}% of a core, and its own timers ran`,
  `${(lag.percentile(99) / 1e6 - 10).toFixed(1)} ms late at p99.`,
  `The load average was ${meanLoad.toFixed(1)} on ${availableParallelism()} cores.`,
);

problems.push(...lapses, ...tooSlow(flows, slackMs), ...offWebTransport(samples, WEBTRANSPORT_PLAYERS));
if (seconds >= MIN_SECONDS_FOR_MEMORY && samples[0]?.mib) problems.push(...growth(samples));
else console.log(`Memory is judged only on Linux, in runs of ${MIN_SECONDS_FOR_MEMORY} seconds or more.`);
console.log(problems.length ? `FAILED\n${[...new Set(problems)].join("\n")}` : "Passed.");
process.exit(problems.length ? 1 : 0);
