// The SDK's clock, on made-up times.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Clock } from "../../sdk/thinwire/clock.js";

/** Pings at `sent` a room whose time is ours plus `offset`. Returns when the pong comes. */
function ping(clock, sent, { offset = 5000, up = 20, down = 20, held = 0 } = {}) {
  const now = sent + up + held + down;
  clock.handlePong(now, sent, sent + up + offset, held);
  return now;
}

test("it trusts the least round trip, and leaves out the time a pong was held", () => {
  const clock = new Clock(0, 4000);
  ping(clock, 0, { held: 200 });
  for (const sent of [300, 600, 900]) ping(clock, sent, { down: 180 });
  assert.equal(clock.time(9000), 14_000);
  assert.equal(clock.roundTrip, 200);
  assert.ok(clock.isSettled);
});

test("it slews a small error away, and jumps after a sleep", () => {
  const clock = new Clock(0, 5000);
  ping(clock, 0, { up: 220 });
  let now = ping(clock, 1000);
  assert.deepEqual(
    [0, 1000, 5000].map((later) => clock.time(now + later) - now - later),
    [5100, 5050, 5000],
  );
  now = ping(clock, 7000, { offset: 65_000 });
  assert.equal(clock.time(now), now + 65_000);
  assert.ok(!clock.isSettled);
});

test("a stalled pong never puts it far ahead", () => {
  const clock = new Clock(0, 5000);
  const now = ping(clock, 0, { up: 5000 });
  assert.ok(clock.time(now) - (now + 5000) <= 500);
});

test("in slow motion it runs at the room's speed, and a pong does not move it back", () => {
  const clock = new Clock(0, 5000);
  ping(clock, 0);
  clock.setSpeed(1000, 0.25);
  assert.equal(clock.time(3000), 6500);
  clock.handlePong(3240, 3000, 6505, 200);
  assert.equal(clock.time(5000), 7000);
  clock.setSpeed(5000, 0);
  assert.equal(clock.time(9000), 7000);
  clock.setSpeed(9000, 1);
  assert.equal(clock.time(10_000), 8000);
});
