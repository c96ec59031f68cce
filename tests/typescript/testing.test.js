// `thinwire/testing` under node:test, and that it agrees with the server. vite.test.js runs it under Vitest.

import assert from "node:assert/strict";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { loadGame } from "../../sdk/thinwire-testing.js";
import { math } from "../../sdk/thinwire/math.js";
import { guest } from "../sdk/harness.js";
import { ROOT, folder, run, serve, until } from "../support/server.js";

/** Writes these files into a new folder called `duel`, and returns its path. */
function write(files) {
  const root = join(folder(), "duel");
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
  return root;
}

const gameOf = (body) => write({ "game.js": `export default { ${body} };` });
const roomOf = async (body, settings) => (await loadGame(gameOf(body))).createRoom(settings);

const ECHO = `
  maxPlayers: 2,
  options: { map: ["classic", "big"], limit: { range: [1, 10] }, fog: "flag" },
  input: { run: "flag", aim: { angle: 8 }, power: { range: [-1, 1], steps: 4 } },
  commands: { say: { perFrame: 2, maxBytes: 20 } },
  setup: ({ options }) => ({ options, said: [], log: [] }),
  join: (state, { id, name, saved }) => state.log.push(["join", id, name, saved]),
  leave: (state, { id }) => state.log.push(["leave", id]),
  step(state, { inputs, owner, commands }) {
    Object.assign(state, { inputs, owner, sine: Math.sin(1e22) });
    if (commands.length) state.said.push(commands);
  },
  listing: ({ said }) => ({ open: !said.length })`;

test("options, inputs and commands give the state that a real room gets", async (t) => {
  const options = { limit: 3, fog: true };
  const play = (player) => {
    player.setInput({ aim: 1, power: 0.3 });
    player.command("say", { a: undefined, b: -0 });
  };
  const room = await roomOf(ECHO, { options });
  const server = await serve(t, { args: ["--games", gameOf(ECHO)] });
  const real = await (await guest(t, server)).create("duel", { options });
  play(room.join({ name: real.members.get(real.me).name }));
  play(real);
  room.step();
  await until(() => real.final.state.said.length && real.final.state.inputs[1].aim);
  assert.equal(JSON.stringify(room.state), JSON.stringify(real.final.state));
  assert.deepEqual(room.state.inputs, { 1: { run: false, aim: Math.PI / 4, power: 0.5 } });
});

test("the rules have the sandbox's Math, and a seed decides their random numbers", async () => {
  const x = Array.from({ length: 1000 }, (_, index) => index / 7).find((x) => math.sin(x) !== Math.sin(x));
  const game = await loadGame(gameOf(`setup: ({ random }) => [Math.sin(${x}), random()], step() {}`));
  const [first, again, other] = [1, undefined, 2].map((seed) => game.createRoom({ seed }).state);
  assert.equal(first[0], math.sin(x));
  assert.deepEqual(first, again);
  assert.notEqual(first[1], other[1]);
});

test("players come and go, the lowest id owns the room, and commands wait for a frame with room", async () => {
  const room = await roomOf(ECHO);
  const [first, second] = [room.join({ saved: { hat: "crown" } }), room.join({ name: "second" })];
  assert.throws(() => room.join(), { code: "full" });
  assert.deepEqual(room.listing, { open: true });
  for (const word of "abc") second.command("say", word);
  first.command("say");
  first.leave();
  room.step(2);
  const said = room.state.said.map((commands) => commands.map(({ argument }) => argument));
  assert.deepEqual(said, [[null, "a", "b"], ["c"]]);
  const log = [
    ["join", 1, "Player 1", { hat: "crown" }],
    ["join", 2, "second", {}],
    ["leave", 1],
  ];
  assert.deepEqual(
    [room.state.log, room.state.owner, room.frame, room.listing],
    [log, 2, 2, { open: false }],
  );
  assert.equal(room.join().id, 3);
  assert.throws(() => first.setInput({}), { code: "left" });
});

test("inputDelay puts a player's events off", async () => {
  const room = await roomOf(`${ECHO}, inputDelay: 2`);
  const player = room.join();
  player.setInput({ run: true });
  player.command("say");
  const seen = [1, 2, 3].map(() => (room.step(), [room.state.inputs[1].run, room.state.said.length]));
  assert.deepEqual(seen, [
    [false, 0],
    [false, 0],
    [true, 1],
  ]);
});

