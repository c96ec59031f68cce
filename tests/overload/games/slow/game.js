// Needs several cores to run 120 frames a second on any machine, yet stays far from the limit on one call.
export default {
  frameRate: 120,
  setup: () => ({ n: 0 }),
  step(state) {
    let x = 0;
    for (let i = 0; i < 600000; i++) x += i & 3;
    state.n += x;
  },
};
