// What `defineGame` infers, for the rules, the page and a unit test.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { project } from "../browser/bundlers.js";
import { ROOT } from "../support/server.js";

test("right uses compile, wrong ones do not, and a game's type can be exported", () => {
  const cwd = project("");
  copyFileSync(new URL("types.ts", import.meta.url), join(cwd, "types.ts"));
  const exported = 'import { defineGame } from "thinwire/game"; export default defineGame({ step() {} });';
  writeFileSync(join(cwd, "exported.ts"), exported);
  const flags = "--strict --declaration --noEmit --module nodenext --target es2022 --skipDefaultLibCheck";
  const tsc = [join(ROOT, "node_modules/typescript/bin/tsc"), ...flags.split(" "), "types.ts", "exported.ts"];
  const { status, stdout } = spawnSync(process.execPath, tsc, { cwd, encoding: "utf8" });
  assert.equal(status, 0, stdout);
});
