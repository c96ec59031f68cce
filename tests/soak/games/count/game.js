// Keeps each player's latest number, and counts those that did not follow the one before.

export default {
  input: { level: { range: [0, 1000] } },
  commands: { next: { perFrame: 4, maxBytes: 16 } },
  setup: () => ({ mix: 0, players: {} }),
  join(state, { id }) {
    state.players[id] = { last: -1, gaps: 0 };
  },
  leave(state, { id }) {
    delete state.players[id];
  },
  step(state, { inputs, commands }) {
    for (const { player, argument } of commands) {
      if (argument !== state.players[player].last + 1) state.players[player].gaps++;
      state.players[player].last = argument;
    }
    for (const { level } of Object.values(inputs)) state.mix = (state.mix * 31 + level + 1) % 1000003;
  },
};
