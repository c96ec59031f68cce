// What a game's author is told by `check`, `dev` and the server's log: `console`, stacks and warnings.

import assert from "node:assert/strict";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { connect } from "../../sdk/thinwire.js";
import { folder, run, serve, until } from "../support/server.js";
import { BUNDLED_FAULT, bundleGame } from "./bundled.js";

/** A game's folder. The body of `step` is on line 3. */
function written(step, { top = "", setup = "{ n: 0 }" } = {}) {
  const cwd = folder();
  const text = `${top}\nexport default { setup: () => (${setup}), step(state, { frame }) {\n${step}\n} };`;
  writeFileSync(join(cwd, "game.js"), text);
  return cwd;
}

const check = (cwd, frames = 60) => run(["check", "--frames", String(frames)], { cwd });
const dev = (t, cwd) => serve(t, { args: ["dev", cwd], data: null });

/** Takes a seat in the game in `cwd`. Its rules get a console that keeps the test's own output clean. */
async function play(t, server, cwd) {
  t.mock.method(console, "log", () => {});
  const client = await connect(server.url);
  t.after(() => client.close());
  return client.join(cwd.split("/").at(-1));
}

describe("console", () => {
  const LOGGING = [
    'console.log("at", frame);',
    { top: 'console.log("top");', setup: 'console.info("new") ?? {}' },
  ];
  const expected = (frames) => [
    "[load] top",
    "[setup] new",
    ...Array.from({ length: frames }, (_, frame) => `[frame ${frame}] at ${frame}`),
  ];
  const printed = ({ stderr }) => stderr.split("\n").filter((line) => line.startsWith("["));

  test("check prints each frame once, although it runs it several times", async () => {
    assert.deepEqual(printed(await check(written(...LOGGING), 250)), expected(250));
  });

  test("dev prints each frame once, and a server prints nothing", async (t) => {
    const cwd = written(...LOGGING);
    const [developed, served] = [await dev(t, cwd), await serve(t, { args: ["--games", cwd] })];
    const [room] = [await play(t, served, cwd), await play(t, developed, cwd), await play(t, developed, cwd)];
    await until(() => developed.stderr.includes("[frame 20]") && room.final.frame > 20);
    assert.deepEqual(printed(developed).slice(0, 22), expected(20));
    assert.doesNotMatch(served.stderr + served.stdout, /\[frame|\[load|at \d/);
  });

  test("it shows any value, and never changes the game", async () => {
    const cwd = written(`if (frame) return;
      const loop = { list: [1, NaN, undefined, "a"], "a b": new Map([[1, new Set([2n])]]) };
      console.warn(Object.assign(loop, { loop }), -0, Symbol("s"), new TypeError("no"), Object.create(null));
      console.error("%s has %d%c", "Ann", 3, "color: red", [[[[[1]]]]]);
      console.log({ get n() { return ++state.n; }, toString() { state.n++; } });
      console.log(new Proxy({}, { ownKeys() { throw 1; } }));
      console.assert(true, "held"), console.assert(false, "broke"), console.groupEnd();`);
    const result = await check(cwd);
    assert.deepEqual(printed(result), [
      '[frame 0] warning: {list: [1, NaN, undefined, "a"], "a b": Map [[1, Set [2]]], loop: [Circular]} -0 Symbol(s) TypeError: no {}',
      "[frame 0] error: Ann has 3 [[[[[…]]]]]",
      "[frame 0] {n: [Getter], toString: [Function toString]}",
      "[frame 0] (a value that cannot be shown)",
      "[frame 0] assertion failed: broke",
    ]);
    assert.equal(result.code, 0);
  });

  test("messages are limited in number and in length", async () => {
    const flood = printed(await check(written("for (let i = 0; i < 50; i++) console.log(i);"), 150));
    assert.equal(flood.length, 2 * 201);
    assert.equal(flood[200], "[frame 4] (over 200 messages in 100 frames: no more until frame 100)");
    assert.equal(flood[201], "[frame 100] 0");
    const long = printed(await check(written('console.log("😀".repeat(1e5)), console.log(Array(1e9));'), 1));
    assert.deepEqual(
      long.map((line) => line.length < 2020 && line.endsWith("…")),
      [true, true],
    );
  });

  test("nothing that the rules print or throw is obeyed by a terminal", async () => {
    const { stderr } = await check(
      written('const text = "\\x1b[2J\\r\\x9b\\u202e\\nerror: ours"; console.log(text); throw text;'),
    );
    assert.ok(stderr.startsWith("[frame 0] \\u{1b}[2J\\u{d}\\u{9b}\\u{202e}\n  error: ours\n"), stderr);
    assert.doesNotMatch(stderr.replaceAll("\n", ""), /[\p{Cc}\u202e]/u);
  });
});

describe("stacks", () => {
  test("an error has the calls that led to it, and none of the sandbox's", async () => {
    const { stderr } = await check(
      written("  [1].forEach(() => fail());", { top: "const fail = () => nothing();" }),
    );
    assert.match(
      stderr,
      /game\.js:1: ReferenceError.*\n {4}at fail \(\.\/game\.js:1:(20|14)\)\n {4}at \.\/game\.js:3:\d+\n {4}at step \(\.\/game\.js:3:\d+\)\n(?! {4}at)/,
    );
  });

  for (const sourcemap of ["inline", "linked", "external"]) {
    test(`check follows a source map that is ${sourcemap}`, async () => {
      const cwd = folder();
      await bundleGame(cwd, sourcemap);
      assert.match((await check(cwd)).stderr, BUNDLED_FAULT);
    });
  }

  test("a damaged map gets a warning, and the error names game.js", async () => {
    const cwd = folder();
    await bundleGame(cwd, "linked");
    const map = readFileSync(join(cwd, "game.js.map"), "utf8");
    for (const damaged of [
      "",
      map.slice(0, 100),
      map.replace('"mappings": "', '"mappings": "AgBAA,'),
      "[]",
    ]) {
      writeFileSync(join(cwd, "game.js.map"), damaged);
      assert.match(
        (await check(cwd)).stderr,
        /^warning: cannot use .*game\.js\.map: .*\n.*game\.js:1: RangeError/,
      );
    }
  });

  test("the log follows a map that was written after the rules, and players get no stack", async (t) => {
    const cwd = folder();
    await bundleGame(cwd, "linked");
    renameSync(join(cwd, "game.js.map"), join(cwd, "later"));
    const server = await serve(t, { args: ["--games", cwd] });
    renameSync(join(cwd, "later"), join(cwd, "game.js.map"));
    const room = await play(t, server, cwd);
    const { message } = await new Promise((resolve) => room.on("close", resolve));
    assert.match(message, /^[\w-]+\/src\/ball\.ts:4: RangeError: no ball$/);
    await until(() => server.stderr.includes("a game failed"));
    assert.match(
      server.stderr,
      /stack="\w+ \(\S+\/src\/ball\.ts:4:\d+\) < step \(\S+\/src\/rules\.ts:7:\d+\)"/,
    );
  });
});

describe("a source map's names", () => {
  for (const [kind, source, told] of [
    ["an absolute path", "/home/maker/rules.ts", /^rules\.ts:1: Error: no$/],
    ["a Windows path", "C:\\Users\\maker\\rules.ts", /^rules\.ts:1: Error: no$/],
    ["a very long name", "a".repeat(100_000), /^[\w-]+\/game\.js:3: Error: no$/],
  ]) {
    test(`players are not told ${kind}`, async (t) => {
      const cwd = written('if (frame > 9) throw new Error("no");');
      const map = { version: 3, sources: [source], names: [], mappings: ";;AAAA" };
      writeFileSync(join(cwd, "game.js.map"), JSON.stringify(map));
      const room = await play(t, await serve(t, { args: ["--games", cwd] }), cwd);
      const { message } = await new Promise((resolve) => room.on("close", resolve));
      assert.match(message.slice(0, 200), told);
    });
  }
});

describe("dev names a value that saving would lose", () => {
  for (const [step, options, warning] of [
    ["if (frame === 5) state.v = [0 / 0];", {}, "after frame 5, state.v[0] is NaN"],
    ["", { setup: "{ seen: new Map() }" }, "after `setup`, state.seen is an instance of Map"],
  ]) {
    test(warning, async (t) => {
      const cwd = written(step, options);
      const server = await dev(t, cwd);
      const room = await play(t, server, cwd);
      await until(() => server.stderr.includes("warning") && room.final.frame > 20);
      assert.equal(server.stderr.split("does not survive").length, 2);
      assert.ok(server.stderr.includes(`warning: ${warning}, which`), server.stderr);
    });
  }
});