test("a test's own mistakes are named, and harm nothing", async () => {
  const game = await loadGame(gameOf(ECHO));
  const room = game.createRoom();
  const player = room.join();
  for (const [mistake, message] of [
    [() => game.createRoom({ options: { map: "small" } }), /map must be one of \["classic","big"\]/],
    [() => game.createRoom({ options: { limit: 1.5 } }), /limit must be a whole number from 1 to 10/],
    [() => game.createRoom({ options: { toString: 1 } }), /no option named "toString"/],
    [() => game.createRoom({ map: "big" }), /no setting named map/],
    [() => game.createRoom({ seed: -1 }), /seed/],
    [() => room.join({ saved: { text: "x".repeat(9000) } }), /limit is 8192/],
    [() => room.step(0.5), /whole number/],
    [() => player.setInput({ power: 2 }), /power must be a number from -1 to 1/],
    [() => player.command("shout"), /no command named "shout"/],
    [() => player.command("say", "x".repeat(20)), /limit is 20/],
  ]) {
    assert.throws(mistake, message);
  }
  room.step();
  assert.deepEqual([room.state.log.length, room.state.said], [1, []]);
  await assert.rejects(loadGame(join(folder(), "absent.ts")), /no file or folder/);
  await assert.rejects(loadGame(folder()), /cannot read the game/);
  await assert.rejects(loadGame(gameOf('motion: { x: "flag" }')), /not a rollback game/);
});

test("effects, saved data, scores and results are kept, and a user who returns has theirs", async () => {
  const room = await roomOf(`
    leaderboards: { wins: "sum", best: "highest", lap: "lowest" },
    join(state, { id, saved }, { save }) { save(id, { visits: (saved.visits ?? 0) + 1, old: null }) },
    step(state, { frame, players, emit, score, report }) {
      const data = { frame };
      if (frame === 1) emit("bell"), emit("kick", data, "key"), report(data);
      data.frame = "changed later";
      for (const { id } of players) for (const board of ["wins", "best", "lap"]) score(id, board, [5, 9, 2, 4][frame]);
    }`);
  const first = room.join({ user: "same", saved: { old: 1, hat: "cap" } });
  room.step(2);
  first.leave();
  room.step();
  const again = room.join({ user: "same" });
  room.step();
  assert.deepEqual(
    [again.saved, again.scores],
    [
      { hat: "cap", visits: 2 },
      { wins: 20, best: 9, lap: 2 },
    ],
  );
  assert.deepEqual(room.results, [{ frame: 1 }]);
  assert.deepEqual(room.effects, [
    { name: "bell", data: null, key: null, frame: 1 },
    { name: "kick", data: { frame: 1 }, key: "key", frame: 1 },
  ]);
});

test("the state goes through JSON between frames", async () => {
  const room = await roomOf("step(state) { state.a ? state.a.n++ : (state.a = state.b = { n: 0 }) }");
  room.step(2);
  assert.deepEqual(room.state, { a: { n: 1 }, b: { n: 0 } });
});

