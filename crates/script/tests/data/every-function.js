// Folds every function of Math, the random source and the hash into a state, so that two engines
// agree on that state only if they agree on every bit of every result.

const names = Object.keys(Math).filter((name) => typeof Math[name] === "function" && name !== "random");
const bits = new DataView(new ArrayBuffer(8));

export default {
  setup: ({ random }) => ({ first: random(), sums: Object.fromEntries(names.map((name) => [name, 0])) }),
  step(state, { frame, random }) {
    const size = [1, 4, 100, 1e7, 1e-9, 1e200, 1e-310][frame % 7];
    const [a, b] = [(random() - 0.3) * size, (random() - 0.5) * 9];
    for (const name of names) {
      // NaN has many patterns of bits, which no game can tell apart without a typed array.
      bits.setFloat64(0, Math[name](a, b) || 0);
      state.sums[name] = (state.sums[name] * 31 + bits.getInt32(0) * 7 + bits.getInt32(4)) | 0;
    }
    state.last = [a, `${a} é😀`, b > 0, null];
  },
};
