// A lobby that only its owner can start.
export default {
  options: { map: ["small", "big"], limit: { range: [1, 10] } },
  commands: { start: {} },
  setup: ({ options }) => ({ ...options, phase: "lobby", owner: 0 }),
  step(state, { owner, commands }) {
    state.owner = owner;
    if (commands.some(({ player }) => player === owner)) state.phase = "play";
  },
  listing: ({ phase }) => ({ open: phase === "lobby", phase }),
};
