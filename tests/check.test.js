// `thinwire check` passes sound games, and names the fault in games that are broken on purpose.

import assert from "node:assert/strict";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { skip } from "./support/browser.js";
import { ROOT, folder, run } from "./support/server.js";

const BROWSER = process.env.CHROMIUM ? `--browser=${process.env.CHROMIUM}` : "--browser";

/** Checks a game whose file has `top` as its first line and the body of `step` as its third. */
function check({ top = "", step = "", rest = "" }, flags = [], options = {}) {
  const cwd = folder();
  const head = 'input: { up: "flag" }, commands: { say: {} }, setup: () => ({ n: 0, who: {} })';
  const context = "{ frame, inputs, commands, players, random }";
  const text = `${top}\nexport default { ${head}, step(state, ${context}) {\n${step}\n}, ${rest} };`;
  writeFileSync(join(cwd, "game.js"), text);
  return run(["check", ...(flags.includes("--frames") ? [] : ["--frames", "300"]), ...flags], {
    cwd,
    ...options,
  });
}

describe("thinwire check", { concurrency: 2 }, () => {
  test("the examples pass, with no warning about their rules", async () => {
    const arena = await run(["check", join(ROOT, "games/arena"), "--frames", "700"]);
    assert.doesNotMatch(arena.stderr, /\*\*|same object/);
    assert.match(
      arena.stdout,
      /16 bots.*\n.*700 frames with up to 16 players.*\n.*200 rewinds and 28 restores/,
    );
    assert.match(arena.stdout, /A frame takes [\d.]+[µm]s/);
    assert.equal(arena.code, 0);
    const caves = await run(["check", join(ROOT, "games/caves")]);
    assert.match(caves.stdout, /relay game/);
    assert.equal(caves.code, 0);
  });

  const START = "const START = { x: 0 };";
  const JOIN = "join(state, { id }) { state.who[id] = START; }";
  for (const [name, game, error] of [
    [
      "a counter outside the state",
      { top: "let ticks = 0;", step: "state.n = ++ticks;" },
      /frame 0 came out differently after a rewind: state\.n should be 1 but is 4\n/,
    ],
    [
      "a value that only a late joiner lacks",
      { top: "let began;", step: "began ??= frame; if (frame > 60) state.n = began;" },
      /frame 61 came out differently in a fresh runtime.*: state\.n should be 0 but is 53\n/,
    ],
    [
      "a constant that is put into the state and changed",
      { top: START, step: "for (const one of Object.values(state.who)) one.x++;", rest: JOIN },
      /came out differently.*state\.who\.\d+\.x should be/,
    ],
    [
      "NaN",
      { step: "if (frame === 41) state.who.v = [state.n / 0];" },
      /after frame 41, state\.who\.v\[0\] is NaN/,
    ],
    ["undefined", { step: "state.first = players[99];" }, /after frame 0, state\.first is undefined/],
    [
      "a Map",
      { rest: "setup: () => ({ seen: new Map() })" },
      /after `setup`, state\.seen is an instance of Map/,
    ],
    ["a timer", { step: "setTimeout(() => state.n++);" }, /game\.js:3: Error: setTimeout differs/],
    [
      "an argument that is trusted",
      { step: "for (const { argument } of commands) argument.trim();" },
      /frame \d+ failed.*game\.js:3: TypeError[^]*player \d+ sent say with the argument/,
    ],
    [
      "a player who is not removed",
      { top: START, step: "for (const id in state.who) state.n += inputs[id].up;", rest: JOIN },
      /frame \d+ failed.*game\.js:3: TypeError/,
    ],
    [
      "a room that is taken never to empty",
      { step: "if (players.length) state.n = 1; else if (frame > 100) players[0].id;" },
      /frame 5\d\d failed/,
    ],
    ["a loop with no end", { step: "for (;;) state.n++;" }, /game\.js:\d: the game ran for over 1s/],
    [
      "a state over the limit",
      { step: 'if (frame === 3) state.who = Array(33).fill("x".repeat(1 << 20));' },
      /^error: after frame 3, the state is 33\.1 MiB as JSON, and the limit is 32 MiB\n$/,
    ],
    ["a wrong declaration", { rest: "maxPlayer: 2" }, /game\.js: maxPlayer is not one of/],
  ]) {
    test(`it catches ${name}`, async () => {
      const { code, stdout, stderr } = await check(game, ["--frames", "700"]);
      assert.match(stderr, error);
      assert.deepEqual([code, stdout], [1, ""]);
    });
  }

  test("a timeout is not blamed on hidden state", async () => {
    const step = "if (frame === 0) isFirst = true; if (frame === 60) while (!isFirst) state.n++;";
    const { stderr } = await check({ top: "let isFirst;", step });
    assert.match(stderr, /frame 60 failed in a fresh runtime.*ran for over 1s[^]*first run took \d/);
    assert.doesNotMatch(stderr, /outside the state/);
  });

  test("a large state passes, and is compared less often", async () => {
    const rest = "setup: () => ({ n: 0, cells: Array(160_000).fill(1 / 3) })";
    const { code, stdout, stderr } = await check({ step: "state.n++;", rest }, ["--frames", "50"]);
    assert.match(stdout, /compared after only 3 of the frames[^]*2\.90 MiB, and the limit is 32 MiB/, stderr);
    assert.equal(code, 0);
  });

  test("`**` and a shared object get warnings, and pass", async () => {
    const { code, stderr } = await check({
      top: `/** Kept. */ ${START}`,
      step: "state.n = frame ** 2;",
      rest: JOIN,
    });
    const warnings = stderr.split("\n").filter((line) => /\*\*|same object/.test(line));
    assert.match(warnings[0], /^warning: .*game\.js:3: .*Math\.pow/);
    assert.match(warnings[1], /^warning: after frame \d+, state\.who\.2 is the same object as state\.who\.1/);
    assert.deepEqual([code, warnings.length], [0, 2]);
  });

  test("a seed gives the same run again, and another seed another", async () => {
    const played = async (seed) => (await check({}, ["--seed", seed])).stdout.split("\n")[0];
    const [first, again, other] = await Promise.all(["7", "7", "8"].map(played));
    assert.equal(first, again);
    assert.notEqual(first, other);
  });

  test("a missing game or browser is named", async () => {
    assert.match((await run(["check", "nowhere"])).stderr, /nowhere\/game\.js: cannot read/);
    assert.match((await check({}, ["--browser=/no/such/browser"])).stderr, /cannot run \/no\/such\/browser/);
    assert.match((await check({}, ["--browser=false"])).stderr, /false ended before it had played/);
  });

  test("--browser finds Edge on the PATH, and the program in a macOS app", async () => {
    const cwd = folder();
    mkdirSync(join(cwd, "My Browser.app/Contents/MacOS"), { recursive: true });
    for (const [file, flag] of [
      ["microsoft-edge", "--browser"],
      ["My Browser.app/Contents/MacOS/My Browser", `--browser=${cwd}/My Browser.app/`],
    ]) {
      writeFileSync(join(cwd, file), "#!/bin/sh\n", { mode: 0o755 });
      const { stderr } = await check({}, [flag], { env: { PATH: cwd } });
      assert.ok(stderr.includes(`${file} ended before it had played`), stderr);
    }
  });

  test("Chromium agrees on the arena, and leaves no profile behind", { skip }, async () => {
    const TMPDIR = folder();
    const args = ["check", join(ROOT, "games/arena"), "--frames", "300", BROWSER];
    const { code, stdout, stderr } = await run(args, { env: { TMPDIR } });
    assert.match(stdout, /Chromium \d+ agrees on all 600 frames/, stderr);
    assert.deepEqual([code, readdirSync(TMPDIR)], [0, []]);
  });

  test("an error in Chromium alone has its stack", { skip }, async () => {
    const game = {
      top: "const fail = () => state.n;",
      step: 'if (typeof window === "object") fail();',
    };
    assert.match(
      (await check(game, [BROWSER])).stderr,
      /in the browser: frame 0: .*game\.js:1: ReferenceError.*\n {4}at fail \(.*game\.js:1:2\d\)\n {4}at step/,
    );
  });

  test("only Chromium catches what differs between engines", { skip }, async () => {
    const game = { step: "if (frame === 120) state.who.label = typeof window;" };
    assert.equal((await check(game)).code, 0);
    const { code, stderr } = await check(game, [BROWSER]);
    assert.match(
      stderr,
      /frame 120 came out differently in the browser: state\.who\.label should be "undefined"/,
    );
    assert.equal(code, 1);
  });
});
