import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";
import { copy, hash, loadRules } from "../sdk/thinwire/sandbox.js";

const data = (name) => readFileSync(new URL(`../crates/script/tests/data/${name}`, import.meta.url), "utf8");
const empty = () => ({ frameRate: 30, players: [], joiners: [], leavers: [], inputs: {}, commands: [] });

test("V8 reaches the state that QuickJS reaches, through every function of Math", async () => {
  const expected = JSON.parse(data("every-function.json"));
  const { seed, frames } = expected;
  const rules = await loadRules(data("every-function.js"));
  const state = rules.setup(seed);
  for (let frame = 0; frame < frames; frame++) rules.advance(state, { ...empty(), seed, frame });
  assert.deepEqual({ seed, frames, hash: hash(state), state }, expected);
});

test("rules lose timers, on the right line, while the page keeps its globals", async () => {
  const before = Object.getOwnPropertyDescriptors(globalThis);
  const rules = await loadRules("export default {\n step() {\n setTimeout();\n } };");
  assert.throws(
    () => rules.advance({}, { ...empty(), seed: 0, frame: 0 }),
    (error) => error.message.startsWith("setTimeout differs") && error.stack.includes("game.js:3:"),
  );
  assert.deepEqual(Reflect.ownKeys(globalThis), Reflect.ownKeys(before));
  for (const name of ["Math", "Date", "WeakRef"]) assert.equal(globalThis[name], before[name].value);
});

test("a copy shares nothing, and keeps a key named __proto__", () => {
  const text = '{"list":[{"x":1},null],"__proto__":{"y":[2]}}';
  const state = JSON.parse(text);
  const other = copy(state);
  assert.equal(JSON.stringify(other), text);
  other.list[0].x++;
  other.__proto__.y.push(3);
  assert.equal(JSON.stringify(state), text);
});

test("the hash ignores the order of keys and what saving loses, and nothing else", () => {
  const state = { a: -0, b: NaN, c: undefined, d: new Array(2), e: [undefined, Infinity] };
  assert.equal(hash(state), hash(JSON.parse(JSON.stringify(state))));
  assert.equal(hash({ a: 1, b: 2 }), hash({ b: 2, a: 1 }));
  const values = [null, false, true, 0, 1, "", "1", [], {}, [1, 2], [2, 1], { a: 1, b: 2 }, { a: 2, b: 1 }];
  assert.equal(new Set(values.map(hash)).size, values.length);
});
