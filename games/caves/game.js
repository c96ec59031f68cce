// A race through a cave. A relay game has no rules on the server: each page moves its own runner, and this
// declares what the others get to see of it. The channels are those of Noita Together.

/** @type {import("/thinwire.js").RelayGame} */
export default {
  title: "Caves",
  maxPlayers: 120,
  motion: {
    x: { position: 0.1 },
    y: { position: 0.1 },
    armR: { angle: 128 }, // Where the lamp points.
    armScaleY: "flag", // Whether it is held upright.
    scaleX: "flag", // Whether the runner faces right.
    anim: "stable", // Standing, running, falling or flying.
    held: "stable", // How many crystals the runner has.
  },
  batch: 15,
  view: 400,
};
