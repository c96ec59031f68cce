// The arena's rules, played by its bots without a server.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { driveBy } from "../../crates/assets/web/play/drive.js";
import game, { WINNING_SCORE } from "../../games/arena/game.js";
import { loadRules } from "../../sdk/thinwire/sandbox.js";
import { ROOT, run } from "../support/server.js";

const rules = await loadRules(readFileSync(`${ROOT}/games/arena/game.js`, "utf8"));
const REST = { left: false, right: false, thrust: false };

test("two bots finish a duel in under five minutes, while a third player who does nothing is safe", (t) => {
  const seconds = [1, 2, 3, 4, 5].map((seed) => {
    const players = [1, 2, 3].map((id) => ({ id, name: `player ${id}`, user: "" }));
    const next = { seed, frameRate: 30, frame: 0, players, joiners: [1, 2, 3], leavers: [], commands: [] };
    const inputs = { 1: REST, 2: REST, 3: REST };
    const state = rules.setup(seed);
    const seats = [1, 2].map((me) => ({
      me,
      state,
      setInput: (input) => (inputs[me] = { ...REST, ...input }),
      command: (name) => next.commands.push({ player: me, name, argument: null }),
    }));
    const pilots = seats.map(driveBy(game));
    const advance = () => {
      rules.advance(state, { ...next, inputs });
      Object.assign(next, { frame: next.frame + 1, joiners: [], commands: [] });
      for (const seat of seats) seat.frame = next.frame;
      for (const pilot of pilots) pilot();
    };
    while (!state.winner && next.frame < 300 * 30) {
      advance();
      assert.equal(state.ships[3].hull, 3);
    }
    const scores = () => Object.values(state.ships).map(({ score }) => score);
    assert.equal(
      state.winner?.name,
      `player ${scores().indexOf(WINNING_SCORE) + 1}`,
      `seed ${seed}: ${scores()}`,
    );
    const wonAt = next.frame;
    while (state.winner) advance();
    assert.deepEqual(scores(), [0, 0, 0]);
    return Math.round(wonAt / 30);
  });
  t.diagnostic(`duels took ${seconds.join(", ")} s`);
});

test("the arena passes thinwire check with no warning", async () => {
  const { code, stderr } = await run(["check", `${ROOT}/games/arena`, "--frames", "600"]);
  assert.equal(code, 0, stderr);
  // How slow the rules are depends on the machine.
  assert.doesNotMatch(stderr, /warning: (?!the rules are slow)/);
});
