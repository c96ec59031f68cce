// The package that the binary writes, with `thinwire sdk` and `thinwire new --vite`.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { thinwire } from "../../sdk/thinwire-vite.js";
import { ROOT, folder, run } from "../support/server.js";

const filesIn = (path) =>
  readdirSync(path, { recursive: true }).filter((file) => statSync(join(path, file)).isFile());

test("it has the files that npm packs, and a second run restores them", async () => {
  const cwd = folder();
  const at = (file = "") => join(cwd, "vendor/thinwire", file);
  assert.equal((await run(["sdk"], { cwd })).code, 0);
  const packed = execFileSync("npm", ["pack", "--dry-run", "--json"], { cwd: join(ROOT, "sdk") });
  assert.deepEqual(
    filesIn(at()).sort(),
    JSON.parse(packed)[0]
      .files.map(({ path }) => path)
      .sort(),
  );

  const current = readFileSync(at("thinwire/room.js"), "utf8");
  writeFileSync(at("thinwire/room.js"), "an older version");
  assert.equal((await run(["sdk"], { cwd })).code, 0);
  assert.equal(readFileSync(at("thinwire/room.js"), "utf8"), current);
});

test("neither command overwrites a maker's files, or writes some and then fails", async () => {
  const cwd = folder();
  mkdirSync(join(cwd, "mine"));
  writeFileSync(join(cwd, "mine/package.json"), '{ "name": "thinwire" }');
  for (const [args, message] of [
    [["sdk", "mine"], /mine has other files/],
    [["new", "mine", "--vite"], /package\.json exists already/],
    [["new", "my game", "--vite"], /only ASCII letters.*"my game"/],
    [["new", "cars", "--vite", "--relay"], /cannot be used with/],
  ]) {
    const { code, stderr } = await run(args, { cwd });
    assert.ok(code > 0 && message.test(stderr), stderr);
  }
  assert.deepEqual(readdirSync(cwd, { recursive: true }), ["mine", join("mine", "package.json")]);
});

test("the plugin names a wrong option", () => {
  assert.throws(() => thinwire(), /needs a `name`/);
  assert.throws(() => thinwire({ name: "../up" }), /needs a `name`/);
  assert.throws(() => thinwire({ name: "duel", server: "" }), /no option named server/);
  assert.throws(() => thinwire({ name: "duel", url: "example.com" }), /address such as/);
});
