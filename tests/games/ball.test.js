// The rules of Ball, played with thinwire/testing.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { BALL_RADIUS, FRAME_RATE, MATCH_FRAMES, PITCHES } from "../../games/ball/game.js";
import { isComputer, runnerOf } from "../../games/ball/game.js";
import { randomSource } from "../../sdk/thinwire/sandbox.js";
import { ROOT, run } from "../support/server.js";
import { game, measure, reach, start } from "./ball-matches.js";

/** Returns a room and then its players: one for each of `people`, which are what `join` takes. */
function seated(people, options) {
  const room = game.createRoom({ options });
  const players = people.map((person) => room.join(person));
  room.step();
  return [room, ...players];
}

const teamsOf = ({ state }) => Object.values(state.people).map(({ id }) => runnerOf(state, id).team);
const winsOf = (...players) => players.map(({ scores }) => scores.wins ?? 0);

/** Plays for a while with the ball held on the centre spot. */
function stall(room, frames) {
  for (let count = 0; count < frames; count++) {
    Object.assign(room.state.ball, { x: 0, y: 0, vx: 0, vy: 0 });
    room.step();
  }
}

/** Rolls the ball over the line for `team`, and plays on until the celebration is over. */
function scoreFor(room, team) {
  const ahead = team ? -1 : 1;
  reach(room, "play");
  for (const runner of room.state.runners) runner.y = 150;
  Object.assign(room.state.ball, { x: ahead * PITCHES.grass.x, y: 0, vx: ahead * 20, vy: 0 });
  room.step();
  assert.equal(room.state.phase, "goal");
  while (room.state.phase === "goal") room.step();
}

describe("Ball's lobby", () => {
  test("newcomers even out the teams, and a match starts when all are ready", () => {
    const [room, ann, bob, cat] = seated([{}, {}, {}]);
    assert.deepEqual(teamsOf(room), [0, 1, 0]);
    for (const player of [ann, bob]) player.command("ready", true);
    room.step(60);
    assert.deepEqual(room.listing, { open: true, phase: "lobby" });
    cat.command("ready", true);
    room.step();
    assert.deepEqual(room.listing, { open: false, phase: "playing", score: "0–0" });
    reach(room, "play");
    assert.equal(String(room.effects.map(({ name }) => name)), "count,count,count,whistle");
  });

  test("20 seconds after the first is ready, a match starts without the other, and does not count", () => {
    const [room, ann] = seated([{}, {}]);
    ann.command("ready", true);
    room.step(10 * FRAME_RATE);
    ann.command("ready", false);
    room.step(30 * FRAME_RATE);
    ann.command("ready", true);
    room.step(20 * FRAME_RATE - 1);
    assert.equal(room.state.phase, "lobby");
    room.step();
    assert.deepEqual([room.state.phase, room.state.ranked], ["countdown", false]);
  });

  test("a player moves to a team with a free place, and into a full one by a swap that both want", () => {
    const [room, ann, bob] = seated([{}, {}]);
    const choose = (player, team) => (player.command("team", team), room.step(), teamsOf(room));
    assert.deepEqual(choose(bob, 0), [0, 0]);
    const [cat, dan] = [room.join(), room.join()];
    assert.deepEqual(choose(ann, 1), [0, 0, 1, 1]);
    assert.deepEqual(choose(ann, 0), [0, 0, 1, 1]);
    assert.deepEqual(choose(cat, 0), [0, 0, 1, 1]);
    assert.deepEqual(choose(bob, 1), [0, 1, 0, 1]);
    start(room, [ann, bob, cat, dan]);
    choose(ann, 1);
    assert.deepEqual(choose(bob, 0), [0, 1, 0, 1]);
  });
});

