// A project that `thinwire new --vite` wrote, installed with no network.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { newGame } from "../games/workshop.js";
import { BINARY, ROOT, folder, launch } from "../support/server.js";

export async function newProject(name) {
  const game = await newGame(name, "--vite");
  const env = { PATH: dirname(BINARY) + delimiter + process.env.PATH, HOME: folder(), NO_COLOR: "1" };
  /** Starts a program in the project, as from its maker's terminal. */
  const start = (program, args, more) =>
    launch(args, { program, cwd: game.path(), env: { ...env, ...more } });
  /** Runs npm to its end: `{code, output}`. */
  const npm = async (args, more) => {
    const started = start("npm", args.split(" "), { npm_config_update_notifier: "false", ...more });
    return { code: (await started.exited).code, output: started.stdout + started.stderr };
  };

  // The tools are this repository's own copies, which must be the versions that the project asks for.
  const manifest = JSON.parse(game.read("package.json"));
  const ours = JSON.parse(readFileSync(join(ROOT, "package.json"))).devDependencies;
  for (const [tool, range] of Object.entries(manifest.devDependencies)) {
    assert.equal(range, `^${ours[tool]}`, tool);
    manifest.devDependencies[tool] = `file:${join(ROOT, "node_modules", tool)}`;
  }
  writeFileSync(game.path("package.json"), JSON.stringify(manifest));
  const { code, output } = await npm("install --offline --no-audit --ignore-scripts");
  assert.equal(code, 0, output);
  return { ...game, start, npm };
}
