// A runner that follows the shortest way, with the same keys as a person and slower wits.

import { CRYSTALS } from "./cave.js";
import { Race } from "./race.js";
import { NO_KEYS } from "./runner.js";

/** @import { Room } from "/thinwire.js" */
/** @import { Cave } from "./cave.js" */
/** @import { Keys, Runner } from "./runner.js" */

/** @param {Room} room */
export function bot(room) {
  const race = new Race(room);
  const steer = pilot(race.cave, race.runner);
  return () => race.advance(steer);
}

/**
 * Returns what chooses the keys for each step.
 * @param {Cave} cave
 * @param {Runner} runner
 * @returns {() => Keys}
 */
export function pilot(cave, runner, random = Math.random) {
  let keys = NO_KEYS;
  let patience = 0;
  const clumsiness = 0.01 + 0.04 * random();
  return () => {
    if (runner.held === CRYSTALS) return NO_KEYS;
    if (--patience > 0) return keys;
    // Looking ahead cuts corners, until one is in the way.
    const steps = Math.hypot(runner.vx, runner.vy) < 60 ? 1 : 3;
    const { x, y } = cave.ahead(runner, runner.held, steps);
    const drift = runner.x + runner.vx * 0.05;
    keys = { left: x < drift - 3, right: x > drift + 3, fly: y < runner.y - 5 };
    patience = steps * 7 * random();
    // A blunder now and then makes it beatable, and shakes it out of tight spots.
    if (random() < clumsiness)
      [keys, patience] = [{ left: keys.right, right: keys.left, fly: !keys.fly }, 25];
    return keys;
  };
}
