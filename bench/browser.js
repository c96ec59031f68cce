#!/usr/bin/env node
// How well the SDK keeps in step with a relay room in Chromium, without and with a hidden tab in the room.

import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { connect } from "../sdk/thinwire.js";
import { figure, table } from "./src/format.js";
import { Child, LOAD_CORES, SCRATCH, SERVER_CORES } from "./src/processes.js";
import { BENCH } from "./src/setup.js";

/** @import { Report } from "./players/tab.js" */

const PLAYERS = 6;
const WARM_UP_SECONDS = 8;

const { values } = parseArgs({
  options: {
    binary: { type: "string", default: "target/release/thinwire" },
    chromium: { type: "string", default: process.env.CHROMIUM ?? "chromium" },
    seconds: { type: "string", default: "15" },
  },
});
const seconds = Number(values.seconds);

/** @param {number} batch */
function writeGame(batch) {
  const folder = join(SCRATCH, crypto.randomUUID(), "clock");
  mkdirSync(folder, { recursive: true });
  const declaration = { maxPlayers: 16, motion: { time: { position: 0.1 } }, batch };
  writeFileSync(join(folder, "game.js"), `export default ${JSON.stringify(declaration)};`);
  writeFileSync(join(folder, "index.html"), '<!doctype html><script type="module" src="tab.js"></script>');
  copyFileSync(join(BENCH, "players/tab.js"), join(folder, "tab.js"));
  return folder;
}

/**
 * Test drivers keep every page visible, so this asks Chromium itself for tabs. Each new one hides the last.
 * @param {string} profile
 */
async function startBrowser(profile) {
  const flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"];
  flags.push("--disable-component-update", "--remote-debugging-port=0", `--user-data-dir=${profile}`);
  if (process.getuid?.() === 0) flags.push("--no-sandbox");
  const child = new Child([values.chromium, ...flags], LOAD_CORES, { HOME: profile });
  const address = await child.said("stderr", /127\.0\.0\.1:\d+(?=\/)/);
  const open = (/** @type {string} */ url) =>
    fetch(`http://${address}/json/new?${encodeURIComponent(url)}`, { method: "PUT" });
  return { child, open };
}

/** @type {(batch: number, withHidden: boolean) => Promise<{ shown: Report, hidden?: Report }>} */
async function measure(batch, withHidden) {
  const game = writeGame(batch);
  const flags = ["--listen", "127.0.0.1:0", "--games", game, "--data", join(game, "../data")];
  const server = new Child([resolve(values.binary), ...flags], SERVER_CORES);
  const url = await server.said("stdout", /^http\S+(?=\n)/);
  const browser = await startBrowser(join(game, "../profile"));
  const client = await connect(url);
  try {
    const room = await client.create("clock");
    /** @type {Report[]} */
    const reports = [];
    room.on("message", (report) => reports.push(/** @type {Report} */ (report)));
    for (const players of withHidden ? [1, PLAYERS] : [PLAYERS]) {
      await browser.open(`${url}/games/clock/?code=${room.code}&players=${players}`);
      await sleep(2000);
    }
    await sleep(WARM_UP_SECONDS * 1000);
    room.send("start");
    await sleep(seconds * 1000);
    room.send("report");
    await sleep(500);
    const [shown, hidden] = [false, true].map((is) => reports.find(({ isHidden }) => isHidden === is));
    if (!shown || (withHidden && !hidden)) throw new Error(`only ${JSON.stringify(reports)} reported`);
    return { shown, hidden };
  } finally {
    await client.close();
    await Promise.all([browser.child.stop(), server.stop()]);
  }
}

const rows = [];
for (const batch of [15, 3]) {
  for (const withHidden of [false, true]) rows.push({ batch, ...(await measure(batch, withHidden)) });
}
console.log(
  table(rows, {
    Batch: (row) => String(row.batch),
    "Hidden tab": (row) => (row.hidden ? `${figure(row.hidden.callsPerSecond)} timers a second` : "none"),
    "Packets down": (row) => figure(row.shown.packetsDown),
    "From sending, p50 ms": (row) => figure(row.shown.fromSending[0]),
    "p99 ms": (row) => figure(row.shown.fromSending[1]),
    "From `setMotion`, p50 ms": (row) => figure(row.shown.fromCall[0]),
  }),
);
