// How the SDK tells effects apart. tests/vectors/README.md gives the format, and tests/rules has whole rooms.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Effects } from "../../sdk/thinwire/effects.js";

const cases = JSON.parse(readFileSync(new URL("../vectors/effects.json", import.meta.url)));

/** Returns a function that plays a step, and gives what was reported. */
function start() {
  const reported = [];
  const effects = new Effects(30, 100, (event, it) =>
    reported.push([event, it.frame, it.name, it.data, it.key]),
  );
  return ({ snapshot, run: [from, to], emits = [], final, present = to }) => {
    if (snapshot) effects.reset(snapshot);
    for (let frame = from; frame < to; frame++) {
      const onCall = effects.record(frame);
      onCall("report", ["no effect"]);
      for (const [at, ...args] of emits) if (at === frame) onCall("emit", args);
    }
    effects.update(final, to, present);
    return reported.splice(0);
  };
}

for (const [name, steps] of Object.entries(cases)) {
  test(name, () => {
    const play = start();
    for (const step of steps) assert.deepEqual(play(step), step.events ?? [], JSON.stringify(step));
  });
}

test("only the last 4,096 final effects are remembered", () => {
  const play = start();
  const crowd = Array.from({ length: 4096 }, (_, key) => [101, "spark", null, key]);
  play({ run: [100, 101], emits: [[100, "kick"]], final: 101 });
  play({ run: [101, 102], emits: crowd, final: 102 });
  play({ run: [102, 103], final: 103 });
  const again = play({ snapshot: 100, run: [100, 102], emits: [[100, "kick"], ...crowd], final: 100 });
  assert.deepEqual(again, [["effect", 100, "kick", null, null]]);
});
