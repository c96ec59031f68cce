// The SDK as it ships: its size, and the npm package in a fresh project.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { ROOT, folder, serve } from "../support/server.js";

test("bundled for browsers, minified and gzipped, it is under 18 KB", async (t) => {
  const entryPoints = [join(ROOT, "sdk/thinwire.js")];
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
  assert.ok(length < 18_000, `${length} bytes`);
});

test("the package has the server's version", () => {
  const { version } = JSON.parse(readFileSync(join(ROOT, "sdk/package.json")));
  assert.equal(version, /^version = "(.+)"$/m.exec(readFileSync(join(ROOT, "Cargo.toml"), "utf8"))[1]);
});

const CONSUMER = `
import { ThinwireError, connect, type RollbackGame, type Room } from "thinwire";
import { smoother } from "thinwire/smooth";
import { controls, enter } from "thinwire/ui";

export const entered = (): Promise<Room<{ count: number }>> => enter({ game: "duel", name: "ada" });
// @ts-expect-error There is no such control.
export const isDown = () => controls({ up: "ArrowUp" }).down;

export const game: RollbackGame<{ count: number }> = { input: { up: "flag" }, step: (state) => void state.count++ };
export const mock = (withoutKind: Omit<Room, "kind">): Room => withoutKind;
export async function play(): Promise<number> {
  const room: Room<{ count: number }> = await (await connect({ name: "ada" })).join("duel");
  room.on("close", (error) => error instanceof ThinwireError && error.code.length);
  // @ts-expect-error There is no such event.
  room.on("explode", () => {});
  // @ts-expect-error The state is typed.
  room.state.missing;
  return smoother(room, (state) => state, { teleport: 5 })().count;
}
`;

const PLAYER = `
import * as sdk from "thinwire";

const client = await sdk.connect({ url: process.argv[2], name: "ada" });
const room = await client.join("arena");
console.log(Object.keys(sdk).join(), room.state.ships[room.me].name);
await client.close();
`;

test("the packed SDK installs in a fresh project, plays, lets Node exit, and has types", async (t) => {
  const project = folder();
  const run = (command, args, cwd = project) =>
    execFileSync(command, args, { cwd, encoding: "utf8", timeout: 120_000 }).trim();
  const tarball = run("npm", ["pack", "--silent", "--pack-destination", project], join(ROOT, "sdk"));
  const files = { "package.json": '{ "type": "module" }', "play.js": PLAYER, "typed.ts": CONSUMER };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(project, name), text);
  run("npm", ["install", "--silent", "--offline", "--no-audit", `./${tarball}`]);
  const installed = readdirSync(join(project, "node_modules/thinwire"));
  assert.deepEqual(
    installed.filter((name) => /\.(rs|toml)$/.test(name)),
    [],
  );

  assert.equal(run(process.execPath, ["play.js", (await serve(t)).url]), "ThinwireError,connect ada");
  // A framework may import the interface on a server, where there is no page.
  const ui = 'console.log(Object.keys(await import("thinwire/ui")).join())';
  assert.equal(run(process.execPath, ["--input-type=module", "--eval", ui]), "controls,enter,showOptions");
  assert.equal(
    run(process.execPath, ["--input-type=module", "--eval", ui.replace("/ui", "/smooth")]),
    "smoother",
  );
  const flags = "--strict --noEmit --module nodenext --target es2022 --skipDefaultLibCheck".split(" ");
  assert.equal(run(join(ROOT, "node_modules/.bin/tsc"), [...flags, "typed.ts"]), "");
});

test("a bundle made with the default settings connects on a Node that has no WebSocket", async (t) => {
  const outfile = join(folder(), "play.mjs");
  await build({
    stdin: { contents: PLAYER.replace('"thinwire"', '"./thinwire.js"'), resolveDir: join(ROOT, "sdk") },
    // Node 20 has none, and later versions must take the same path.
    banner: { js: "delete globalThis.WebSocket;" },
    bundle: true,
    format: "esm",
    outfile,
  });
  const { url } = await serve(t);
  const output = execFileSync(process.execPath, [outfile, url], { encoding: "utf8", timeout: 120_000 });
  assert.equal(output.trim(), "ThinwireError,connect ada");
});
