// A `kick` always sounds. A `grab` sounds only for whoever is first, and `boom` waits for a fuse that `shorten` cuts.
export default {
  commands: { kick: { perFrame: 4 }, grab: {}, light: {}, shorten: {}, beat: {} },
  setup: () => ({ kicks: 0, holder: 0, boomAt: -1, isBeating: false }),
  join: (state, { id }, { emit }) => emit("enter", undefined, id),
  step(state, { frame, commands, emit }) {
    for (const { player, name, argument } of commands) {
      // The count is data that others' late kicks change.
      if (name === "kick") emit("kick", { tag: argument, count: ++state.kicks }, player);
      if (name === "grab" && !state.holder) emit("grab", undefined, (state.holder = player));
      if (name === "light") state.boomAt = frame + 45;
      if (name === "shorten") state.boomAt -= 4;
      if (name === "beat") state.isBeating = true;
    }
    if (frame === state.boomAt) emit("boom", state);
    if (state.isBeating && frame % 5 === 0) emit("beat", undefined, frame);
  },
};
