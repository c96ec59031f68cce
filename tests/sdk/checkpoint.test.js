// How far back the SDK's predictor rolls, and that it predicts what a full replay gives. The Rust client's
// tests are crates/rollback/tests/predictor.rs and crates/session/tests/native/prediction.rs.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Predictor } from "../../sdk/thinwire/predictor.js";
import { hash, randomSource } from "../../sdk/thinwire/sandbox.js";

const ME = 1;
const input = (player, frame, keys, number) => ({ type: "input", player, frame, input: [keys], number });

/** A game whose state depends on every step that it has run. `work` counts steps and copies of the state. */
function start() {
  const work = { steps: 0, copies: 0 };
  const seen = new WeakSet();
  const predictor = new Predictor(ME, 30, [1], ({ state, frame, players }, events) => {
    work.steps++;
    work.copies += Number(!seen.has(state));
    seen.add(state);
    if (work.fails?.()) {
      state.sum = 0;
      throw new Error("as asked");
    }
    const happened = events.map(({ type, player, input }) => [type, player, input]);
    state.sum = hash([state.sum, frame, happened, [...players].map(([id, { input }]) => [id, ...input])]);
  });
  reset(predictor, 0, 0);
  return { predictor, work };
}

function reset(predictor, frame, count) {
  const players = new Map([1, 2, 3, 4].map((id) => [id, { input: [] }]));
  predictor.reset({ state: `{"sum":${count}}`, frame, players, events: [], count });
}

/** Four players make `changes` a second each, 50 ms from the server, and we draw 60 pictures a second. */
function play(changes, seconds = 60) {
  const { predictor, work } = start();
  const random = randomSource(1, 0);
  const frameAt = (ms) => 15 + Math.floor((ms * 30) / 1000);
  const [inFlight, sentAt, rollbacks] = [[], [], []];
  for (let ms = 0; ms < seconds * 1000; ms++) {
    for (const player of [1, 2, 3, 4].filter(() => random() < changes / 1000)) {
      if (player === ME) predictor.addOwn(input(ME, frameAt(ms), ms, sentAt.push(ms)));
      else inFlight.push({ arrives: ms + 100, event: input(player, frameAt(ms), ms) });
    }
    while (inFlight[0]?.arrives === ms) predictor.addRemote(inFlight.shift().event);
    if (ms % 500 === 50)
      predictor.handleNotice(frameAt(ms - 50) - 15, sentAt.filter((at) => at <= ms - 100).length);
    if ((ms * 60) % 1000 >= 60) continue;
    predictor.predict(frameAt(ms));
    rollbacks.push(predictor.rollbackFrames);
  }
  const medianRollback = rollbacks.sort((a, b) => a - b)[rollbacks.length >> 1];
  return { steps: work.steps / seconds, copies: work.copies / seconds, medianRollback };
}

test("four busy players at a 100 ms round trip cost under 170 steps a second, and a copy a rollback", (t) => {
  const work = play(4);
  t.diagnostic(JSON.stringify(work));
  assert.ok(work.steps < 170 && work.copies < 12 && work.medianRollback < 10);
});

test("a room in which nothing happens keeps no checkpoint running", () => {
  assert.ok(play(0).steps < 95);
});

/** Random calls to a predictor, each with the frame to predict after it, if any. */
function story(seed) {
  const random = randomSource(seed, 0);
  const below = (limit) => Math.floor(random() * limit);
  let [present, sent] = [15, 0];
  return Array.from({ length: 300 }, () => {
    const frame = present + (below(12) ? below(6) - 4 : below(30) - 20);
    const [past, number, roll] = [Math.max(present - 8 - below(12), 0), sent - below(4), below(200)];
    const type = below(2) ? "input" : "command";
    const event = { ...input(1 + below(4), frame, below(256)), type, index: 0 };
    if (roll < 4) event.type = roll < 2 ? "join" : "leave";
    if (roll < 60)
      return { call: (it) => it.addRemote({ ...event, frame: Math.max(frame, it.confirmed.frame) }) };
    if (roll < 90) {
      const own = { ...event, player: ME, number: ++sent };
      return { call: (it) => it.addOwn({ ...own }) };
    }
    if (roll < 98) return { call: (it) => it.move(number, frame) };
    if (roll < 103) return { call: (it) => it.withdraw((own) => own.number === number) };
    if (roll < 111) return { call: (it) => it.handleNotice(past, number) };
    if (roll < 112) return { call: (it) => reset(it, past, number) };
    present = Math.max(present + (below(30) ? below(3) : below(40) - 10), 0);
    return { call() {}, present, failsAtStep: below(30) ? 0 : 1 + below(8) };
  });
}

test("every prediction equals a replay from the final state, also after the rules have thrown", () => {
  let fromCheckpoints = 0;
  for (let seed = 0; seed < 60; seed++) {
    const [{ predictor, work }, calls] = [start(), story(seed)];
    calls.forEach(({ call, present, failsAtStep }, index) => {
      call(predictor);
      if (present === undefined) return;
      const fatal = work.steps + failsAtStep;
      work.fails = () => work.steps === fatal;
      try {
        predictor.predict(present);
      } catch (error) {
        assert.equal(error.message, "as asked");
      }
      work.fails = undefined;
      // A predictor's first prediction has only the final state to start from.
      const fresh = start().predictor;
      for (const { call } of calls.slice(0, index + 1)) call(fresh);
      assert.deepEqual(predictor.predict(present), fresh.predict(present), `seed ${seed}, call ${index}`);
      fromCheckpoints += Number(predictor.rollbackFrames > 0 && predictor.rollbackFrames < 6);
    });
  }
  assert.ok(fromCheckpoints > 200, `only ${fromCheckpoints} rollbacks were short`);
});
