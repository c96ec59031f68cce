// The rules. The server and every player run them, so whatever changes must be in `state`.

import { defineGame } from "thinwire/game";
import { FRAMES_BETWEEN_DASHES, move, touches } from "./runner";
import { HEIGHT, type Runner, WIDTH } from "./shared";

export default defineGame({
  input: { left: "flag", right: "flag", up: "flag", down: "flag" },
  commands: { dash: {} },
  options: { goal: [5, 10, 20] },
  leaderboards: { wins: "sum" },
  effects: {} as { coin: { by: number } },

  setup: ({ options }) => ({
    goal: options.goal,
    runners: {} as Record<number, Runner>,
    coin: { x: WIDTH / 2, y: HEIGHT / 4, number: 1 },
  }),

  join(state, { id }, { random }) {
    const [x, y] = [random() * WIDTH, (0.5 + random() / 2) * HEIGHT];
    state.runners[id] = { x, y, coins: 0, dashedAt: -FRAMES_BETWEEN_DASHES };
  },

  leave(state, { id }) {
    delete state.runners[id];
  },

  step(state, { frame, dt, players, inputs, commands, random, emit, score }) {
    for (const { player } of commands) {
      const runner = state.runners[player];
      if (frame >= runner.dashedAt + FRAMES_BETWEEN_DASHES) runner.dashedAt = frame;
    }
    for (const { id } of players) {
      const runner = state.runners[id];
      const { left, right, up, down } = inputs[id];
      move(runner, Number(right) - Number(left), Number(down) - Number(up), frame, dt);
      if (!touches(runner, state.coin)) continue;
      emit("coin", { by: id }, state.coin.number);
      state.coin = { x: random() * WIDTH, y: random() * HEIGHT, number: state.coin.number + 1 };
      if (++runner.coins < state.goal) continue;
      score(id, "wins", 1);
      for (const each of Object.values(state.runners)) each.coins = 0;
    }
  },

  // It plays in `thinwire check`, and for "Add bot" in `npm run dev`.
  bot({ runners, coin }, me, { random }) {
    const [x, y] = [coin.x - runners[me].x, coin.y - runners[me].y];
    const input = { left: x < -10, right: x > 10, up: y < -10, down: y > 10 };
    return { input, commands: random() < 0.02 ? [{ name: "dash" }] : [] };
  },
});
