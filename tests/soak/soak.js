// Plays all three protocols on one server of its own, with trouble among the honest, and says what came of it.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { randomSource } from "../../sdk/thinwire/sandbox.js";
import { SECRET } from "../noita/app.js";
import { host } from "../okayworld/host.js";
import { SECRET as WEBHOOK_SECRET, receiver } from "../results/harness.js";
import { GAMES } from "../sdk/harness.js";
import { folder, run, until } from "../support/server.js";
import { TOKEN, bearer } from "../web/site.js";
import { bank } from "./bank.js";
import { LAZY, PACED, PROMPT } from "./ledger.js";
import { matches } from "./matches.js";
import { relay, rollback } from "./native.js";
import { noita } from "./noita.js";
import { USERS, okayworld } from "./okayworld.js";
import { operator } from "./operator.js";
import { seats } from "./seats.js";
import { knock, trouble } from "./visitors.js";

const SAMPLES = 60;

/** The relay and rollback players of `LOADS`. Node has no WebTransport, so nobody else uses it. */
export const WEBTRANSPORT_PLAYERS = 12 + 4;

/** The rooms that `thinwire load` plays meanwhile, which have no visitors. */
const LOADS = {
  noita: ["--players=18", "--layout=spread"],
  relay: ["--players=12", "--layout=spread"],
  rollback: ["--players=4"],
};

/** The position of a player who stays out of view is sent once a second. */
const FAR = 1000;
const LOAD_LIMITS = { movement: PACED, modEvent: PACED, position: FAR, health: LAZY };

/**
 * Resolves to `problems` in words, a row in `flows` for each kind of message, the server's `samples` over time,
 * counts of the visitors' `acts` and of the `causes` of disconnects, and a line in `features` for each feature.
 * `lapses` are problems that an overloaded machine may cause. `t.after` is given what stops the server.
 */
export async function soak(t, seconds) {
  const hook = await receiver(t);
  const server = await start(t, hook);
  const [problems, lapses, acts, timers] = [[], [], {}, []];
  let isOver = false;
  const fail = (problem) => isOver || problems.push(problem);
  const lapse = (problem) => lapses.push(problem);
  // Honest players begin together, so that everyone is there to get every message.
  const beats = [];
  const every = (periodMs, action) => beats.push({ periodMs, action });
  const tables = [];
  for (const seat of [noita, okayworld, rollback, relay]) tables.push(await seat({ server, every, fail }));
  // These have no visitors, and each plays at its own pace.
  const scenarios = [];
  for (const begin of [bank, matches, seats, operator]) {
    scenarios.push(await begin({ t, server, hook, fail, lapse }));
  }

  const random = randomSource(1, 0);
  const end = performance.now() + seconds * 1000;
  const pause = async (ms) => {
    await sleep(Math.max(0, Math.min(ms, end - performance.now())));
    return performance.now() < end - 1;
  };
  const context = { random, pause, tally: (act) => (acts[act] = (acts[act] ?? 0) + 1) };
  const orFail = (work) => work.catch((error) => void fail(error.message));
  for (const { periodMs, action } of beats) {
    // Uneven gaps keep the senders out of step with each other and with the server's timers.
    const timer = timers.length;
    const plan = () => (timers[timer] = setTimeout(() => (plan(), action()), periodMs * (0.5 + random())));
    plan();
  }
  const loads = Promise.all(Object.keys(LOADS).map((kind) => orFail(load(server, kind, seconds, fail))));
  const [samples = []] = await Promise.all([
    orFail(watch(server, seconds, pause)),
    ...scenarios.map((scenario) => orFail(scenario.play(context))),
    ...tables.map((table) => orFail(trouble(table, context))),
    ...[server.port, new URL(server.okayworld).port].map((port) => knock(port, context)),
  ]);
  timers.forEach(clearTimeout);

  const parts = [...tables, ...scenarios];
  const lines = await Promise.all(parts.map((part) => orFail((async () => part.check?.())())));
  const features = lines.filter((line) => typeof line === "string");
  const own = tables.flatMap((table) => table.flows);
  await orFail(until(() => own.every(({ lost }) => lost === 0), "the last messages"));
  const flows = [...own.map((flow) => flow.summary()), ...(await loads).flatMap((rows) => rows ?? [])];
  for (const { name, count, lost, wrong } of flows) {
    if (lost || wrong || !count) fail(`${name}: ${count} arrived, ${lost} lost, ${wrong} wrong`);
  }
  const causes = readLog(server, fail);

  isOver = true;
  parts.forEach((part) => part.close?.());
  await until(async () => (await sample(server)).connections === 0, "every connection to end").catch(
    (error) => problems.push(error.message),
  );
  return { problems, lapses, flows, samples, acts, causes, features };
}

