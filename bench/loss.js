#!/usr/bin/env node
// What packet loss does to the delay on each transport, and what WebTransport costs. It writes two sections of
// docs/server/performance.md, which explains the method. Each run has a network of its own, from bad-network.py.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { WORK_NAMES, figure, table } from "./src/format.js";
import { writeSection } from "./src/page.js";
import { BENCH, install, setUp } from "./src/setup.js";

/** @import { LossyResult, LossyRun } from "./src/lossy-run.js" */
/** @typedef {LossyRun & { loss: number }} Row */

const { values } = parseArgs({
  options: {
    binary: { type: "string" },
    only: { type: "string", default: "loss,clean-link" },
    seconds: { type: "string", default: "20" },
  },
});
const setup = setUp(install(values), {});
const seconds = Number(values.seconds);

const TRANSPORTS = { auto: "Default", always: "`--webtransport always`", off: "WebSocket only" };
const CLIENTS = { load: "`thinwire load`", chromium: "Chromium", firefox: "Firefox", colyseus: "Its SDK" };

/** @type {(rows: Row[]) => (Row & LossyResult)[]} */
const measure = (rows) =>
  rows.map((row) => {
    const link = ["--delay", "40", "--jitter", "5", "--loss", String(row.loss)];
    const run = [process.execPath, join(BENCH, "src/lossy-run.js"), JSON.stringify([setup, row])];
    const printed = execFileSync("python3", [join(BENCH, "bad-network.py"), ...link, "--", ...run], {
      stdio: ["ignore", "pipe", "inherit"],
    });
    console.error(JSON.stringify(row), String(printed).trim());
    return { ...row, ...JSON.parse(String(printed)) };
  });

function lossSection() {
  /** @type {(work: Row["work"], loss: number, client: Row["client"], mode?: Row["mode"]) => Row} */
  const row = (work, loss, client, mode = "auto") => {
    // There are few pages, so they play longer to give enough losses.
    const isInPages = client === "chromium" || client === "firefox";
    return {
      work,
      loss,
      client,
      mode,
      players: 4,
      rooms: isInPages ? 3 : 10,
      seconds: isInPages && loss ? 3 * seconds : seconds,
    };
  };
  const compared = (/** @type {Row["work"]} */ work, /** @type {number} */ loss) => [
    row(work, loss, "load"),
    ...(work === "inputs" ? [row(work, loss, "chromium")] : []),
    ...(work === "inputs" && loss === 2 ? [row(work, loss, "firefox")] : []),
    ...(loss ? [row(work, loss, "load", "off")] : []),
    row(work, loss, "colyseus"),
  ];
  const tables = /** @type {const} */ (["inputs", "crowd"]).map((work) => {
    const text = table(measure([0, 2, 5].flatMap((loss) => compared(work, loss))), {
      Loss: (it) => `${it.loss}%`,
      Server: (it) =>
        it.client === "colyseus"
          ? "Colyseus, Bun"
          : it.mode === "off"
            ? "Thinwire, WebSocket only"
            : "Thinwire",
      Client: (it) => CLIENTS[it.client],
      "On WebTransport": (it) =>
        it.onWebTransport ? `${it.onWebTransport} of ${it.rooms * it.players}` : "",
      Deliveries: (it) => figure(it.count, 0),
      "p50 ms": (it) => figure(it.p50, 0),
      "p99 ms": (it) => figure(it.p99, 0),
      "IP packets": (it) => figure(it.packets, 1),
      "IP bytes": (it) => figure(it.bytes, 0),
      "CPU µs": (it) => figure(it.cpuMicros, 0),
    });
    return `**${work === "inputs" ? "Inputs" : "Movement"}**\n\n${text}`;
  });
  return tables.join("\n\n");
}

function cleanLinkSection() {
  const loads = /** @type {const} */ ([
    { work: "inputs", rooms: 10, players: 4 },
    { work: "crowd", rooms: 10, players: 4 },
    { work: "crowd", rooms: 2, players: 30 },
  ]);
  const modes = /** @type {const} */ (["off", "auto", "always"]);
  const results = loads.flatMap((load) => {
    const rows = measure(
      modes.map((mode) => ({ ...load, mode, loss: 0, client: "load", tls: true, seconds: seconds / 2 })),
    );
    return rows.map((row) => ({ ...row, base: rows[0] }));
  });
  const ratio =
    (/** @type {"packets" | "bytes" | "cpuMicros"} */ key) => (/** @type {(typeof results)[0]} */ it) =>
      it.mode === "off" ? "" : figure(it[key] / it.base[key], 2);
  return table(results, {
    Work: (it) => WORK_NAMES[it.work],
    Players: (it) => String(it.players),
    Transport: (it) => TRANSPORTS[it.mode],
    "IP packets": (it) => figure(it.packets, 1),
    "× packets": ratio("packets"),
    "IP bytes": (it) => figure(it.bytes, 0),
    "× bytes": ratio("bytes"),
    "CPU µs": (it) => figure(it.cpuMicros, 0),
    "× CPU": ratio("cpuMicros"),
    MiB: (it) => figure(it.memoryMiB, 0),
    "Joining: packets": (it) => figure(it.joining.packets, 0),
    KB: (it) => figure(it.joining.bytes / 1000, 0),
    "CPU ms": (it) => figure(it.joining.cpuMicros / 1000),
  });
}

for (const [name, section] of Object.entries({ loss: lossSection, "clean-link": cleanLinkSection })) {
  if (!values.only.split(",").includes(name)) continue;
  const text = section();
  console.log(`\n## ${name}\n\n${text}\n`);
  writeSection(name, `${text}\n\n<sub>${setup.machine.replace(/, MTU \d+/, "")}. ${setup.versions}.</sub>`);
}
