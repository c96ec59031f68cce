// Makes a game's folder as its author would, with esbuild.

import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

export const LIBRARIES = ["planck", "matter-js"];

/** Writes `code` as the game `name` in `games`, with the exports of ./physics in scope. Returns its folder. */
export function bundle(games, name, library, code) {
  const imports = `import * as library from "./${library}.js"; import * as scene from "./scene.js";`;
  buildSync({
    stdin: { contents: imports + code, resolveDir: fileURLToPath(new URL("physics", import.meta.url)) },
    bundle: true,
    format: "esm",
    outfile: join(games, name, "game.js"),
  });
  return join(games, name);
}
