// Keeps in its state all that its players did. `mix` depends on the frame of every event.

export default {
  title: "Tally",
  input: { run: "flag", aim: { angle: 64 }, level: { range: [0, 1000] } },
  commands: { note: { perFrame: 1, maxBytes: 64 }, crash: {} },
  setup: ({ random }) => ({ mix: random(), players: {} }),
  join(state, { id, name }) {
    state.players[id] = { name, input: {}, ran: 0, notes: [] };
  },
  leave(state, { id }) {
    delete state.players[id];
  },
  step(state, { inputs, commands, random }) {
    for (const { player, name, argument } of commands) {
      if (name === "crash") throw new Error("as asked");
      state.players[player].notes.push(argument);
    }
    for (const [id, input] of Object.entries(inputs)) {
      state.players[id].input = input;
      if (input.run) state.players[id].ran++;
      state.mix = (state.mix + Math.sin(input.aim + input.level + random()) + commands.length + 1) % 1000;
    }
  },
};