const text = (length) => `"x".repeat(${length})`;
const nested = (levels) => `${"[".repeat(levels)}0${"]".repeat(levels)}`;
/** Statements for one frame, and what both the server and a test room say. The limits' edges pass. */
const FAULTS = [
  [
    `emit("a", ${text(1017)}); save(id, { a: ${text(8184)} }); report(${text(16_382)}); score(id, "wins", 9007199254740992)`,
  ],
  [`emit("a", ${text(1018)})`, /an effect takes 1025 bytes as JSON, and the limit is 1024/],
  [`save(id, { a: ${text(8185)} })`, /saved data takes 8193 bytes as JSON, and the limit is 8192/],
  [`report(${text(16_383)})`, /a result takes 16385 bytes as JSON, and the limit is 16384/],
  ["for (let i = 0; i < 1004; i++) emit('a'); for (let i = 0; i < 20; i++) report(i)"],
  ["for (let i = 0; i < 1025; i++) emit('a')", /over 1024 calls/],
  ["for (let i = 0; i < 21; i++) report(i)", /20 results at once/],
  [`report(${nested(48)}); save(id, { a: ${nested(47)} }); emit("a", ${nested(49)})`],
  [`report(${nested(49)})`, /`report`.* nested 48 levels deep at most/],
  [`save(id, { a: ${nested(48)} })`, /`save`.* nested 48 levels deep at most/],
  // Half of a surrogate pair leaves the rules as U+FFFD, in three bytes.
  [String.raw`emit("a", "\ud83d".repeat(339))`],
  ["emit(1)", /`emit`.* takes a name as text/],
  ["save(id, [])", /the values must be an object/],
  ["save(String(id), {})", /a player's id, as a number/],
  ["score(9999, 'wins', 1)", /player 9999 is not in the game/],
  ["score(id, 'losses', 1)", /no leaderboard named "losses"/],
  ["score(id, 'wins', NaN)", /a finite number/],
  ["score(id, 'wins', 1e16)", /within 2\^53 of 0/],
  ["state.listing = { open: 1 }", /`listing` gave 1 for `open`/],
  [`state.listing = { a: ${text(505)} }`, /`listing` gave 513 bytes/],
];

test("what ends a real room ends a test's room, at the same limits", async (t) => {
  const sourceOf = (statements) => `export default {
    leaderboards: { wins: "sum" },
    listing: (state) => state.listing ?? {},
    step(state, { commands, emit, save, score, report }) {
      for (const { player: id } of commands) { state.isDone = true; ${statements} }
    },
    commands: { go: {} },
  }`;
  const games = write(Object.fromEntries(FAULTS.map(([it], index) => [`${index}/game.js`, sourceOf(it)])));
  const client = await guest(t, await serve(t, { args: ["--games", games] }));
  for (const [index, [statements, message]] of FAULTS.entries()) {
    const real = await client.create(String(index));
    let reason;
    real.on("close", (error) => (reason = error.message));
    real.command("go");
    await until(() => reason || (!message && real.final.state.isDone), statements);
    assert.match(reason ?? "", message ?? /^$/, statements);
    await real.leave();

    const room = (await loadGame(join(games, String(index)))).createRoom();
    const play = () => (room.step(), room.listing);
    const player = room.join();
    room.step();
    player.command("go");
    if (!message) assert.deepEqual(play(), {});
    else for (const again of [play, () => room.step()]) assert.throws(again, message, statements);
  }
});

test("a listing that throws ends the room, though the test never reads it", async () => {
  const room = await roomOf("step() {}, listing: (state) => ({ leader: state.leader.name })");
  assert.throws(() => room.step(), { name: "TypeError", stack: /game\.js:1:/ });
});

test("rules may report each join and each leave, however many there are", async () => {
  const hook = (name) => `${name}(state, { id }, { report }) { report(id) }`;
  const room = await roomOf(`maxPlayers: 30, step() {}, ${hook("join")}, ${hook("leave")}`);
  for (let round = 0; round < 2; round++) {
    const players = Array.from({ length: 30 }, () => room.join());
    room.step();
    for (const player of players) player.leave();
    room.step();
  }
  assert.equal(room.results.length, 120);
});

test("a released game's own method named listing is left alone, as on the server", async () => {
  const room = await roomOf(`
    setup: () => [],
    listing(shop, item) { shop.push(item.name) },
    step(shop) { this.listing(shop, { name: "hat" }) }`);
  room.step();
  assert.deepEqual([room.state, room.listing], [["hat"], undefined]);
});

test("a state that JSON would change is named, as check names it", async () => {
  for (const [value, message] of [
    ["[{ x: NaN }]", /state\.a\[0\]\.x is NaN, which does not survive saving/],
    ["new Map()", /state\.a is .*Map, which does not survive saving/],
    ["undefined", /state\.a is undefined/],
    ["state", /state\.a .*leads back/],
  ]) {
    const path = gameOf(`step(state) { state.a = ${value} }`);
    assert.match((await run(["check", path])).stderr, message);
    const room = (await loadGame(path)).createRoom();
    assert.throws(() => room.step(), message);
  }
});

test("TypeScript in several files is bundled with the project's config, and errors name its lines", async (t) => {
  const root = write({
    "vite.config.mjs": 'export default { resolve: { alias: { "@": "/src" } }, define: { LIMIT: "2" } };',
    "src/game.ts": `
      import { defineGame } from "thinwire/game";
      import { hear } from "@/hear";
      export default defineGame({
        commands: { say: { perFrame: 4, accepts: (text) => typeof text === "string" }, wave: {} },
        effects: {} as { bell: null },
        setup: () => ({ heard: [] as unknown[] }),
        join: (state, _, { commands }) => state.heard.push(commands.length),
        step: (state, { commands }) => commands.forEach(({ argument }) => hear(state.heard, argument)),
      });`,
    "src/unused.css": "p { color: red }",
    "src/hear.ts": `declare const LIMIT: number; import "./unused.css";

      export function hear(heard: unknown[], argument: unknown): void {
        if (heard.push(argument) > LIMIT + 1) throw new RangeError("too much talk");
      }`,
  });
  mkdirSync(join(root, "node_modules"));
  symlinkSync(join(ROOT, "sdk"), join(root, "node_modules/thinwire"), "junction");
  const before = process.cwd();
  process.chdir(root);
  t.after(() => process.chdir(before));

  const room = (await loadGame("src/game.ts")).createRoom();
  const player = room.join();
  for (const argument of [1, "hello", { length: 1 }]) player.command("say", argument);
  player.command("wave", 7);
  room.step();
  assert.deepEqual(room.state.heard, [2, "hello", 7], "the rules get only the commands that are accepted");
  player.command("wave");
  assert.throws(() => room.step(), {
    name: "RangeError",
    stack: /src\/hear\.ts:4:[^]*src\/game\.ts:9:[^]*testing\.test\.js/,
  });
  assert.equal(process.env.NODE_ENV, undefined);
});
