// What it costs to keep a physics world as JSON, for docs/games/determinism.md: node tests/engines/measure.js [BODIES]

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { folder, run } from "../support/server.js";
import { LIBRARIES, bundle } from "./bundle.js";
import { WALLS, body } from "./physics/scene.js";

const count = Number(process.argv[2] ?? 20);

/** Ways to keep the world. The first is no valid game, and passes `check` only because its state stays empty. */
const WAYS = {
  "in memory": `const bodies = scene.heap(${count}), world = library.build(scene.WALLS, bodies);
    world.world?.setAllowSleeping(false);
    export default { frameRate: 60, step: (_, { dt }) => library.advance(world, bodies, dt) };`,
  "plain bodies": `export default { ...scene.game(library, ${count}), input: {} };`,
  Serializer: `const save = (world) => JSON.parse(JSON.stringify(library.Serializer.toJson(world)));
    export default {
      frameRate: 60,
      setup: () => ({ world: save(library.build(scene.WALLS, scene.heap(${count})).world) }),
      step(state, { dt }) {
        const world = library.Serializer.fromJson(state.world);
        world.step(dt);
        state.world = save(world);
      },
    };`,
};

const rows = [];
for (const library of LIBRARIES) {
  for (const [way, code] of Object.entries(WAYS)) {
    if (way === "Serializer" && library !== "planck") continue;
    const game = bundle(folder(), "game", library, code);
    const { stdout, stderr } = await run(["check", game, "--frames", "600"]);
    const frame = /frame takes (\S+)/.exec(stdout)?.[1] ?? stderr;
    const state = /largest state is ([^,]+)/.exec(stdout)?.[1];
    rows.push({ library, way, frame, state, gzipped: gzipSync(readFileSync(join(game, "game.js"))).length });
  }
}
console.table(rows);

/** How high the top of a stack of boxes is after ten seconds, in metres. */
function height({ build, advance }, boxes, isRebuilt) {
  const bodies = Array.from({ length: boxes }, (_, i) => body(false, 0, -0.5 - i));
  const kept = build(WALLS, bodies);
  for (let frame = 0; frame < 600; frame++) advance(isRebuilt ? build(WALLS, bodies) : kept, bodies, 1 / 60);
  return (0.5 - Math.min(...bodies.map(({ y }) => y))).toFixed(2);
}

const stacks = [];
for (const name of LIBRARIES) {
  const library = await import(`./physics/${name}.js`);
  for (const boxes of [3, 5, 10]) {
    stacks.push({ name, boxes, kept: height(library, boxes, false), rebuilt: height(library, boxes, true) });
  }
}
console.table(stacks);
