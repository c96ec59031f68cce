// Every engine computes what the server's QuickJS does, and the page keeps its own built-ins.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { loadRules } from "../../sdk/thinwire/sandbox.js";
import { inEachBrowser } from "../browser/harness.js";
import { sharedServer } from "../sdk/harness.js";
import { ROOT } from "../support/server.js";

// The rules must not see this.
process.env.TZ = "Asia/Kathmandu";

/** The tests of crates/script hold QuickJS to the same file. */
const data = (kind) => readFileSync(`${ROOT}/crates/script/tests/data/built-ins.${kind}`, "utf8");
const [source, expected] = [data("js"), JSON.parse(data("json"))];

/** Plays each frame twice, as after a rollback. It also runs in pages. */
async function play([sandbox, source, { seed, frames }]) {
  const { copy, loadRules } = await import(sandbox);
  const builtIns = () =>
    [Math, Date, Object.getPrototypeOf(Int8Array.prototype)]
      .concat([Array, String, Number, BigInt].map(({ prototype }) => prototype))
      .flatMap((owner) => Object.values(Object.getOwnPropertyDescriptors(owner)).flatMap(Object.values));
  const before = builtIns();
  const rules = await loadRules(source);
  const isUntouched = () => builtIns().every((value, index) => Object.is(value, before[index]));
  const untouched = [isUntouched()];
  const state = rules.setup(seed);
  for (let frame = 0; frame < frames; frame++) {
    for (const target of [copy(state), state]) {
      const nobody = { players: [], joiners: [], leavers: [], inputs: {}, commands: [] };
      rules.advance(target, { ...nobody, frameRate: 30, seed, frame });
    }
  }
  return { state, untouched: [...untouched, isUntouched()] };
}

const AGREES = { state: expected.state, untouched: [true, true] };

test("Node reaches QuickJS's state", async () => {
  assert.deepEqual(await play(["../../sdk/thinwire/sandbox.js", source, expected]), AGREES);
});

const server = await sharedServer();

inEachBrowser((open) => {
  test("the browser reaches QuickJS's state", async (t) => {
    const page = await open(t, `${server.url}/assets/icon.svg`);
    assert.deepEqual(
      await page.evaluate(play, [`${server.url}/thinwire/sandbox.js`, source, expected]),
      AGREES,
    );
  });
});

const frameOf = (frame, more) => ({
  ...{ seed: 1, frameRate: 30, frame, players: [], joiners: [], leavers: [], inputs: {}, commands: [] },
  ...more,
});

test("the page gets its methods back from rules that throw, wait or replace them", async () => {
  const { sort } = Array.prototype;
  await assert.rejects(loadRules("throw new Error('at load');"), /at load/);
  assert.equal(Array.prototype.sort, sort);

  globalThis.seenByPage = new Promise((resolve) => setTimeout(resolve, 50)).then(() => Array.prototype.sort);
  await loadRules("await seenByPage; export default {};");
  assert.equal(await globalThis.seenByPage, sort);
  delete globalThis.seenByPage;

  const rules = await loadRules(`Array.prototype.sort = () => "theirs";
    export default { step() { throw new Error([].sort()); } };`);
  assert.throws(() => rules.advance({}, frameOf(0)), /theirs/);
  assert.equal(Array.prototype.sort, sort);
});

test("the page gets its methods back from games that load at the same time", async () => {
  const { sort } = Array.prototype;
  for (const start of ["throw", "await"]) {
    await Promise.allSettled([1, 2, 3].map((n) => loadRules(`${start} ${n}; export default {};`)));
    assert.equal(Array.prototype.sort, sort, start);
  }
});

test("a comparator that shortens its array gets QuickJS's result, with a hole", async () => {
  const rules = await loadRules(`export default { setup(_, list = [5, 3, 8, 1, 9, 2, 7, 4, 6]) {
    return list.sort((a, b) => ((list.length = 5), a - b));
  } };`);
  assert.equal(JSON.stringify(rules.setup(0)), "[1,2,3,4,5,6,null,8,9]");
});

test("the clock is the frame's in every hook, and Math.random leaves `random` alone", async () => {
  const rules = await loadRules(`const look = (log) => log.push([Date.now(), performance.now()]);
    export default { join: look, leave: look, step(log, { random, frame }) {
      look(log);
      if (log.extra) log.extra = [Math.random(), Math.random()];
      log.random = random();
    } };`);
  const run = (frame, extra) => {
    const log = Object.assign([], { extra });
    rules.advance(log, frame);
    return log;
  };
  const visit = frameOf(31, { players: [{ id: 1 }], joiners: [1], leavers: [1] });
  assert.deepEqual([...run(visit)], Array(3).fill([1033, 31_000 / 30]));
  const log = run(visit, true);
  assert.equal(log.random, run(visit).random);
  const others = [frameOf(32), frameOf(31, { seed: 2 })].flatMap((frame) => run(frame, true).extra);
  assert.equal(new Set([...log.extra, log.random, ...others]).size, 7);
});

test("what one game assigns to its Math, or to an object derived from it, stays its own", async () => {
  const game = (top) => loadRules(`${top}; export default { setup: () => [Math.sin(0), derived.random()] };`);
  const derive = "const derived = Object.create(Math); derived.random = () => 'mine'";
  const [changing, plain] = [await game(`${derive}; Math.sin = () => 1`), await game(derive)];
  assert.deepEqual([changing.setup(0), plain.setup(0), Math.sin(0)], [[1, "mine"], [0, "mine"], 0]);
});

test("the rules' Date reads and writes UTC, and only the standard's format", async () => {
  const rules = await loadRules(`export default { setup: () => [
    new Date(2020, 0, 2, 3).toISOString(), new Date("2020-01-02T03:04").getHours(), new Date(null).getTime(),
    Date.parse("2020-01-02T03:04:05.678+05:30"), Date.parse("January 2, 2020"), new Date() instanceof Date,
    +new Date(new Date(5)), new (class extends Date { half = this / 2 })(8).half,
  ] };`);
  const offset = Date.parse("2020-01-02T03:04:05.678+05:30");
  assert.deepEqual(rules.setup(0), ["2020-01-02T03:00:00.000Z", 3, 0, offset, NaN, true, 5, 4]);
});
