// `thinwire dev` ends with its terminal.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { folder, serve, until } from "../support/server.js";
import { newGame } from "./workshop.js";

async function start(t) {
  const [game, TMPDIR] = [await newGame(), folder()];
  const server = await serve(t, { args: ["dev", game.path()], data: null, env: { TMPDIR } });
  assert.equal(readdirSync(TMPDIR).length, 1);
  return { server, TMPDIR };
}

for (const [name, close] of [
  ["a hangup", ({ child }) => child.kill("SIGHUP")],
  ["the end of its output", ({ child }) => child.stderr.destroy()],
]) {
  test(`${name} stops it, and it removes its data`, async (t) => {
    const { server, TMPDIR } = await start(t);
    await fetch(server.url);
    close(server);
    await until(() => server.ended, "it to stop", 15);
    assert.deepEqual([await server.exited, readdirSync(TMPDIR)], [{ code: 0, signal: null }, []]);
  });
}

test("a script may give it no input, and read only its address", async (t) => {
  const { server } = await start(t);
  server.child.stdout.destroy();
  await sleep(800);
  assert.ok((await fetch(server.url)).ok);
});
