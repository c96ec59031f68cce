// Each player finishes once and wins the room's stake. The match is reported when the last one has.

export default {
  options: { stake: { range: [1, 9] } },
  leaderboards: { points: "sum" },
  input: { on: "flag" },
  commands: { finish: { maxBytes: 16 } },
  setup: ({ options }) => ({ stake: options.stake, played: {}, finished: 0 }),
  join(state, { id, saved }) {
    state.played[id] = saved.played ?? 0;
  },
  step(state, { commands, emit, save, score, report }) {
    const { stake, played } = state;
    for (const { player, argument } of commands) {
      emit("finish", { stake }, player);
      save(player, { played: ++played[player] });
      score(player, "points", stake);
      if (++state.finished === Object.keys(played).length) report({ match: argument, stake });
    }
  },
};
