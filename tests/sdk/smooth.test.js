// thinwire/smooth, on a fake clock and a fake room of 25 frames a second.

import assert from "node:assert/strict";
import { test } from "node:test";
import { smoother } from "../../sdk/thinwire-smooth.js";

const FRAME_MS = 40;

/** `picture(ms)` moves the clock on, runs `step` for each new frame, and returns what to draw. */
function start(t, state, step = () => {}, options = undefined) {
  let now = 0;
  t.mock.method(performance, "now", () => now);
  const room = { state, frame: 0, fraction: 0 };
  const view = smoother(room, (state) => state, options);
  const picture = (ms = 10) => {
    now += ms;
    for (; room.frame < Math.floor(now / FRAME_MS); room.frame++) step(room.state, room.frame);
    room.fraction = (now % FRAME_MS) / FRAME_MS;
    return view();
  };
  const rollBack = (change = () => {}) => change((room.state = structuredClone(room.state)));
  picture(0);
  return { room, picture, rollBack, film: (count) => Array.from({ length: count }, () => picture()) };
}

const assertNear = (actual, expected, within = 1e-9) =>
  assert.ok(Math.abs(actual - expected) <= within, `${actual} is not within ${within} of ${expected}`);

test("movement is even between frames, and never passes a wall", (t) => {
  const { film, room } = start(t, { x: 0, score: 0 }, (it) => (it.x = Math.min(it.x + 8, 16)));
  assert.deepEqual(
    film(14).map(({ x }) => x),
    [0, 0, 0, 0, 2, 4, 6, 8, 10, 12, 14, 16, 16, 16],
  );
  assert.deepEqual(room.state, { x: 16, score: 0 });
});

test("rollbacks that change nothing do not show, even at a bounce", (t) => {
  const { picture, rollBack, film } = start(t, { x: 0 }, (it, frame) => (it.x += frame < 3 ? 8 : -8));
  film(11);
  const drawn = Array.from({ length: 9 }, () => (rollBack(), picture().x));
  assert.deepEqual(drawn, [16, 18, 20, 22, 24, 22, 20, 18, 16]);
});

for (const [when, pictures] of Object.entries({ "within a frame": 9, "with a new frame": 11 })) {
  test(`a correction ${when} is eased`, (t) => {
    const { rollBack, film, room } = start(t, { x: 0 }, (it) => (it.x += 8));
    let { x: before } = film(pictures).at(-1);
    rollBack((it) => (it.x += 60));
    for (const { x } of film(100)) {
      assert.ok(x > before && x - before < 8, `from ${before} to ${x}`);
      before = x;
    }
    assertNear(before, room.state.x - 8 * (1 - room.fraction), 0.01);
  });
}

test("easing takes as long on a slow screen as on a fast one, and can be turned off", (t) => {
  for (const [ms, options, expected] of [
    [5, {}, 50 - 50 / Math.E],
    [20, {}, 50 - 50 / Math.E],
    [5, { easeMs: 0 }, 50],
  ]) {
    const { picture, rollBack } = start(t, { x: 0 }, undefined, options);
    rollBack((it) => (it.x = 50));
    assertNear(Array.from({ length: 100 / ms }, () => picture(ms)).at(-1).x, expected);
  }
});

test("an angle turns the short way round", (t) => {
  const { picture } = start(t, { aim: 6.2 }, (it) => (it.aim = 0.1), { angles: ["aim"] });
  assertNear(picture(60).aim, (6.2 - 2 * Math.PI + 0.1) / 2);
});

test("a teleport is drawn at once, with the object's angle and parts", (t) => {
  const far = { x: 80, y: 80, angle: 2, hand: { x: 5 } };
  const { picture } = start(t, { x: 0, y: 0, angle: 0, hand: { x: 0 } }, (it) => Object.assign(it, far));
  assert.deepEqual(picture(50), far);
});

test("things are followed by key or id, and one that returns starts afresh", (t) => {
  const state = {
    byKey: { 1: { x: 0 } },
    byId: [7, 8].map((id) => ({ id, x: id })),
    plain: [{ x: 0 }, null],
  };
  const { picture } = start(t, state, (it, frame) => {
    if (frame === 0) Object.assign(it, { byKey: {}, byId: [{ id: 8, x: 12 }], plain: [{ x: 4 }, null] });
    else it.byKey[1] = { x: 30 };
  });
  assert.deepEqual(picture(60), { byKey: {}, byId: [{ id: 8, x: 10 }], plain: [{ x: 4 }, null] });
  assert.deepEqual(picture(40).byKey, { 1: { x: 30 } });
});

test("nothing glides after a hidden tab, and a value that is no number passes through", (t) => {
  const { picture, rollBack } = start(t, { x: 0, y: null }, undefined, { easeMs: 5000 });
  rollBack((it) => Object.assign(it, { x: 50 }));
  assert.deepEqual(picture(600), { x: 50, y: null });
  rollBack((it) => Object.assign(it, { x: NaN, y: 3 }));
  assert.deepEqual(picture(), { x: NaN, y: 3 });
  rollBack((it) => (it.x = 1));
  assert.deepEqual(picture(), { x: 1, y: 3 });
});

test("a wrong argument is named", () => {
  assert.throws(() => smoother({}, { teleport: 5 }), /a function of its state/);
  assert.throws(() => smoother({}, Object, { angles: "aim" }), /angles must be an array/);
  assert.throws(() => smoother({}, Object, { teleport: NaN }), /teleport must be 0 or more/);
});
