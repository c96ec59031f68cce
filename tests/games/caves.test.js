// Caves: every room digs its own cave, which must be fit to race in, and all pages must agree on the race.

import assert from "node:assert/strict";
import { test } from "node:test";
import { pilot } from "../../games/caves/bot.js";
import { CRYSTALS, Cave } from "../../games/caves/cave.js";
import { Race } from "../../games/caves/race.js";
import { ANIM, NO_KEYS, Runner, STEP_SECONDS } from "../../games/caves/runner.js";
import { randomSource } from "../../sdk/thinwire/sandbox.js";

test("a bot finishes a lap of any cave, which takes over 20 seconds and under 3 minutes", (t) => {
  const laps = Array.from({ length: 40 }, (_, seed) => {
    const cave = new Cave(`ROOM${seed}`);
    const runner = new Runner(cave);
    const steer = pilot(cave, runner, randomSource(seed, 0));
    let seconds = 0;
    for (; runner.held < CRYSTALS && seconds < 180; seconds += STEP_SECONDS) runner.step(steer());
    assert.ok(seconds > 20 && seconds < 180, `ROOM${seed}: ${runner.held} crystals after ${seconds} s`);
    return Math.round(seconds);
  });
  t.diagnostic(`laps took ${Math.min(...laps)} to ${Math.max(...laps)} s`);
});

test("a runner who is left alone comes to rest, and so sends nothing", () => {
  for (let seed = 0; seed < 100; seed++) {
    const runner = new Runner(new Cave(`ROOM${seed}`));
    for (let step = 0; step < 10 / STEP_SECONDS; step++)
      runner.step({ left: false, right: false, fly: false });
    assert.equal(runner.anim, ANIM.stand, `ROOM${seed}`);
  }
});

/** A relay room in memory, on a fake clock. Messages wait until `deliver`. */
function relayRoom(t) {
  let nowMs = 0;
  for (const clock of [Date, performance]) t.mock.method(clock, "now", () => nowMs);
  const [members, rooms, listeners, queue] = [new Map(), new Map(), new Map(), []];
  const send = (from, value, to) => {
    for (const id of to ? [to] : members.keys())
      if (id !== from) queue.push(() => listeners.get(id).message(structuredClone(value), from));
  };
  return {
    members,
    send,
    deliver() {
      while (queue.length) queue.shift()();
    },
    /** Takes the seat `me`, or reclaims it. */
    seat(me, save) {
      members.set(me, { id: me, name: `player ${me}` });
      listeners.set(me, {});
      const on = (name, listener) => (listeners.get(me)[name] = listener);
      rooms.set(me, { code: "ROOM", me, owner: 1, members, on, setMotion() {} });
      return new Race(Object.assign(rooms.get(me), { send: (value, to) => send(me, value, to) }), save);
    },
    setStatus(me, status) {
      rooms.get(me).status = status;
      listeners.get(me).change?.();
    },
    /** Has a runner take its next crystals, one every four seconds. */
    take(race, crystals) {
      for (let count = 0; count < crystals; count++) {
        nowMs += 4000;
        Object.assign(race.runner, race.cave.crystals[race.runner.held]);
        race.advance(() => NO_KEYS);
      }
    },
  };
}

const places = (race) => race.standings.map(({ id, held, time }) => [id, time ?? `${held} held`]);

test("the first to finish wins, and stays on top after leaving, also for a newcomer", (t) => {
  const room = relayRoom(t);
  const [first, second, third] = [1, 2, 3].map((id) => room.seat(id));
  first.start();
  room.deliver();
  room.take(third, CRYSTALS);
  room.deliver();
  room.take(second, CRYSTALS + 1);
  room.take(first, 2);
  room.deliver();
  room.members.delete(3);
  const newcomer = room.seat(4);
  room.deliver();
  for (const race of [first, second, newcomer]) {
    assert.deepEqual(places(race), [
      [3, 21],
      [2, 45],
      [1, "2 held"],
      [4, "0 held"],
    ]);
    assert.equal(race.standings[0].name, "player 3");
  }
});

test("two who finish before hearing of each other agree on the winner", (t) => {
  const room = relayRoom(t);
  const races = [1, 2].map((id) => room.seat(id));
  races[0].start();
  room.deliver();
  for (const race of races.toReversed()) room.take(race, CRYSTALS);
  room.deliver();
  assert.deepEqual(
    races.map(({ winner }) => winner.id),
    [2, 2],
  );
});

test("a reloaded page keeps its progress, unless another race began meanwhile", (t) => {
  const room = relayRoom(t);
  const [owner, other] = [1, 2].map((id) => room.seat(id));
  room.take(owner, 1);
  room.take(other, 3);
  room.deliver();
  const reloaded = room.seat(2, other.save());
  room.deliver();
  assert.deepEqual(places(reloaded), [
    [2, "3 held"],
    [1, "1 held"],
  ]);
  assert.equal(reloaded.runner.x, other.runner.x);

  const save = reloaded.save();
  owner.start();
  room.take(owner, 2);
  room.deliver();
  const late = room.seat(2, save);
  room.deliver();
  assert.deepEqual(
    [places(late), late.clock],
    [
      [
        [1, "2 held"],
        [2, "0 held"],
      ],
      5,
    ],
  );
});

test("a page that hears late of a race's start gets the others' clock", (t) => {
  const room = relayRoom(t);
  const [owner, other, resumed] = [1, 2, 3].map((id) => room.seat(id));
  room.deliver();
  const save = other.save();
  room.setStatus(3, "reconnecting");
  owner.start();
  room.take(owner, 5);
  // What was sent while a seat was held follows a reload, and a resume.
  const reloaded = room.seat(2, save);
  room.setStatus(3, "connected");
  room.deliver();
  assert.deepEqual([owner.clock, reloaded.clock, resumed.clock], [17, 17, 17]);
});

test("only the owner can cut a race short, and nonsense changes nothing", (t) => {
  const room = relayRoom(t);
  const [owner, other] = [1, 2].map((id) => room.seat(id));
  room.take(owner, 2);
  room.deliver();
  const report = { number: 0, clock: 0, held: 0 };
  for (const nonsense of [null, "start", { ...report, held: 7 }, { ...report, time: "x", winner: { id: 2 } }])
    room.send(2, nonsense);
  other.start();
  room.deliver();
  assert.deepEqual(
    [places(owner), owner.winner],
    [
      [
        [1, "2 held"],
        [2, "0 held"],
      ],
      null,
    ],
  );
});
