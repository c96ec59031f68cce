// Takes a few per cent of a core.
export default {
  input: { on: "flag" },
  setup: () => ({ n: 0 }),
  step(state) {
    let x = 0;
    for (let i = 0; i < 20000; i++) x += i & 3;
    state.n += x;
  },
};
