// Balls and boxes that fall into a pit ten metres wide, whose floor is at y = 0.

export const WALLS = [
  { x: 0, y: 2, width: 18, height: 4 },
  { x: -7, y: -20, width: 4, height: 40 },
  { x: 7, y: -20, width: 4, height: 40 },
];

export const body = (isBall, x, y) => ({ isBall, x, y, angle: 0, vx: 0, vy: 0, spin: 0 });

export const heap = (count) =>
  Array.from({ length: count }, (_, i) =>
    body(
      i % 2 === 0,
      (i % 5) * 1.1 - 2.5 + Math.random() / 20 + Math.floor(i / 5) * 0.2,
      -1 - Math.floor(i / 5) * 1.2,
    ),
  );

/** The rules, which build the library's world anew in each frame. Each player can make one body jump. */
export const game = ({ build, advance }, count) => ({
  frameRate: 60,
  maxPlayers: 4,
  input: { jump: "flag" },
  setup: () => ({ bodies: heap(count), jumps: 0 }),
  step(state, { players, inputs, dt }) {
    for (const { id } of players.filter(({ id }) => inputs[id].jump)) {
      const jumper = state.bodies[id % count];
      if (jumper.y > -4) Object.assign(jumper, { vx: Math.random() * 4 - 2, vy: -5 });
      state.jumps++;
    }
    advance(build(WALLS, state.bodies), state.bodies, dt);
  },
});
