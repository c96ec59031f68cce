// The modules under /play/rules/, for pages that may load no data: or blob: scripts.

import assert from "node:assert/strict";
import { test } from "node:test";
import { inflate } from "../../sdk/thinwire/inflate.js";
import confine from "../../sdk/thinwire/stand-ins/client.js";
import { nats, natsLink, skip } from "../cluster/cluster.js";
import { guest, tampering } from "../sdk/harness.js";
import { serve, until } from "../support/server.js";
import { newGame } from "./workshop.js";

const COMPRESSED = 0x1d;

/** Makes a room of `duel`, and returns it with its welcome's `rules`, `source` and `standIns`. */
async function open(t, server) {
  let welcome;
  const received = (bytes) => {
    if (bytes[0] === COMPRESSED) welcome ??= inflate(bytes);
  };
  const room = await (await guest(t, server, { WebSocket: tampering({ received }) })).create("duel");
  const { rules, source, standIns } = JSON.parse(Buffer.from(await welcome).subarray(1));
  return { room, rules, source, standIns };
}

const get = ({ url }, hash, file = "game.js") => fetch(`${url}/play/rules/${hash}/${file}`);

async function assertServed(server, { rules, source }) {
  const confined = confine(source, "./stand-ins.js");
  assert.equal(await (await get(server, rules)).text(), `${confined}\n//# sourceURL=game.js`);
}

test("the modules are those that the SDK makes, for any origin, and the rules for good", async (t) => {
  const server = await (await newGame()).serve(t);
  const version = await open(t, server);
  await assertServed(server, version);
  assert.equal(await (await get(server, version.rules, "stand-ins.js")).text(), version.standIns);
  const caching = { "game.js": "public, max-age=31536000, immutable", "stand-ins.js": "no-cache" };
  for (const file in caching) {
    const { headers } = await get(server, version.rules, file);
    assert.equal(headers.get("content-type"), "text/javascript; charset=utf-8");
    assert.equal(headers.get("cache-control"), caching[file]);
    assert.equal(headers.get("access-control-allow-origin"), "*");
  }
});

test("an old version is served while a room plays it, also after a restart, and no longer", async (t) => {
  const game = await newGame();
  let server = await game.serve(t);
  const old = await open(t, server);
  game.edit("game.js", "export default", "// Edited.\nexport default");
  const current = await open(t, server);
  assert.notEqual(current.rules, old.rules);
  await assertServed(server, old);

  server = await server.restart();
  await (await guest(t, server)).join({ code: old.room.code }).then((room) => room.leave());
  await assertServed(server, old);
  await assertServed(server, current);

  await until(() => old.room.status === "connected");
  await old.room.leave();
  await until(async () => (await get(server, old.rules)).status === 404, "the old version to go");
});

test("a hash that names nothing gets a 404 that no cache keeps", async (t) => {
  const server = await serve(t);
  const hashes = ["0".repeat(64), "..%2Fsecret", "%00", "x".repeat(2000)];
  for (const { status, headers } of await Promise.all(hashes.map((hash) => get(server, hash)))) {
    assert.deepEqual([status, headers.get("cache-control")], [404, "no-store"]);
  }
});

test("a node that lacks the game serves the rules of a room just made on another", { skip }, async (t) => {
  const [game, bus] = [await newGame(), await nats(t)];
  // With this delay, the room's listing and its stored rules come after its welcome.
  const link = await natsLink(t, bus, { delayMs: 30 });
  const owner = await serve(t, { args: ["--nats", link.url, "--games", game.cwd] });
  const other = await serve(t, { args: ["--nats", bus.url] });
  await assertServed(other, await open(t, owner));
});
