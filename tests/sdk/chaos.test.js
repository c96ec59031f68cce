// The predictor against the real server, on links with delay, jitter, stalls and cuts, and a clock that drifts.
// A seed fixes what is done, but not the timing. SEEDS=n plays more rooms at once.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { randomSource } from "../../sdk/thinwire/sandbox.js";
import { badLink } from "../support/bad-link.js";
import { until } from "../support/server.js";
import { host, joiner, settled, sharedServer } from "./harness.js";

const SEEDS = Number(process.env.SEEDS ?? 6);
const PLAYERS = 4;
const TURNS = 200;
const LAST_LEVEL = 1000;

// The clients' clock runs 2% fast, so the SDK must keep correcting it backwards.
const realNow = performance.now.bind(performance);
performance.now = () => realNow() * 1.02;

const server = await sharedServer();
const met = { stalls: 0, cuts: 0, commands: 0, refused: 0 };

/** Plays at random while the link misbehaves, and ends on an input and a command that nobody else uses. */
async function play(room, link, random) {
  let notes = 0;
  for (let turn = 0; turn < TURNS; turn++) {
    const dice = random();
    if (dice < 0.008) {
      link.stall(random() * 5000, [["up"], ["down"], ["up", "down"]][Math.floor(random() * 3)]);
      met.stalls++;
    } else if (dice < 0.016) {
      link.cut();
      met.cuts++;
    } else if (dice < 0.2) {
      for (let burst = random() * 3; burst > 0; burst--) room.command("note", notes++);
    } else if (dice < 0.7) {
      room.setInput({ run: random() < 0.5, aim: random() * 7, level: random() * 900 });
    }
    // A page reads the state between any two things that happen.
    assert.ok(room.state.mix >= 0);
    await sleep(random() * 60);
  }
  room.setInput({ level: LAST_LEVEL });
  return notes;
}

/** Notes each final state that a seat passes through, by frame. */
function followFinal(t, room) {
  const states = new Map();
  const timer = setInterval(() => states.set(room.final.frame, JSON.stringify(room.final.state)), 50);
  t.after(() => clearInterval(timer));
  return states;
}

async function runRoom(t, seed) {
  const owner = await host(t, server, "tally");
  const players = await Promise.all(
    Array.from({ length: PLAYERS }, async (_, index) => {
      const random = randomSource(seed, index);
      const conditions = { delayMs: random() * 150, jitterMs: random() * 100 };
      await sleep(index * random() * 700);
      const link = await badLink(t, server, conditions);
      const room = await joiner(t, link, owner);
      return { room, notes: await play(room, link, random) };
    }),
  );

  const isAccountedFor = ({ room, notes }) =>
    settled(owner, room.me)?.input.level === LAST_LEVEL &&
    settled(owner, room.me).notes.length + room.heard.refused.length >= notes;
  await until(() => players.every(isAccountedFor), "every last input and command");

  // A newcomer's state comes straight from the server.
  const truth = followFinal(t, await joiner(t, server, owner, { spectate: true }));
  for (const { room, notes } of players) {
    const states = followFinal(t, room);
    const frame = await until(() => [...states.keys()].find((frame) => truth.has(frame)));
    assert.deepEqual(JSON.parse(states.get(frame)), JSON.parse(truth.get(frame)));
    assert.deepEqual([room.heard.desync, room.heard.close], [[], []]);

    const refused = room.heard.refused.map(({ value }) => value);
    const expected = Array.from({ length: notes }, (_, note) => note).filter(
      (note) => !refused.includes(note),
    );
    assert.deepEqual(settled(owner, room.me).notes, expected);
    assert.equal(expected.length + refused.length, notes);
    await until(
      () => room.state.players[room.me].notes.length === expected.length,
      "the prediction to agree",
    );
    met.commands += notes;
    met.refused += refused.length;
  }
}

describe(
  "final states agree, last inputs hold, and commands happen once or are reported",
  { concurrency: true },
  () => {
    for (let seed = 1; seed <= SEEDS; seed++) test(`seed ${seed}`, (t) => runRoom(t, seed));
  },
);

test("those rooms met stalls, cuts and refusals", (t) => {
  t.diagnostic(JSON.stringify(met));
  assert.ok(Object.values(met).every((count) => count > 0));
});
