// The movement that the benchmarks replay when they are given no recording.

import { pilot } from "../../games/caves/bot.js";
import { CRYSTALS, Cave } from "../../games/caves/cave.js";
import { Runner, STEP_SECONDS } from "../../games/caves/runner.js";

/** Scales the cave to Noita's speeds. */
const PIXELS = 0.25;

/** Ten minutes of the bot of the example game `caves`, in batches of 15 frames, the same on every run. */
export function builtInMovement() {
  let seed = 1;
  let laps = 0;
  const cave = new Cave("BENCH");
  const runner = new Runner(cave);
  const steer = pilot(cave, runner, () => (seed = (seed * 48271) % 0x7fffffff) / 0x7fffffff);
  const frame = () => {
    for (let step = 0; step < Math.round(1 / 30 / STEP_SECONDS); step++) {
      runner.step(steer());
      // The bot would stand still at the finish, which costs almost nothing to send.
      if (runner.held === CRYSTALS) [runner.held, laps] = [0, laps + 1];
    }
    return {
      x: runner.x * PIXELS,
      y: runner.y * PIXELS,
      armR: Math.atan2(Math.sin(runner.armR), Math.cos(runner.armR)),
      armScaleY: runner.armScaleY ? 1 : -1,
      scaleX: runner.scaleX ? 1 : -1,
      anim: runner.anim,
      held: (laps * CRYSTALS + runner.held) % 4,
    };
  };
  return Array.from({ length: 1200 }, () => Array.from({ length: 15 }, frame));
}
