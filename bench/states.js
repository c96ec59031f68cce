#!/usr/bin/env node
// What a room with a large state costs the server, and what a joiner downloads, for several shapes of state.

import { mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { connect } from "../sdk/thinwire.js";
import { figure, table } from "./src/format.js";
import { rates, readCpu } from "./src/meter.js";
import { Child, SCRATCH, SERVER_CORES } from "./src/processes.js";

/** A state is an array of one of these, made from its index `i`. Beside each is its mean size as JSON. */
const SHAPES = {
  Digits: { item: "Math.floor(random() * 10)", bytes: 2 },
  Fractions: { item: "random()", bytes: 19.3 },
  Objects: { item: "({ id: i, x: Math.floor(random() * 800), y: i % 600, hp: 9 })", bytes: 35.3 },
  "Objects of one field": { item: "({ a: i % 10 })", bytes: 8 },
  Strings: { item: "String(random()).padEnd(10_000, `${i} lorem ipsum `)", bytes: 10_003 },
};

/** @type {(item: string, count: number, changes: boolean) => string} */
const rules = (item, count, changes) => `export default {
  setup({ random }) {
    const items = [];
    for (let i = 0; i < ${count}; i++) items.push(${item});
    return { frames: 0, items };
  },
  step(state) { state.frames += ${Number(changes)}; },
};`;

/**
 * Plays one room with one player on a server of its own.
 * @param {string} binary
 * @param {string} source
 * @param {number} seconds
 * @returns {Promise<{ cores?: number, joinBytes?: number, failure?: string }>}
 */
async function measure(binary, source, seconds) {
  const folder = join(SCRATCH, crypto.randomUUID());
  mkdirSync(join(folder, "large"), { recursive: true });
  writeFileSync(join(folder, "large/game.js"), source);
  const flags = ["--listen", "127.0.0.1:0", "--games", join(folder, "large"), "--data", join(folder, "data")];
  const server = new Child([binary, ...flags], SERVER_CORES);
  const client = await connect(await server.said("stdout", /^http\S+(?=\n)/));
  try {
    const room = await client.create("large");
    const joinBytes = room.stats.bytesReceived;
    /** @type {Promise<never>} */
    const failed = new Promise((_, reject) => {
      room.on("close", reject);
      room.on("desync", () => reject(new Error("the client's state differed")));
    });
    await Promise.race([failed, sleep(2000)]);
    const before = readCpu([server.pid]);
    await Promise.race([failed, sleep(seconds * 1000)]);
    return { cores: rates(before, readCpu([server.pid]))[0], joinBytes };
  } catch (error) {
    return { failure: /** @type {Error} */ (error).message };
  } finally {
    await client.close();
    await server.stop();
  }
}

const { values } = parseArgs({
  options: {
    binary: { type: "string", default: "target/release/thinwire" },
    megabytes: { type: "string", default: "1,3" },
    seconds: { type: "string", default: "4" },
  },
});
const [binary, seconds] = [resolve(values.binary), Number(values.seconds)];
const rows = [];
for (const megabytes of values.megabytes.split(",").map(Number)) {
  for (const [shape, { item, bytes }] of Object.entries(SHAPES)) {
    const count = Math.round((megabytes * 1e6) / bytes);
    const still = await measure(binary, rules(item, count, false), seconds);
    const changing = await measure(binary, rules(item, count, true), seconds);
    rows.push({ shape, megabytes, still, changing });
  }
}
console.log(
  table(rows, {
    State: (row) => row.shape,
    MB: (row) => String(row.megabytes),
    "% of a core, unchanged": (row) => figure(Number(row.still.cores) * 100),
    "Changing, and so stored": (row) => figure(Number(row.changing.cores) * 100),
    "KB to join": (row) => figure(Number(row.still.joinBytes) / 1000, 0),
    Failure: (row) => row.still.failure ?? row.changing.failure ?? "",
  }),
);
