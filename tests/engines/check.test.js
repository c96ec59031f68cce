// `thinwire check` names what no stand-in can make the same in every engine.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, test } from "node:test";
import { inEachBrowser } from "../browser/harness.js";
import { host } from "../sdk/harness.js";
import { folder, run, serve } from "../support/server.js";

/** A folder with a game that has `step` as the third line of its file. */
function game(step, setup = "({ n: 0 })") {
  const path = folder();
  writeFileSync(
    join(path, "game.js"),
    `export default { setup: () => ${setup},\nstep(state, { frame }) {\n${step}\n} };`,
  );
  return path;
}

/** The exit code, and what was printed but for the warning of slow rules, which depends on the machine. */
async function check(step, setup) {
  const { code, stderr } = await run(["check", "--frames", "20"], { cwd: game(step, setup) });
  return { code, stderr: stderr.replace(/^warning: the rules are slow.*\n/m, "") };
}

describe("thinwire check", { concurrency: 2 }, () => {
  for (const [step, warning] of [
    ["state.n = globalThis.Math.sin(frame);", "globalThis.Math.sin is the engine's own"],
    ["state.n = typeof structuredClone;", "the server has no `structuredClone`"],
    ["state.n = new Set([1]).union(new Set()).size;", "Set.prototype.union is missing from some"],
    ["state.n = [1].values().toArray();", "Iterator.prototype.toArray is missing from some"],
    ["state.n = JSON.parse('1', (key, value, more) => !more);", "the third argument of a JSON.parse reviver"],
    ["state.n = /(a)/.test('a') && !RegExp.$1;", "RegExp.$1 is undefined on the server"],
    ["state.n = /(?i:a)/.test('A');", "older engines refuse a regular expression"],
    ["state.n = 'a'.replace(/\\p{L}/u, '');", "what \\p{...} matches depends"],
    ["state.n = 'a'.normalize('NFKD');", "`normalize` of a new character depends"],
    ["state.n = '\\u019b'.toUpperCase();", "the case of a rare letter depends"],
    ["try { state.a.b; } catch (error) { state.n = error.message; }", "each engine words the messages"],
    ["try { JSON.parse('{'); } catch (error) { state.n = `${error}`; }", "each engine words the messages"],
    ["state.n = new Error().stack.length > 0;", "an error's `stack` differs"],
    ["state.n = `${Math.abs}`;", "a built-in function's text differs"],
    ["state.n = parseInt('zzzzzzzzzzzzzz', 36);", "engines round a whole number above 2^53"],
    ["state.n = Number('1.' + '3'.repeat(40));", "engines round a number of over 38 digits"],
    ["state.n = new Int32Array(Float64Array.of(0 / state.a).buffer)[1];", "the bits of NaN differ"],
    ["new DataView(new ArrayBuffer(8)).setFloat64(0, NaN);", "the bits of NaN differ"],
    ["Promise.resolve().then(() => state.n++);", "a promise's callbacks never run on the server"],
    ["state.n = new Function('return 1')();", "`Function`: code made from text"],
    ["state.n = eval('frame');", "`eval`: code made from text"],
  ]) {
    test(`warns of ${step}`, async () => {
      const { code, stderr } = await check(step);
      assert.ok(stderr.startsWith("warning: ") && stderr.includes(`game.js:3: ${warning}`), stderr);
      assert.deepEqual([code, stderr.match(/^warning/gm).length], [0, 1], stderr);
    });
  }

  test("warns of an `await`, and of an object that saving alters", async () => {
    assert.match((await check("(async () => { await 1; state.n++; })();")).stderr, /a promise's callbacks/);
    const { code, stderr } = await check("if (frame === 3) state.byName = Object.create(null);");
    assert.match(stderr, /^warning: after frame 3, state\.byName has no prototype\. Saving[^\n]*\n$/);
    assert.equal(code, 0);
  });

  test("names the real clock, and does not blame -0 for what that does", async () => {
    const { code, stderr } = await check(
      "state.zero = -0; if (frame > 3) state.n = globalThis.performance.now();",
    );
    assert.match(stderr, /game\.js:3: globalThis\.performance is the engine's own[^]*came out differently/);
    assert.doesNotMatch(stderr, /-0/);
    assert.equal(code, 1);
  });

  test("names -0 if it changes the game, and otherwise what does", async () => {
    const divides = await check(
      "if (frame === 10) state.n = Math.sign(1 / state.v[0]); state.v = [-frame * 0];",
    );
    assert.match(
      divides.stderr,
      /frame 10 .* once -0 was saved as 0: state\.n should be -1 but is 1\n.* state\.v\[0\]\./,
    );
    const hidden = await check(
      "state.zero = -0; if (frame > 9) state.n = Math.count = (Math.count ?? 0) + 1;",
    );
    assert.match(hidden.stderr, /keep something outside the state/);
    assert.deepEqual([divides.code, hidden.code], [1, 1]);
  });

  test("says so if the rules fail only in the probe", async () => {
    const { code, stderr } = await check(
      "if (frame === 10 && 1 / state.n > 0) throw new Error('positive'); state.n = frame === 9 ? -0 : 1;",
    );
    assert.match(stderr, /^warning: the rules failed on frame 10, .* -0 .*game\.js:3: Error: positive\n/);
    assert.equal(code, 0);
  });

  test("names only so many missing globals, and goes on to other things", async () => {
    const { stderr } = await check(
      "for (let i = 0; i < 9; i++) globalThis[`a${frame}_${i}`]; if (frame > 9) eval;",
    );
    const lines = stderr.trimEnd().split("\n");
    assert.equal(lines.length, 22);
    assert.match(lines.slice(20).join(), /over 20 globals that the server lacks.*`eval`/);
  });

  test("has nothing to say of what is the same everywhere", async () => {
    const step = [
      "state.zero = -0",
      "state.n = [3, 1, 2].sort(() => Math.random() - 0.5)",
      "state.time = [Date.now(), performance.now(), new Date(2020, 1).toLocaleString(), Date.parse('2020')]",
      "state.text = ['é'.localeCompare('z'), 'Привет😀'.toUpperCase(), Math.sin(frame).toString(36)]",
      "state.numbers = [parseInt('ff', 16), Number('0.1'), parseFloat('1e300'), Math.log(-1) || 0]",
      "state.bits = new Int32Array(Float32Array.of(0.5).buffer)[0]",
      "try { throw new TypeError('mine'); } catch (error) { state.error = [error.message, error instanceof TypeError]; }",
      "try { state.a.b; } catch (error) { state.caught = error.constructor === TypeError; }",
    ];
    assert.deepEqual(await check(step.join(";"), "({ began: globalThis.Date.now() > 0 })"), {
      code: 0,
      stderr: "",
    });
  });
});

/** The names of the globals, and of all that they and their prototypes have. It runs in every engine. */
function builtIns(globals = Object.getOwnPropertyNames(globalThis).filter((name) => name !== "globalThis")) {
  const inside = (path, owner) =>
    Object(owner) === owner ? Object.getOwnPropertyNames(owner).map((key) => `${path}.${key}`) : [];
  const typedArray = Object.getPrototypeOf(Int8Array.prototype);
  return globals
    .filter((name) => name in globalThis)
    .flatMap((name) => [
      name,
      ...inside(name, globalThis[name]),
      ...inside(`${name}.prototype`, globalThis[name]?.prototype),
    ])
    .concat(inside("Int8Array.prototype", typedArray));
}

/** The rules reach these only by way of `globalThis`, or they are part of an error's `stack`. */
const NAMED_OTHERWISE =
  /^(console|performance|DOMException)\b|^Error\.(prototype\.stack|prepareStackTrace|stackTraceLimit)$/;

async function assertNamed(t, listBuiltIns) {
  const path = game("", `(${builtIns})()`);
  const onServer = (await host(t, await serve(t, { args: ["--games", path] }), basename(path))).final.state;
  const here = new Set(await listBuiltIns(onServer.filter((name) => !name.includes("."))));
  const isOwnerHere = (name) => !name.includes(".") || here.has(name.split(".")[0]);
  const missing = onServer.filter(
    (name) => !here.has(name) && isOwnerHere(name) && !NAMED_OTHERWISE.test(name),
  );
  assert.ok(missing.includes("Function.prototype.fileName"));
  const { stderr } = await check(missing.map((name) => `try { globalThis.${name}; } catch {}`).join(""));
  assert.deepEqual(
    missing.filter((name) => !stderr.includes(`: ${name} is missing`)),
    [],
  );
}

test("it warns of every built-in that the server has and Node lacks", (t) => assertNamed(t, builtIns));

inEachBrowser((open) => {
  test("it warns of every built-in that the server has and the browser lacks", async (t) => {
    const page = await open(t);
    await assertNamed(t, (globals) => page.evaluate(builtIns, globals));
  });
});
