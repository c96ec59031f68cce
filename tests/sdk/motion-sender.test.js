// How the SDK samples motion and times its batches, on a fake clock.

import assert from "node:assert/strict";
import { test } from "node:test";
import { decode } from "../../sdk/thinwire/dense.js";
import { MotionSender } from "../../sdk/thinwire/motion-sender.js";
import { parseSchema } from "../../sdk/thinwire/schema.js";

const schema = parseSchema({ x: { position: 1 } });
const FRAME_MS = 1000 / 30;

/** A sender with batches of 15 frames. Its timers fire on multiples of `timerMs`, as throttled ones do. */
function start(t, timerMs = 1) {
  const clock = { now: 0 };
  t.mock.method(performance, "now", () => clock.now);
  t.mock.method(globalThis, "clearTimeout", () => delete clock.timer);
  t.mock.method(globalThis, "setTimeout", (run, delayMs) => {
    clock.timer = { run, at: Math.ceil((clock.now + delayMs) / timerMs) * timerMs };
  });
  const batches = [];
  const seat = {
    frameRate: 30,
    uplink: { offset: 10 },
    sendForTick(tick, batch, dueAt) {
      if (batch) batches.push({ tick, dueAt, at: clock.now, xs: decode(schema, batch).values });
    },
  };
  const sender = new MotionSender(seat, schema, { tick: { frames: 15, phase: 10_000 }, declaration: {} });
  const advance = (to) => {
    while (clock.timer.at <= to) {
      clock.now = clock.timer.at;
      clock.timer.run();
    }
    clock.now = to;
  };
  const set = (at, x) => {
    advance(at);
    sender.set([x]);
  };
  return { seat, batches, advance, set };
}

for (const callsPerFrame of [1, 2]) {
  test(`a loop with ${callsPerFrame} jittery calls a frame is sampled evenly at every phase`, (t) => {
    for (let phase = 0; phase < FRAME_MS; phase += 0.5) {
      const { batches, set } = start(t);
      for (let call = 0; call < 300 * callsPerFrame; call++) {
        const jitter = 2 * Math.sin(call * 2.1);
        set(100 + phase + (call * FRAME_MS) / callsPerFrame + jitter, call);
      }
      const xs = batches.slice(2).flatMap(({ xs }) => xs);
      // The first call that comes too late for its sample makes one uneven step.
      const uneven = xs.slice(1).filter((x, index) => x - xs[index] !== callsPerFrame);
      assert.ok(xs.length > 250 && uneven.length <= 1, `${uneven.length} at a phase of ${phase} ms`);
      t.mock.restoreAll();
    }
  });
}

test("each batch leaves when its tick is due, and ends on a fresh value", (t) => {
  const { batches, set } = start(t);
  for (let now = 1; now < 2100; now += 4) set(now, now);
  assert.deepEqual(
    batches.map(({ tick, at, xs }) => [tick, at - tick * 500 <= 1, at - xs.at(-1) <= 9, xs.length]),
    [1, 2, 3, 4].map((tick) => [tick, true, true, 15]),
  );
});

test("the last value arrives however rarely a hidden tab's timers fire", (t) => {
  for (const timerMs of [1000, 60_000]) {
    const { batches, set, advance } = start(t, timerMs);
    set(10, 7);
    advance(2 * timerMs);
    assert.equal(batches.at(-1).xs.at(-1), 7);
    // So much lateness says nothing about the link.
    assert.ok(batches.every(({ at, dueAt }) => at - dueAt <= 20));
    t.mock.restoreAll();
  }
});

test("batches stay whole and in step when the schedule jumps either way", (t) => {
  for (const jumpMs of [-5000, -300, 300, 5000]) {
    const { seat, batches, set } = start(t);
    for (let now = 1; now < 4000; now += 10) {
      if (now === 1231) seat.uplink.offset += jumpMs;
      set(now, now);
    }
    const { tick, at, xs } = batches.at(-1);
    assert.ok(at > 3490 && Math.abs(at + jumpMs - tick * 500) <= 1 && at - xs.at(-1) <= 20, `${jumpMs}`);
    assert.ok(batches.every(({ xs }) => xs.length === 15));
    t.mock.restoreAll();
  }
});
