// Every room digs its own cave, and each must be fit to race in.

import assert from "node:assert/strict";
import { test } from "node:test";
import { pilot } from "../../games/caves/bot.js";
import { CRYSTALS, Cave } from "../../games/caves/cave.js";
import { ANIM, Runner, STEP_SECONDS } from "../../games/caves/runner.js";
import { randomSource } from "../../sdk/thinwire/sandbox.js";

test("a bot finishes a lap of any cave, which takes over 20 seconds and under 3 minutes", (t) => {
  const laps = Array.from({ length: 40 }, (_, seed) => {
    const cave = new Cave(`ROOM${seed}`);
    const runner = new Runner(cave);
    const steer = pilot(cave, runner, randomSource(seed, 0));
    let seconds = 0;
    for (; runner.held < CRYSTALS && seconds < 180; seconds += STEP_SECONDS) runner.step(steer());
    assert.ok(seconds > 20 && seconds < 180, `ROOM${seed}: ${runner.held} crystals after ${seconds} s`);
    return Math.round(seconds);
  });
  t.diagnostic(`laps took ${Math.min(...laps)} to ${Math.max(...laps)} s`);
});

test("a runner who is left alone comes to rest, and so sends nothing", () => {
  for (let seed = 0; seed < 100; seed++) {
    const runner = new Runner(new Cave(`ROOM${seed}`));
    for (let step = 0; step < 10 / STEP_SECONDS; step++)
      runner.step({ left: false, right: false, fly: false });
    assert.equal(runner.anim, ANIM.stand, `ROOM${seed}`);
  }
});
