import assert from "node:assert/strict";
import test from "node:test";
import { math } from "../sdk/thinwire/math.js";

const UNARY =
  "sin cos tan asin acos atan exp expm1 log log1p log2 log10 sinh cosh tanh asinh acosh atanh cbrt".split(
    " ",
  );
const BINARY = ["atan2", "pow", "hypot"];
const EDGES = [0, 0.5, 1, 2, 3, 710, 1e-310, 5e-324, Number.MAX_VALUE, Infinity, NaN].flatMap((x) => [x, -x]);

let seed = 1;
const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
const signed = () => (random() - 0.5) * 2 + random() * 1e-10;
const SAMPLERS = [
  signed,
  () => signed() * 10,
  () => signed() * 1000,
  () => 1 + signed() * 1e-6,
  () => signed() * 10 ** (signed() * 300),
];

/** The error, in units of the last place at most. */
function error(got, want) {
  if (got === want || Object.is(got, want)) return 0;
  return Math.abs(got - want) / Math.max(Math.abs(want) * Number.EPSILON, Number.MIN_VALUE) || Infinity;
}

function assertClose(name, args) {
  // Far from zero only the absolute error of an angle's functions is kept small.
  if (["sin", "cos", "tan"].includes(name) && Math.abs(args[0]) > 1e6 && isFinite(args[0])) return;
  const got = math[name](...args);
  const want = Math[name](...args.map((x) => x + 0));
  const allowed = name === "pow" && Math.abs(Math.log(Math.abs(want))) > 100 ? 16 : 4;
  assert.ok(error(got, want) <= allowed, `${name}(${args}) is ${got}, not ${want}`);
}

for (const name of UNARY) {
  test(`${name} is within a few units of the last place`, () => {
    for (const x of EDGES) assertClose(name, [x]);
    for (const sample of SAMPLERS) for (let i = 0; i < 4000; i++) assertClose(name, [sample()]);
  });
}

for (const name of BINARY) {
  test(`${name} is within a few units of the last place`, () => {
    for (const a of EDGES) for (const b of EDGES) assertClose(name, [a, b]);
    for (const a of SAMPLERS) {
      for (const b of SAMPLERS) for (let i = 0; i < 1000; i++) assertClose(name, [a(), b()]);
    }
  });
}

test("large angles keep a small absolute error, and vast ones stay on the circle", () => {
  for (let i = 0; i < 4000; i++) {
    const x = signed() * 10 ** (6 + random() * 6);
    assert.ok(Math.abs(math.sin(x) - Math.sin(x)) < 2e-15, `sin(${x})`);
    const vast = signed() * 1e300;
    assert.ok(Math.abs(Math.hypot(math.sin(vast), math.cos(vast)) - 1) < 1e-15);
  }
});

test("results that can be exact are exact", () => {
  for (let base = 2n; base < 2000n; base++) {
    for (let n = 0n; base ** n < 2n ** 53n; n++) {
      assert.equal(math.pow(Number(base), Number(n)), Number(base ** n), `${base}^${n}`);
    }
    assert.equal(math.pow(Number(base * base), 0.5), Number(base));
    assert.equal(math.cbrt(-Number(base ** 3n)), -Number(base));
  }
  for (let n = -1074, x = 5e-324; n < 1024; n++, x *= 2)
    assert.deepEqual([math.pow(2, n), math.log2(x)], [x, n]);
  for (let n = -300; n <= 300; n++) assert.equal(math.log10(Number(`1e${n}`)), n);
  assert.deepEqual([math.hypot(3, 4), math.hypot(2, 3, 6), math.hypot()], [5, 7, 0]);
  assert.deepEqual([math.sin(Math.PI / 2), math.cos(Math.PI), math.atan2(1, 0)], [1, -1, Math.PI / 2]);
});

test("the sign of zero, which saving loses, changes no result", () => {
  assert.equal(math.atan2(-0, -1), Math.PI);
  assert.equal(math.atan2(0, -0), 0);
  assert.equal(math.pow(-0, -1), Infinity);
});

test("arguments are converted to numbers, as Math converts them", () => {
  for (const name of [...UNARY, ...BINARY]) {
    for (const x of ["0.25", "3", true, null, undefined]) {
      assert.equal(math[name](x, x) + 0, math[name](Number(x), Number(x)) + 0, `${name}(${x})`);
    }
  }
});

test("nothing that Math has is missing", () => {
  const elsewhere = ["random", "f16round", "sumPrecise"];
  const missing = Object.getOwnPropertyNames(Math).filter(
    (key) => !(key in math) && !elsewhere.includes(key),
  );
  assert.deepEqual(missing, []);
});
