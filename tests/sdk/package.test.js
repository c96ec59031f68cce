// The SDK as it ships: its size, and the npm package in a fresh project.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const root = fileURLToPath(new URL("../..", import.meta.url));

test("bundled for browsers, minified and gzipped, it is under 15 KB", async (t) => {
  const entryPoints = [join(root, "sdk/thinwire.js")];
  const { outputFiles, warnings } = await build({
    entryPoints,
    bundle: true,
    minify: true,
    format: "esm",
    write: false,
  });
  const { length } = gzipSync(outputFiles[0].contents);
  t.diagnostic(`${length} bytes`);
  assert.deepEqual(warnings, []);
  assert.ok(length < 15_000, `${length} bytes`);
});

test("the package has the server's version", () => {
  const { version } = JSON.parse(readFileSync(join(root, "sdk/package.json")));
  assert.equal(version, /^version = "(.+)"$/m.exec(readFileSync(join(root, "Cargo.toml"), "utf8"))[1]);
});

const CONSUMER = `
import { ThinwireError, connect, type RollbackGame, type Room } from "thinwire";

export const game: RollbackGame<{ count: number }> = { input: { up: "flag" }, step: (state) => void state.count++ };
export async function play(): Promise<number> {
  const room: Room<{ count: number }> = await (await connect({ name: "ada" })).join("duel");
  room.on("close", (error) => error instanceof ThinwireError && error.code.length);
  // @ts-expect-error There is no such event.
  room.on("explode", () => {});
  // @ts-expect-error The state is typed.
  room.state.missing;
  return room.state.count;
}
`;

test("the packed SDK imports in a fresh project, with types", (t) => {
  const project = mkdtempSync(join(tmpdir(), "thinwire-sdk-"));
  t.after(() => rmSync(project, { recursive: true }));
  const run = (command, args, cwd = project) => execFileSync(command, args, { cwd, encoding: "utf8" }).trim();
  const tarball = run("npm", ["pack", "--silent", "--pack-destination", project], join(root, "sdk"));
  mkdirSync(join(project, "node_modules/thinwire"), { recursive: true });
  run("tar", ["xzf", tarball, "--strip-components=1", "-C", "node_modules/thinwire"]);

  const exported = run("node", [
    "-e",
    'import("thinwire").then((sdk) => console.log(Object.keys(sdk).join()))',
  ]);
  assert.equal(exported, "ThinwireError,connect");
  writeFileSync(join(project, "play.mts"), CONSUMER);
  const flags = [
    "--strict",
    "--noEmit",
    "--module",
    "nodenext",
    "--target",
    "es2022",
    "--skipDefaultLibCheck",
  ];
  assert.equal(run(join(root, "node_modules/.bin/tsc"), [...flags, "play.mts"]), "");
});
