// Each command makes one of the calls that leave the rules, and the state counts them.
export default {
  maxPlayers: 8,
  input: { on: "flag" },
  commands: { win: {}, lap: {}, keep: { maxBytes: 4096 }, finish: {}, fail: {} },
  leaderboards: { wins: "sum", lap: "lowest", level: "highest" },
  setup: () => ({ saved: {}, wins: {}, results: 0 }),
  join(state, { id, saved }) {
    state.saved[id] = saved;
  },
  leave(state, { id }, { save }) {
    if (state.saved[id].countsLeaves) save(id, { leaves: (state.saved[id].leaves ?? 0) + 1 });
  },
  step(state, { commands, save, score, report }) {
    for (const { player, name, argument } of commands) {
      if (name === "win") {
        state.wins[player] = (state.wins[player] ?? 0) + 1;
        score(player, "wins", 1);
      }
      if (name === "lap") ["lap", "level"].forEach((board) => score(player, board, argument));
      if (name === "keep") save(player, argument);
      if (name === "finish" || name === "fail") report({ number: ++state.results, note: argument });
      if (name === "fail") score(player, "undeclared", 1);
    }
  },
};