describe("a match of Ball", () => {
  test("ends at the goal limit with one report and one win, and a rematch starts afresh", () => {
    const [room, ann, bob] = seated([{}, {}]);
    for (const match of [1, 2]) {
      start(room, [ann, bob]);
      assert.deepEqual(room.state.goals, [0, 0]);
      for (const team of [1, 0, 1, 1]) scoreFor(room, team);
      reach(room, "lobby");
      assert.deepEqual([winsOf(ann, bob), room.results.length], [[0, match], match]);
    }
    const teams = [[ann.user], [bob.user]];
    assert.deepEqual(room.results[1], {
      map: "grass",
      goals: [1, 3],
      winner: 1,
      ranked: true,
      seconds: 0,
      teams,
    });
    assert.deepEqual(bob.saved, {});
  });

  test("ends with the clock if a team leads, and otherwise with the next goal", () => {
    const [led, level] = [1, 0].map((lead) => {
      const [room, ...players] = seated([{}, {}]);
      start(room, players);
      Object.assign(room.state, { clock: MATCH_FRAMES - 10, goals: [lead, 0] });
      stall(room, 20);
      return room;
    });
    assert.deepEqual([led.state.phase, level.state.phase], ["over", "play"]);
    scoreFor(level, 1);
    assert.deepEqual([led.results[0].winner, level.results[0].winner], [0, 1]);
  });

  test("against the computer moves the saved level, and never the leaderboard", () => {
    for (const [level, winner, next] of [
      [undefined, 0, 2],
      [4, 1, 3],
      [5, 0, 5],
      [1, 1, 1],
      ["high", 0, 2],
    ]) {
      const [room, ann] = seated([{ saved: { level } }], { goals: 1 });
      start(room, [ann]);
      assert.equal(room.state.levels[1], Number(level) || 1);
      scoreFor(room, winner);
      assert.deepEqual([ann.saved, ann.scores], [{ level: next }, {}]);
    }
  });

  test("gives no win against one's own second tab, and only one to two tabs in a team", () => {
    const wins = [
      ["ann", "ann"],
      ["ann", "bob", "ann"],
    ].map((users) => {
      const people = users.map((user) => ({ user }));
      const [room, ...players] = seated(people, { goals: 1 });
      start(room, players);
      scoreFor(room, 0);
      return winsOf(players[0])[0];
    });
    assert.deepEqual(wins, [0, 1]);
  });

  test("goes on when the loser walks out, and someone who takes over late earns nothing", () => {
    const [room, ann, bob] = seated([{}, {}], { goals: 1 });
    start(room, [ann, bob]);
    ann.setInput({ up: true });
    stall(room, 100);
    bob.leave();
    room.step();
    assert.equal(room.state.runners[1].person, 0);
    const late = [room.join(), room.join()];
    stall(room, 10);
    assert.deepEqual(teamsOf(room), [0, 1, 0]);
    scoreFor(room, 0);
    assert.deepEqual(winsOf(ann, ...late), [1, 0, 0]);
  });

  test("has the computer stand in for a player who drops, until a key, and its win is not theirs", () => {
    const [room, ann, bob] = seated([{}, {}], { goals: 1 });
    const runner = () => runnerOf(room.state, ann.id);
    start(room, [ann, bob]);
    stall(room, 4 * FRAME_RATE);
    assert.ok(!isComputer(room.state, runner()));
    stall(room, 20 * FRAME_RATE);
    assert.ok(isComputer(room.state, runner()) && runner().vx !== 0);
    ann.setInput({ up: true });
    stall(room, 1);
    assert.ok(!isComputer(room.state, runner()) && runner().keys.up);
    scoreFor(room, 0);
    assert.deepEqual([room.results[0].ranked, ann.scores], [true, {}]);
  });

  test("keeps a ball out of the net when it is squeezed against the wall beside the goal", () => {
    const [room] = seated([{}]);
    const [x, y] = [PITCHES.grass.x - BALL_RADIUS, PITCHES.grass.mouth + 40];
    Object.assign(room.state.ball, { x, y });
    Object.assign(room.state.runners[0], { x: x - 5, y });
    room.step();
    const { ball } = room.state;
    assert.ok(ball.x <= x && ball.y === y, `the ball is at ${ball.x}, ${ball.y}`);
  });

  test("has a harder shot for a kick that is held, and one effect for each kick", () => {
    const [tap, held] = [0, 20].map((frames) => {
      const [room, ann] = seated([{}]);
      ann.setInput({ kick: true });
      room.step(frames);
      const { x, y } = runnerOf(room.state, ann.id);
      Object.assign(room.state.ball, { x: x + 35, y });
      room.step(3);
      assert.equal(room.effects.filter(({ name }) => name === "kick").length, 1);
      return room.state.ball.vx;
    });
    assert.ok(tap > 10 && held > 1.5 * tap, `${tap} and ${held}`);
  });
});

/** What fits each command's `maxBytes`. */
const ARGUMENTS = {
  ready: [true, true, false, null, 1, "yes", [], {}, [[0]]],
  team: [0, 1, 2, 9, undefined],
};

for (const [map, pitch] of Object.entries(PITCHES)) {
  test(`on ${map}, no keys, commands, joins or leaves throw, pass a limit or lose the ball`, () => {
    const room = game.createRoom({ options: { map, goals: 1 } });
    const random = randomSource(7, 0);
    const pick = (items) => items[Math.floor(random() * items.length)];
    const players = new Set();
    while (room.frame < 20_000) {
      if (players.size < 4 && random() < 0.02)
        players.add(room.join({ saved: { level: pick(ARGUMENTS.ready) } }));
      const { ball } = room.state;
      assert.ok(Math.abs(ball.y) <= pitch.y, `the ball is at ${ball.x}, ${ball.y}`);
      for (const player of players) {
        const name = pick(["ready", "team"]);
        if (random() < 0.2) player.command(name, pick(ARGUMENTS[name]));
        // Chasing the ball without kicking squeezes it against the walls.
        const { x, y } = runnerOf(room.state, player.id) ?? ball;
        const chase = { left: ball.x < x, right: ball.x > x, up: ball.y < y, down: ball.y > y };
        player.setInput({ ...chase, kick: random() < 0.02 });
        if (random() < 0.002 && players.delete(player)) player.leave();
      }
      room.step();
    }
    assert.ok(room.results.length > 5, `only ${room.results.length} matches ended`);
  });

  test(`on ${map}, computers score often, never get stuck, favour no side, and a higher level wins`, (t) => {
    const [even, uneven] = [measure(map, [3, 3], 30), measure(map, [1, 5], 10)];
    t.diagnostic(JSON.stringify({ even, uneven }));
    assert.ok(even.goalsPerMinute > 2 && even.goalsPerMinute < 6);
    assert.ok(even.longestStuckSeconds < 5 && even.cornerShare < 0.2 && even.kickOffGoalShare < 0.15);
    assert.ok(Math.min(...even.wins) >= 8);
    assert.ok(uneven.wins[1] >= 8);
  });
}

test("Ball passes thinwire check with no warning", async () => {
  const { code, stderr } = await run(["check", `${ROOT}/games/ball`, "--frames", "1200"]);
  assert.equal(code, 0, stderr);
  // How slow the rules are depends on the machine.
  assert.doesNotMatch(stderr, /warning: (?!the rules are slow)/);
});
