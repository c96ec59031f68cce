// What a game's page gets in place of a server during a replay, run in Node. player.test.js has it in a browser.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { connect } from "../../sdk/thinwire.js";

const fromRoot = (path) => new URL(`../../${path}`, import.meta.url);

/** Imports a module of the player, whose own imports are paths on the server. */
function load(name) {
  const source = readFileSync(fromRoot(`crates/assets/web/replay/${name}`), "utf8");
  const local = source.replaceAll('from "/', `from "${fromRoot("sdk/")}`);
  return import(`data:text/javascript,${encodeURIComponent(local)}`);
}

const room = { me: 1, members: new Map([[1, { user: "1", name: "Ann" }]]) };

async function assertNoLeaders(client) {
  const { entries, total, own } = await client.leaderboard("ball", "wins");
  assert.deepEqual([entries, total, own], [[], 0, null]);
}

test("a page that asks for a leaderboard gets an empty one", async () => {
  globalThis.frameElement = { room };
  await assertNoLeaders(await (await load("stand-in.js")).connect());
});

test("so does a page that bundles the SDK", { timeout: 30_000 }, async (t) => {
  const { StandInSocket } = await load("stand-in-socket.js");
  const client = await connect({ url: "http://127.0.0.1:1", WebSocket: StandInSocket.bind(null, room) });
  t.after(() => client.close());
  await assertNoLeaders(client);
});
