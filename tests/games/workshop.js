// A game that `thinwire new` wrote, for tests to change and to serve.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { folder, run, serve } from "../support/server.js";

export async function newGame(name = "duel", ...flags) {
  const cwd = folder();
  const { code, stderr } = await run(["new", name, ...flags], { cwd });
  assert.equal(code, 0, stderr);
  const path = (file = "") => join(cwd, name, file);
  const read = (file) => readFileSync(path(file), "utf8");
  return {
    cwd,
    path,
    read,
    /** Replaces text that the file has once, and returns its line's number. */
    edit(file, before, after) {
      const parts = read(file).split(before);
      assert.equal(parts.length, 2, `${file} should have this once:\n${before}`);
      writeFileSync(path(file), parts.join(after));
      return parts[0].split("\n").length;
    },
    dev: (t) => serve(t, { args: ["dev", name], cwd, data: null }),
    serve: (t) => serve(t, { args: ["--games", cwd] }),
  };
}
