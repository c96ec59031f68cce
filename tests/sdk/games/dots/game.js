export default {
  motion: { x: { position: 0.1 }, y: { position: 0.1 }, aim: { angle: 128 }, ducks: "flag", tool: "stable" },
  batch: 3,
  view: 400,
};
