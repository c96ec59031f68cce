// The rules. The server and every player run them, so whatever changes must be in `state`.
/** @type {import("/thinwire.js").RollbackGame} */
export default {
  input: { left: "flag", right: "flag", up: "flag", down: "flag" },
  setup: () => ({ runners: {}, coin: { x: 400, y: 150 } }),
  join(state, { id, name }, { random }) {
    state.runners[id] = { name, x: 100 + random() * 600, y: 300 + random() * 250, score: 0 };
  },
  leave: (state, { id }) => delete state.runners[id],
  step(state, { players, inputs, dt, random }) {
    for (const { id } of players) {
      const runner = state.runners[id];
      const { left, right, up, down } = inputs[id];
      runner.x = (runner.x + (right - left) * 240 * dt + 800) % 800;
      runner.y = (runner.y + (down - up) * 240 * dt + 600) % 600;
      if (Math.hypot(runner.x - state.coin.x, runner.y - state.coin.y) < 25) {
        runner.score++;
        state.coin = { x: 20 + random() * 760, y: 20 + random() * 560 };
      }
    }
  },
};
