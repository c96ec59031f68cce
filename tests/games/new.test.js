// `thinwire new`. tests/browser/dev.test.js plays what it writes.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT, folder, run } from "../support/server.js";
import { newGame } from "./workshop.js";

for (const flags of [[], ["--relay"]]) {
  test(`${["new", ...flags].join(" ")} writes under 60 lines, whose types an editor finds`, async () => {
    const game = await newGame("duel", ...flags);
    const written = readdirSync(game.path()).filter((file) => !file.endsWith(".d.ts"));
    assert.deepEqual(written.sort(), ["game.js", "index.html", "jsconfig.json", "page.css", "page.js"]);
    assert.ok(written.map(game.read).join("").match(/\n/g).length < 60);

    game.edit("game.js", "export default {", 'export default { maxPlayers: "many",');
    game.edit("page.js", "const pen", "room.leaf();\nconst pen");
    const tsc = [join(ROOT, "node_modules/typescript/bin/tsc"), "--project", "jsconfig.json", "--strict"];
    const { stdout } = spawnSync(process.execPath, tsc, { cwd: game.path(), encoding: "utf8" });
    assert.match(stdout, /^game\.js.*\n +.*'maxPlayers'.*\n +.*\npage\.js.*'leaf'.*\n$/);
  });
}

test("new overwrites nothing, and makes no hidden game", async () => {
  const cwd = folder();
  mkdirSync(join(cwd, "duel"));
  writeFileSync(join(cwd, "duel/index.html"), "mine");
  for (const [name, message] of [
    ["duel", /duel.index\.html exists already/],
    [".duel", /hidden/],
    ["duel/index.html/game", /cannot make the folder/],
  ]) {
    const { code, stderr } = await run(["new", name], { cwd });
    assert.deepEqual([code, message.test(stderr)], [1, true], stderr);
  }
  assert.deepEqual(readdirSync(cwd, { recursive: true }), ["duel", join("duel", "index.html")]);
});

test("dev without a game says how to get one", async () => {
  const { code, stderr } = await run(["dev", "nothing"]);
  assert.equal(code, 1);
  assert.match(stderr, /nothing has no game\.js.*thinwire new/);
});
