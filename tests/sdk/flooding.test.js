// The SDK keeps inside the real server's limits, however fast a program calls it.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { until } from "../support/server.js";
import { guest, host, joiner, sharedServer } from "./harness.js";

const server = await sharedServer();
const REST = { x: 0, y: 0, aim: 0, ducks: false, tool: 0 };

/** More than either of the server's bursts. */
const MESSAGES = 4000;

describe("a client that sends as fast as it is allowed is not closed", { concurrency: true }, () => {
  for (const [game, play] of [
    ["tally", (room, turn) => room.setInput({ level: turn % 1000 })],
    ["dots", (room, turn) => room.setMotion({ ...REST, x: turn })],
  ]) {
    test(`in ${game}, each message arrives in order or is refused as over the limit`, async (t) => {
      const room = await host(t, server, game);
      const other = await joiner(t, server, room);
      const { refused, close } = room.heard;
      let sent = 0;
      await until(() => {
        play(room, sent / 100);
        for (let count = 0; count < 100; count++) room.send(sent++);
        return other.heard.message.length >= MESSAGES || close.length;
      });
      await until(() => other.heard.message.length + refused.length >= sent || close.length);
      assert.deepEqual([close, room.status], [[], "connected"]);
      assert.deepEqual(new Set(refused.map(({ reason }) => reason)), new Set(["limit"]));
      const lost = new Set(refused.map(({ value }) => value));
      assert.deepEqual(
        other.heard.message.map(([value]) => value),
        [...Array(sent).keys()].filter((value) => !lost.has(value)),
      );
    });
  }

  test("requests beyond the limit are busy, and later ones succeed", async (t) => {
    const room = await host(t, server, "dots");
    const configure = (title) =>
      room.configure({ title }).then(
        () => "done",
        ({ code }) => code,
      );
    const outcomes = await Promise.all(Array.from({ length: 200 }, (_, index) => configure(`Take ${index}`)));
    assert.deepEqual(new Set(outcomes), new Set(["done", "busy"]));
    await until(async () => (await configure("Last")) === "done");
    assert.deepEqual([room.info.title, room.heard.close], ["Last", []]);
  });

  test("the lobby can be listed in a loop", async (t) => {
    const client = await guest(t, server);
    for (let count = 0; count < 400; count++) assert.ok((await client.list()).games.length);
  });
});