async function start(t, hook) {
  const settings = join(folder(), "soak.env");
  const secrets = {
    JWT_SECRET: SECRET,
    THINWIRE_ADMIN_TOKEN: TOKEN,
    THINWIRE_WEBHOOK_SECRET: WEBHOOK_SECRET,
  };
  const lines = Object.entries(secrets).map(([name, value]) => `${name}=${value}\n`);
  writeFileSync(settings, lines.join(""));
  const games = [...GAMES, "--games", fileURLToPath(new URL("games", import.meta.url))];
  const args = [
    ...["--env-file", settings, "--guests", "native", "--record", ...games],
    ...["--webtransport", "always", "--webhook", hook.url],
    // Abandoned runs would otherwise pile up for a week.
    ...["--keep-runs", "--max-keep-empty-s", "10"],
  ];
  const server = await host(t, { players: USERS, args });
  return Object.assign(server, { okayworld: server.url, url: `http://127.0.0.1:${server.port}` });
}

/** Runs `thinwire load`, which does its own checking, and returns its delays as rows. */
async function load(server, kind, seconds, fail) {
  const flags = ["--server", server.url, "--seconds", `${seconds}`, "--secret", SECRET, "--json"];
  const { code, stdout, stderr } = await run(["load", kind, ...flags, ...LOADS[kind]]);
  if (!stdout) throw new Error(`load ${kind}: ${stderr}`);
  const { delayMs, lost, wrong, problems } = JSON.parse(stdout);
  if (code !== 0) fail(`load ${kind}: ${lost} lost, ${wrong} wrong. ${problems.join("; ")}`);
  return Object.entries(delayMs).map(([message, delays]) => ({
    name: `load ${kind} ${message}`,
    limitMs: LOAD_LIMITS[message] ?? PROMPT,
    ...delays,
  }));
}

async function watch(server, seconds, pause) {
  const samples = [await sample(server)];
  for (let isOn = true; isOn; samples.push(await sample(server))) {
    isOn = await pause(Math.max(1000, (seconds * 1000) / SAMPLES));
  }
  return samples;
}

/** The server's own figures. It knows its memory and CPU time only on Linux. */
async function sample({ url }) {
  const response = await fetch(`${url}/metrics`, { headers: bearer(TOKEN) });
  if (!response.ok) throw new Error(`/metrics answered ${response.status}`);
  const lines = (await response.text()).split("\n");
  const total = (name) => {
    const series = lines.filter((line) => line.split(/[ {]/)[0] === name);
    return series.length ? series.reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0) : NaN;
  };
  return {
    seconds: performance.now() / 1000,
    mib: total("process_resident_memory_bytes") / 2 ** 20,
    cpuSeconds: total("process_cpu_seconds_total"),
    connections: total("thinwire_connections"),
    rooms: total("thinwire_rooms"),
    slow: total("thinwire_slow_clients"),
    webTransport: total("thinwire_webtransport_connections"),
    datagrams: total("thinwire_sent_datagrams_total") + total("thinwire_received_datagrams_total"),
  };
}

/** Counts the causes of disconnects. Nothing that a client does should make the server log an error. */
function readLog({ stderr }, fail) {
  const causes = {};
  for (const line of stderr.split("\n").slice(0, -1)) {
    const { level, message, cause } = line.startsWith("{") ? JSON.parse(line) : { level: "ERROR" };
    if (level === "ERROR") fail(`the server logged: ${line}`);
    if (message !== "disconnected") continue;
    const kind = cause.replaceAll('"', "").split(": ").slice(0, 2).join(": ");
    causes[kind] = (causes[kind] ?? 0) + 1;
  }
  return causes;
}
