// A short soak, which checks only for loss, and proof that the soak's checks can fail.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Flow } from "./ledger.js";
import { soak } from "./soak.js";
import { growth, offWebTransport, tooSlow } from "./verdict.js";

test("the honest lose nothing in ten seconds of joins, drops, stalled readers and garbage", async (t) => {
  const { problems, acts, features, samples } = await soak(t, 10);
  assert.deepEqual(problems, []);
  assert.ok(acts.garbage && acts.stall && acts["short-lived room"], JSON.stringify(acts));
  assert.ok(samples.at(-1).datagrams > 0);
  t.diagnostic(features.join("\n"));
});

test("a message that is missing, repeated, out of order or never sent is counted", () => {
  for (const [arrivals, lost, wrong] of [
    [[0, 1, 2], 0, 0],
    [[0, 1], 1, 0],
    [[0, 2], 1, 1],
    [[0, 1, 1, 2], 0, 1],
    [[1, 0, 2], 1, 2],
    [[0, 1, 2, 3, NaN], 0, 2],
  ]) {
    const flow = new Flow("chat", 4, 2);
    for (let count = 0; count < 3; count++) flow.send(0);
    for (const number of arrivals) flow.receive(1, 0, number);
    assert.deepEqual([flow.lost, flow.wrong], [lost, wrong], `${arrivals}`);
  }
});

test("delay past its bound fails, and so does a leak, but not a warm-up or a spike", () => {
  const flow = { name: "chat", limitMs: 4, count: 5000, p50: 3, p99: 25 };
  assert.deepEqual(tooSlow([flow]), ["chat: p99 is 25.0 ms, over 24"]);
  assert.deepEqual(tooSlow([flow], 21), []);

  const over = (mib) => growth(Array.from({ length: 60 }, (_, index) => ({ mib: mib(index) })));
  assert.equal(over((index) => 40 + index / 10).length, 1);
  assert.deepEqual(
    over((index) => Math.min(20 + 2 * index, 40) + (index > 55 ? 19 : 0)),
    [],
  );
});

test("a player who leaves WebTransport fails, and so do datagrams that stop, but not a late start", () => {
  const over = (change) => {
    const sample = (seconds) => ({ seconds, webTransport: 16, datagrams: 100 * seconds, ...change(seconds) });
    return offWebTransport(
      Array.from({ length: 20 }, (_, seconds) => sample(seconds)),
      16,
    ).length;
  };
  assert.equal(
    over((seconds) => seconds < 5 && { webTransport: 0, datagrams: 0 }),
    0,
  );
  assert.equal(
    over((seconds) => seconds === 12 && { webTransport: 15 }),
    1,
  );
  assert.equal(
    over((seconds) => seconds > 12 && { datagrams: 1200 }),
    1,
  );
});
