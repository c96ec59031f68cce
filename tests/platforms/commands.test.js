// The main commands, with nothing in the tests that needs one system. `.ci/windows` runs them under Wine.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { newGame } from "../games/workshop.js";
import { playArena, recordings } from "../recordings/play.js";
import { host, joiner } from "../sdk/harness.js";
import { folder, run, serve, until } from "../support/server.js";
import { IS_WINDOWS } from "./target.js";

/** Unlike `fetch`, it sends the path as it is written. */
const request = ({ port }, path) =>
  new Promise((resolve, reject) => {
    const done = async (reply) => resolve({ status: reply.statusCode, body: await text(reply) });
    get({ host: "127.0.0.1", port, path, agent: false }, done).on("error", reject);
  });

async function succeeds(args, options) {
  const { code, stdout, stderr } = await run(args, options);
  assert.equal(code, 0, stdout + stderr);
  return stdout;
}

test("new writes a game that check passes and serve plays", async (t) => {
  const game = await newGame("café duel");
  const report = await succeeds(["check", "café duel", "--frames", "100"], { cwd: game.cwd });
  assert.match(report, /takes [\d.]+[µm]s on average and [\d.]+[µm]s[^]*café duel.game\.js passes/);
  const server = await game.serve(t);
  const ada = await host(t, server, "café duel");
  const bob = await joiner(t, server, ada);
  await until(() => bob.final.frame > 60);
  assert.deepEqual([ada.heard.desync, bob.heard.desync, bob.state.runners[1].name], [[], [], "ada"]);
  for (const path of ["/", "/thinwire/room.js", "/games/arena/", "/games/caf%C3%A9%20duel/page.js"]) {
    assert.equal((await request(server, path)).status, 200, path);
  }
});

test("new --vite writes the project with the SDK in it", async () => {
  const game = await newGame("duel", "--vite");
  assert.ok(["src/game.ts", "vendor/thinwire/thinwire/room.js"].map(game.path).every(existsSync));
});

test("a name that Windows cannot have is refused there, and gets a warning elsewhere", async () => {
  const devices = ["con", "NUL", "aux.v2", "com1", "LPT9"];
  for (const name of [...devices, "duel.", "duel ", "what?", "du:el"]) {
    const cwd = folder();
    const { code, stderr } = await run(["new", name], { cwd });
    assert.match(stderr, devices.includes(name) ? /Windows keeps that name/ : /Windows (drops|allows)/, name);
    assert.deepEqual([code, readdirSync(cwd)], IS_WINDOWS ? [1, []] : [0, [name]]);
  }
  for (const name of ["console", "com10", "null"]) assert.equal((await run(["new", name])).stderr, "");
});

test("a file is served only by its exact name, so no alias reaches a private one", async (t) => {
  const game = await newGame();
  mkdirSync(game.path("Art"));
  for (const file of ["Art/Ship.svg", "Art/a long name.svg", "../outside.txt", ".env", "thinwire.toml"]) {
    writeFileSync(game.path(file), "# text");
  }
  const server = await serve(t, { args: ["--games", "."], cwd: game.path(), data: "saved" });
  assert.equal((await request(server, "/games/duel/Art/Ship.svg")).body, "# text");
  assert.ok(existsSync(game.path("saved/thinwire.db")));
  for (const path of [
    ...[
      "art/Ship.svg",
      "Art/ship.svg",
      "INDEX.HTML",
      "Art/ALONGN~1.SVG",
      "page.js.",
      "page.js%20",
      "Art./Ship.svg",
    ],
    ...["page.js::$DATA", "Art%5cShip.svg", "..%5coutside.txt", "C:outside.txt", "nul", "con", "Art/aux.svg"],
    ...[
      "SAVED/thinwire.db",
      "saved./thinwire.db",
      "THINWIRE.TOML",
      "thinwire.toml.",
      "THINWI~1.TOM",
      "ENV~1",
    ],
  ]) {
    assert.equal((await request(server, `/games/duel/${path}`)).status, 404, path);
  }
  if (IS_WINDOWS)
    assert.match((await request(server, "/games/duel/art/ship.svg")).body, /Letter case counts/);
});

test("rules in Game.js are refused on every system", async () => {
  const game = await newGame();
  renameSync(game.path("game.js"), game.path("Game.js"));
  for (const args of [["--listen", "127.0.0.1:0", "--games"], ["check"]]) {
    const { code, stderr } = await run([...args, "duel"], { cwd: game.cwd });
    assert.match(stderr, IS_WINDOWS ? /game\.js: its name on disk has capitals/ : /game\.js/);
    assert.equal(code, 1);
  }
});

test("dev reloads a file that was saved", async (t) => {
  const game = await newGame();
  const server = await game.dev(t);
  const line = game.edit("game.js", "runner.score++", "runner.score+++");
  await until(() => server.stderr.includes(`game.js:${line}: SyntaxError`));
  assert.doesNotMatch(server.stderr, /\\\\\?\\/);
});

test("a running server has its folder's lock, and can be backed up", async (t) => {
  const server = await serve(t);
  const room = await host(t, server, "arena");
  const cwd = folder();
  writeFileSync(join(cwd, "state.json"), JSON.stringify({ config: {}, users: {}, instances: {} }));
  const replace = ["import", "okayworld", "state.json", "--replace", "--data", server.data];
  assert.match((await run(replace, { cwd })).stderr, /a server is using/);
  await until(async () => {
    const data = folder();
    await succeeds(["backup", data, "--data", server.data]);
    assert.deepEqual(readdirSync(data), ["thinwire.db"]);
    const restored = await serve(t, { data });
    return joiner(t, restored, room).catch(() => restored.kill("SIGKILL").then(() => false));
  }, "a backup that has the room");
});

test("a room is recorded, and replay verifies it", async (t) => {
  const server = await serve(t, { args: ["--record"] });
  await playArena(t, server);
  const file = await until(() => recordings(server)[0]);
  await until(async () => (await run(["replay", file])).stdout.includes("all match"));
});

for (const kind of ["rollback", "relay", "noita"]) {
  test(`load ${kind} loses nothing`, async (t) => {
    const env = { JWT_SECRET: "a secret for this test, of over 32 bytes" };
    const { url } = await serve(t, { env });
    const args = ["load", kind, "--server", url, "--players", "4", "--seconds", "2"];
    assert.match(await succeeds(args, { env }), /\d/);
  });
}
