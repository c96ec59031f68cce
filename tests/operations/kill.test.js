// `kill -9` at random moments under writes. KILLS sets how many.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { folder, launch, run, until } from "../support/server.js";
import { collect, host, player } from "../web/site.js";
import { WRITABLE, Writes } from "./writes.js";

const KILLS = Number(process.env.KILLS ?? 5);
const KINDS = ["bans", "accounts", "statistics"];

test(`${KILLS} kills leave a store that opens whole, with all that was acknowledged`, async (t) => {
  let server = await host(t, WRITABLE);
  const room = await (await player(t, server, "ann")).create("ledger");
  const troubles = [collect(room, "close"), collect(room, "desync")];
  await until(() => room.state && room.final.frame > 60, "the room's first save");
  const all = new Writes();
  for (let kill = 0; kill < KILLS; kill++) {
    const [writes, doomed] = [new Writes(), server];
    const writing = writes.keepWriting(doomed, () => !doomed.ended);
    room.command("note", kill);
    await until(() => writes.hasEveryKind);
    await sleep(Math.random() * 400);
    await doomed.kill("SIGKILL");
    await writing;

    // A backup runs SQLite's check of every page.
    const { code, stderr } = await run(["backup", join(folder(), "copy.db"), "--data", doomed.data]);
    assert.equal(code, 0, stderr);
    server = await doomed.restart();
    await writes.verify(server);
    for (const kind of KINDS) all[kind].push(...writes[kind]);
  }
  await all.verify(server);
  await until(() => room.status === "connected");
  room.command("note", "last");
  await until(() => room.state && room.final.state.notes.includes("last"));
  assert.deepEqual(troubles.flat(), []);
  t.diagnostic(`acknowledged: ${KINDS.map((kind) => `${all[kind].length} ${kind}`).join(", ")}`);
});

test("kills during the first start leave a store that opens", async (t) => {
  const began = performance.now();
  await host(t);
  const startMs = performance.now() - began;
  for (let kill = 0; kill < KILLS; kill++) {
    const data = join(folder(), "data");
    const starting = launch(["--listen", "127.0.0.1:0", "--data", data]);
    await sleep(Math.random() * startMs);
    await starting.kill("SIGKILL");
    const server = await host(t, { data });
    assert.equal((await new Writes().ban(server)).status, 204);
    await server.kill("SIGKILL");
  }
});
