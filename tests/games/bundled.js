// A game in TypeScript, as esbuild bundles it.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";

/** Both lines have text that is longer in UTF-8 than in UTF-16, and a loop, before the place that matters. */
const SOURCES = {
  "rules.ts": `import { kick } from "./ball";
interface State { label: string; ball?: { x: number } }
export default {
  setup: (): State => ({ label: "" }),
  step(state: State, { players }: { players: unknown[] }) {
    state.label = "${"é😀".repeat(30)}";
    for (let i = 0; i < players.length; i++) kick(state);
    state.label += "!";
  },
};`,
  "ball.ts": `export function kick(state: { label: string; ball?: object }): void {
  while (state.label.length > 500) state.label = "";
  if (!state.ball)
    throw new RangeError("no ball");
  state.label = "kicked";
}`,
};

/** What its first frame with a player throws. */
export const BUNDLED_FAULT =
  /src\/ball\.ts:4: RangeError: no ball\n {4}at \w+ \(\S*src\/ball\.ts:4:\d+\)\n {4}at step \(\S*src\/rules\.ts:7:\d+\)/;

/** Writes its sources and its game.js, which is one line, into `path`. `sourcemap` is esbuild's option. */
export async function bundleGame(path, sourcemap) {
  mkdirSync(join(path, "src"), { recursive: true });
  for (const [name, text] of Object.entries(SOURCES)) writeFileSync(join(path, "src", name), text);
  const options = { bundle: true, format: "esm", minify: true, charset: "utf8", sourcemap };
  await build({ ...options, entryPoints: [join(path, "src/rules.ts")], outfile: join(path, "game.js") });
}
