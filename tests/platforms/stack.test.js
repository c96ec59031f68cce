// Every command that runs JavaScript survives a game that uses all the stack that QuickJS allows, when the
// main thread has the 1 MiB that Windows gives it.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { newGame } from "../games/workshop.js";
import { PLAYSETS_FILE } from "../okayworld/client.js";
import { fixture, linesOf, write } from "../recordings/files.js";
import { host } from "../sdk/harness.js";
import { BINARY, ROOT, folder, run, serve, until } from "../support/server.js";
import { IS_WINDOWS } from "./target.js";

const RECURSE = "(function deeper() { deeper(); })();";
const FILL_THE_STACK = `try { ${RECURSE} } catch {}\n`;

const program = IS_WINDOWS ? BINARY : join(folder(), "small-stack");
if (!IS_WINDOWS)
  writeFileSync(program, `#!/bin/sh\nulimit -s 1024 && exec "${BINARY}" "$@"\n`, { mode: 0o755 });

/** A game that fills the stack when it loads, and again when a room starts. */
async function deepGame() {
  const game = await newGame();
  game.edit("game.js", "export default {", `${FILL_THE_STACK}export default {`);
  return game;
}

for (const command of [["serve", "--games"], ["dev"]]) {
  test(`${command[0]} plays it`, async (t) => {
    const { cwd } = await deepGame();
    const server = await serve(t, { args: [...command, "duel"], cwd, program });
    const room = await host(t, server, "duel");
    await until(() => room.final.frame > 30);
    assert.deepEqual([room.heard.desync, room.heard.close], [[], []]);
  });
}

test("check passes it", async () => {
  const { cwd } = await deepGame();
  const { code, stderr } = await run(["check", "duel", "--frames", "30"], { cwd, program });
  assert.equal(code, 0, stderr);
});

test("serve and check name the line of an endless recursion", async () => {
  const game = await newGame();
  const line = game.edit("game.js", "export default {", `${RECURSE}\nexport default {`);
  for (const args of [["--listen", "127.0.0.1:0", "--games"], ["check"]]) {
    const { code, stderr } = await run([...args, "duel"], { cwd: game.cwd, program });
    assert.match(stderr, new RegExp(`game\\.js:${line}: RangeError`));
    assert.equal(code, 1);
  }
});

test("replay verifies a recording of it", async (t) => {
  const [header, ...rest] = await linesOf(t, fixture("rollback"));
  const file = write([{ ...header, source: FILL_THE_STACK + header.source }, ...rest]);
  const { stdout, stderr } = await run(["replay", file], { program });
  assert.match(stdout, /all match/, stderr);
});

test("load plays it", async (t) => {
  const game = await newGame("arena");
  writeFileSync(game.path("game.js"), FILL_THE_STACK + readFileSync(join(ROOT, "games/arena/game.js")));
  const { url } = await game.serve(t);
  const args = ["load", "rollback", "--server", url, "--players", "2", "--seconds", "1"];
  const { code, stdout, stderr } = await run(args, { program });
  assert.equal(code, 0, stdout + stderr);
});

test("serve loads okayworld's playsets that fill it", async (t) => {
  const file = join(folder(), "playsets.js");
  writeFileSync(file, FILL_THE_STACK + readFileSync(PLAYSETS_FILE));
  const server = await serve(t, { args: ["--okayworld-listen", "127.0.0.1:0", "--playsets", file], program });
  await until(() => server.stderr.includes("listening for okayworld"));
});
