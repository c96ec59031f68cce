// A room with large rules and a state of 3 MB, through joins, play and a restart.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { deflateSync } from "node:zlib";
import { connect } from "../../sdk/thinwire.js";
import { hash } from "../../sdk/thinwire/sandbox.js";
import { folder, serve, until } from "../support/server.js";
import { guest, host, listen, tampering } from "./harness.js";

const [HELLO, CLOSE, COMPRESSED] = [0x01, 0x02, 0x1d];

const RULES = `// ${"A long comment. ".repeat(10_000)}
export default {
  commands: { dig: {}, swell: {} },
  setup: () => ({
    dug: [],
    heights: Array.from({ length: 60_000 }, (_, i) => (i % 100) / 7),
    trees: Array.from({ length: 20_000 }, (_, id) => ({ id, kind: "a tall and very old oak", hp: 9 })),
    rows: Array(100).fill("grass".repeat(2000)),
  }),
  step(state, { commands }) {
    for (const { name, argument } of commands) {
      if (name === "dig") state.dug.push(argument);
      else state.rows = Array(40).fill("x".repeat(1 << 20));
    }
  },
};`;

function serveWorld(t) {
  const game = join(folder(), "world");
  mkdirSync(game);
  writeFileSync(join(game, "game.js"), RULES);
  return serve(t, { args: ["--games", game] });
}

/** Says in `Hello` what a released client does. */
const WithoutDeflate = tampering({
  sent: (bytes) =>
    bytes[0] === HELLO ? Buffer.from(String(Buffer.from(bytes)).replace('"deflate",', "")) : bytes,
});

test("clients with and without compression play on 3 MB, across a restart", async (t) => {
  const server = await serveWorld(t);
  const packed = await host(t, server, "world");
  const old = await guest(t, server, { WebSocket: WithoutDeflate });
  const plain = listen(await old.join({ code: packed.code }));
  assert.ok(plain.stats.bytesReceived > 3_000_000 + RULES.length, `${plain.stats.bytesReceived} bytes`);
  assert.ok(packed.stats.bytesReceived < RULES.length, `${packed.stats.bytesReceived} bytes`);

  const dig = async (room, where) => {
    room.command("dig", where);
    await until(() => [packed, plain].every(({ final }) => final.state.dug.at(-1) === where));
  };
  await dig(packed, 1);
  await server.restart();
  await dig(plain, 2);
  // A hash comes every 30 frames.
  const { frame } = packed.final;
  await until(() => [packed, plain].every(({ final }) => final.frame > frame + 30));
  assert.deepEqual(packed.final.state.dug, [1, 2]);
  assert.equal(hash(packed.final.state), hash(plain.final.state));
  assert.deepEqual([...packed.heard.desync, ...plain.heard.desync], []);
});

test("a state over the limit closes its room by name", async (t) => {
  const room = await host(t, await serveWorld(t), "world");
  room.command("swell");
  const { code, message } = await until(() => room.heard.close[0]);
  assert.equal(code, "fault");
  assert.match(message, /^the state is 42 MiB as JSON, and the limit is 32 MiB$/);
});

/** A WebSocket class whose server answers `Hello` with these messages, and hangs up. */
const answering = (messages, onHello) =>
  class {
    constructor() {
      queueMicrotask(() => this.onopen());
    }

    send(hello) {
      onHello?.(JSON.parse(Buffer.from(hello.subarray(2))));
      for (const data of messages) this.onmessage({ data });
      this.onclose();
    }

    close() {}
  };

test("neither a later message nor the socket's end overtakes a compressed one", async () => {
  const closing = (code) => Buffer.from(JSON.stringify({ code, message: "" }));
  const WebSocket = answering([
    Buffer.from([COMPRESSED, 1, CLOSE, ...deflateSync(closing("first"))]),
    Buffer.from([CLOSE, ...closing("second")]),
  ]);
  await assert.rejects(connect({ WebSocket }), { code: "first" });
});

test("without DecompressionStream it does not ask for compression", async (t) => {
  const { DecompressionStream } = globalThis;
  t.after(() => Object.assign(globalThis, { DecompressionStream }));
  delete globalThis.DecompressionStream;
  let hello;
  await assert.rejects(connect({ WebSocket: answering([], (sent) => (hello = sent)) }));
  assert.deepEqual(hello.capabilities, ["relay", "rollback", "rules2"]);
});
