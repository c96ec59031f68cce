// The example game `caves` with the default `batch` of 3, which is what a new game gets.

/** @type {import("/thinwire.js").RelayGame} */
export default {
  maxPlayers: 120,
  motion: {
    x: { position: 0.1 },
    y: { position: 0.1 },
    armR: { angle: 128 },
    armScaleY: "flag",
    scaleX: "flag",
    anim: "stable",
    held: "stable",
  },
  view: 400,
};
