import assert from "node:assert/strict";
import { test } from "node:test";
import { decode } from "../../sdk/thinwire/dense.js";
import { parseSchema } from "../../sdk/thinwire/schema.js";
import { guest, host, joiner, tampering } from "../sdk/harness.js";
import { run, until } from "../support/server.js";
import { cluster, nats, node, skip } from "./cluster.js";

const MOTION = 0x13;

/** How many updates a `Motion` message holds, in a room whose players take one byte each. */
function countUpdates(schema, bytes) {
  let count = 0;
  for (let at = 1; at < bytes.length; count++) at += 1 + decode(schema, bytes.subarray(at + 1)).length;
  return count;
}

test("a relay room's tick joins the batches of two nodes' players in one message", { skip }, async (t) => {
  const { nodes } = await cluster(t, 2);
  const owner = await host(t, nodes[0], "dots");
  const movers = [owner, await joiner(t, nodes[1], owner), await joiner(t, nodes[1], owner)];
  const schema = parseSchema(owner.declaration.motion);
  const counts = [];
  const WebSocket = tampering({
    received: (bytes) => void (bytes[0] === MOTION && counts.push(countUpdates(schema, bytes))),
  });
  const watcher = await (await guest(t, nodes[1], { WebSocket })).join({ code: owner.code, spectate: true });

  let x = 0;
  const move = () => movers.forEach((room) => room.setMotion({ x: ++x, y: 0, aim: 0, ducks: 0, tool: 0 }));
  const timer = setInterval(move, 10);
  t.after(() => clearInterval(timer));
  // Without a tick, the first batch of each period would be written alone.
  await until(() => counts.join("").includes("33333"), "five whole ticks in a row");
  clearInterval(timer);
  await until(() => watcher.others.get(movers[2].me)?.x === x);
  assert.equal(watcher.others.size, 3);
});

test("each node gives WebTransport to its own players, wherever their room is", { skip }, async (t) => {
  const bus = await nats(t);
  const start = () => node(t, bus, ["--webtransport", "always"]);
  const servers = [await start(), await start()].flatMap(({ url }) => ["--server", url]);
  const { code, stdout, stderr } = await run([
    "load",
    "relay",
    ...servers,
    "--players",
    "4",
    "--seconds",
    "2",
    "--json",
  ]);
  assert.equal(code, 0, stdout + stderr);
  assert.equal(JSON.parse(stdout).onWebTransport, 4);
});
