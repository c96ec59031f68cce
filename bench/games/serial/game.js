// For bench/players/pages.js: each change of input is the next number, so its receivers can tell which it is.

export default {
  input: { serial: { range: [0, 65_535] } },
  setup: () => ({ sum: 0 }),
  /** @type {(state: { sum: number }, context: { inputs: Record<number, { serial: number }> }) => void} */
  step(state, { inputs }) {
    for (const { serial } of Object.values(inputs)) state.sum = (state.sum + serial) % 1e9;
  },
};
