// Relay rooms, against the real server.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { badLink } from "../support/bad-link.js";
import { until } from "../support/server.js";
import { guest, host, joiner, sharedServer, tampering } from "./harness.js";

const server = await sharedServer();
const REST = { x: 0, y: 0, aim: 0, ducks: false, tool: 0 };

describe("a relay room", { concurrency: true }, () => {
  test("every channel arrives at its precision, also for a later joiner, until its sender leaves", async (t) => {
    const sender = await host(t, server, "dots");
    const early = await joiner(t, server, sender);
    sender.setMotion({
      x: 12.34,
      y: -56.78,
      aim: Math.PI / 2 + 0.01,
      ducks: true,
      tool: -7,
      other: "ignored",
    });
    await until(() => early.others.has(sender.me));
    const late = await joiner(t, server, sender);
    for (const room of [early, late]) {
      const { aim, ...rest } = await until(() => room.others.get(sender.me));
      assert.deepEqual(rest, { x: 12.3, y: -56.8, ducks: true, tool: -7 });
      assert.ok(Math.abs(aim - Math.PI / 2) < 1e-9);
    }
    assert.equal(sender.others.size, 0);
    await sender.leave();
    await until(() => early.others.size === 0);
  });

  test("a player who stands still sends only pings", async (t) => {
    const room = await host(t, server, "dots");
    const other = await joiner(t, server, room);
    let batches = 0;
    const WebSocket = tampering({ sent: (bytes) => void (batches += bytes[0] === 0x17 && bytes.length > 3) });
    const still = await (await guest(t, server, { WebSocket })).join({ code: room.code });
    const timer = setInterval(() => still.setMotion(REST), 10);
    t.after(() => clearInterval(timer));
    await until(() => other.others.has(still.me));
    const { packetsSent } = still.stats;
    await until(() => still.stats.packetsSent >= packetsSent + 6);
    // If the first frame is the last of its batch, it takes another to show the rest.
    assert.ok(batches === 1 || batches === 2, `${batches} batches`);
  });

  test("over a jittery link, playback passes between frames and never goes back", async (t) => {
    const sender = await host(t, server, "dots");
    const receiver = await joiner(t, await badLink(t, server, { delayMs: 30, jitterMs: 60 }), sender);
    let x = 0;
    const timer = setInterval(() => sender.setMotion({ ...REST, x: (x = Math.min(x + 5, 300)) }), 1000 / 30);
    t.after(() => clearInterval(timer));
    const seen = [];
    await until(() => {
      if (receiver.others.has(sender.me)) seen.push(receiver.others.get(sender.me).x);
      return seen.at(-1) === 300;
    });
    assert.deepEqual(
      seen,
      seen.toSorted((a, b) => a - b),
    );
    assert.ok(seen.some((value) => value % 5 !== 0));
  });

  test("beyond the view only positions arrive, and the rest follows on coming near", async (t) => {
    const sender = await host(t, server, "dots");
    const receiver = await joiner(t, server, sender);
    receiver.setMotion(REST);
    await until(() => sender.others.has(receiver.me));
    sender.setMotion({ ...REST, x: 50_000, tool: 3 });
    assert.deepEqual(await until(() => receiver.others.get(sender.me)), { ...REST, x: 50_000 });
    receiver.setMotion({ ...REST, x: 50_100 });
    await until(() => receiver.others.get(sender.me).tool === 3);
  });

  test("a message goes to everyone else, to one player or to the owner", async (t) => {
    const owner = await host(t, server, "dots");
    const [sender, third] = [await joiner(t, server, owner), await joiner(t, server, owner)];
    sender.send("one", third.me);
    sender.send({ for: "owner" }, "owner");
    sender.send("nobody", 99);
    sender.send([null]);
    await until(() => owner.heard.message.length === 2 && third.heard.message.length === 2);
    const fromSender = (...values) => values.map((value) => [value, sender.me]);
    assert.deepEqual(owner.heard.message, fromSender({ for: "owner" }, [null]));
    assert.deepEqual(third.heard.message, fromSender("one", [null]));
    const refusal = await until(() => sender.heard.refused[0]);
    assert.deepEqual(refusal, { kind: "message", value: "nobody", reason: "noPlayer" });
    assert.deepEqual(sender.heard.message, []);
  });
});
