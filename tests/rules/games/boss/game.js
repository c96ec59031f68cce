// It declares nothing new, and reads the owner only after a command.
export default {
  commands: { ask: {} },
  step(state, context) {
    if (context.commands.length) state.owner = context.owner;
  },
};
