// Game folders: loading them, changing them under a running server, and which of their files are served.

import assert from "node:assert/strict";
import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { run, serve, until } from "../support/server.js";
import { guest, host, joiner } from "../sdk/harness.js";
import { newGame } from "./workshop.js";

/** Unlike `fetch`, it sends the path as it is written. */
const request = ({ port }, path, headers) =>
  new Promise((resolve, reject) => {
    const done = async (reply) =>
      resolve({ status: reply.statusCode, ...reply.headers, body: await text(reply) });
    get({ host: "127.0.0.1", port, path, headers, agent: false }, done).on("error", reject);
  });

test("a room keeps its rules, also for joiners and across a restart, and new rooms get the new ones", async (t) => {
  const game = await newGame();
  game.edit(
    "game.js",
    "    for (const { id } of players) {",
    "    state.version = 1;\n    for (const { id } of players) {",
  );
  const server = await game.serve(t);
  const old = await host(t, server, "duel");
  game.edit("game.js", "version = 1", "version = 2");

  const [late, fresh] = [await joiner(t, server, old), await host(t, server, "duel")];
  assert.equal((await (await guest(t, server)).join("duel")).code, fresh.code);
  const expectVersions = async () => {
    for (const [room, version] of [
      [old, 1],
      [late, 1],
      [fresh, 2],
    ]) {
      // A second later, the server has sent a hash of its own state.
      const frame = room.frame + 30;
      await until(() => room.final.frame > frame);
      assert.deepEqual([room.state.version, room.heard.desync], [version, []]);
    }
  };
  await expectVersions();
  await server.restart();
  await expectVersions();
});

test("rules that no longer load are logged once, and new rooms get the last that did", async (t) => {
  const game = await newGame();
  const server = await game.serve(t);
  const line = game.edit("game.js", "runner.score++", "runner.score+++");
  for (let count = 0; count < 2; count++) assert.ok((await host(t, server, "duel")).state.coin);
  game.edit("game.js", "score+++", "score += 2");
  await host(t, server, "duel");
  await until(() => server.stderr.includes("changed rules"));
  assert.equal(server.stderr.split(`${game.path("game.js")}:${line}: SyntaxError`).length, 2, server.stderr);
});

test("a wrong game stops the start, with its file and its field or line", async () => {
  const game = await newGame();
  const step = "step() {}";
  for (const [source, fault] of [
    [`export default { ${step}, input: { aim: { angle: 1 } } }`, /: .*input\.aim/],
    [`export default { ${step}, maxPlayer: 4 }`, /: .*maxPlayer/],
    [`export default { ${step}, commands: { fire: { perFrame: 0 } } }`, /: .*commands\.fire\.perFrame/],
    ['export default { motion: { x: { position: "fine" } } }', /: .*motion\.x/],
    ["export default {}", /: .*`step`.*`motion`/],
    [`export const game = { ${step} }`, /: .*export default/],
    [`\r\n\r\nexport default { ${step}`, /:3: SyntaxError/],
    [Buffer.from(`\ufeffexport default { ${step} }`, "utf16le"), /: .*not UTF-8/],
    [Buffer.from(`export default { title: "Café", ${step} }`, "latin1"), /: .*not UTF-8/],
  ]) {
    writeFileSync(game.path("game.js"), source);
    const { code, stderr } = await run(["--games", game.cwd, "--listen", "127.0.0.1:0"]);
    assert.equal(code, 1, stderr);
    assert.match(stderr.split(game.path("game.js"))[1] ?? "", fault, stderr);
  }
});

test("a game.js with a byte order mark and CRLF plays, under a name with spaces and accents", async (t) => {
  const game = await newGame("café duel");
  writeFileSync(game.path("game.js"), `\ufeff${game.read("game.js").replaceAll("\n", "\r\n")}`);
  const server = await game.serve(t);
  assert.equal((await host(t, server, "café duel")).state.runners[1].name, "ada");
  assert.equal((await request(server, "/games/caf%C3%A9%20duel/")).body, game.read("index.html"));
});

test("a game's files are served with their types, and asked for again only if they changed", async (t) => {
  const game = await newGame();
  mkdirSync(game.path("art"));
  const large = "0123456789".repeat(30_000);
  writeFileSync(game.path("art/Map.SVG"), large);
  const server = await game.serve(t);
  const page = await request(server, "/games/duel/");
  assert.deepEqual([page.body, page["content-type"]], [game.read("index.html"), "text/html; charset=utf-8"]);
  assert.equal((await request(server, "/games/duel?room=B")).location, "/games/duel/?room=B");
  assert.equal((await request(server, "/thinwire.js"))["access-control-allow-origin"], "*");

  const map = await request(server, "/games/duel/art/Map.SVG");
  assert.deepEqual([map.body === large, map["content-type"]], [true, "image/svg+xml"]);
  const askAgain = () => request(server, "/games/duel/art/Map.SVG", { "if-none-match": map.etag });
  assert.equal((await askAgain()).status, 304);
  writeFileSync(game.path("art/Map.SVG"), "new");
  assert.equal((await askAgain()).body, "new");
});

test("a game's folder serves nothing outside itself, no dotfiles and none of the server's own", async (t) => {
  const game = await newGame();
  for (const folder of [".git", "art"]) mkdirSync(game.path(folder));
  for (const file of ["../outside.txt", ".env", ".git/config", "art/.hidden"])
    writeFileSync(game.path(file), "private");
  writeFileSync(game.path("thinwire.toml"), "# private");
  const links = { "out.txt": "../outside.txt", up: "..", "env.txt": ".env", "alias.js": "page.js" };
  for (const [link, target] of Object.entries(links)) symlinkSync(target, game.path(link));
  const server = await serve(t, { args: ["--games", "."], cwd: game.path(), data: "saved" });

  assert.equal((await request(server, "/games/duel/alias.js")).body, game.read("page.js"));
  const outside = join(game.cwd, "outside.txt");
  const saved = readdirSync(game.path("saved")).map((file) => `saved/${file}`);
  assert.ok(saved.length > 0);
  const paths = [
    ...[
      "../outside.txt",
      "..%2foutside.txt",
      "%2e%2e/outside.txt",
      "art/../../outside.txt",
      "..%5coutside.txt",
    ],
    ...[outside, encodeURIComponent(outside), "out.txt", "up/outside.txt", "page.js%00", "art", "art/"],
    ...[".env", "%2eenv", ".git/config", "art/.hidden", "env.txt", "thinwire.toml", ...saved],
  ].map((path) => `/games/duel/${path}`);
  paths.push("/games/../outside.txt", "/games/%2e%2e/outside.txt", "/games/arena/../caves/game.js");
  paths.push("/assets/../Cargo.toml", "/assets/..%2fCargo.toml", "/thinwire/..%2fpackage.json");
  for (const path of paths) assert.equal((await request(server, path)).status, 404, path);
});

test("with --examples=false only the operator's games are served", async (t) => {
  const server = await serve(t, { args: ["--examples=false", "--games", (await newGame()).cwd] });
  const { games } = await (await guest(t, server)).list();
  assert.deepEqual(
    games.map(({ name }) => name),
    ["duel"],
  );
  assert.equal((await request(server, "/games/arena/")).status, 404);
});
