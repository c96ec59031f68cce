// matter-js's world, built from plain bodies. It has pixels, and its speeds are for a sixtieth of a second.

import Matter from "matter-js";

const { Bodies, Body, Composite, Engine } = Matter;
const METRE = 100;
const SPEED = METRE / 60;

export function build(walls, bodies) {
  const engine = Engine.create();
  const fixed = walls.map(({ x, y, width, height }) =>
    Bodies.rectangle(x * METRE, y * METRE, width * METRE, height * METRE, { isStatic: true }),
  );
  const parts = bodies.map(({ isBall, x, y, angle, vx, vy, spin }) => {
    const body = isBall
      ? Bodies.circle(x * METRE, y * METRE, METRE / 2, { angle })
      : Bodies.rectangle(x * METRE, y * METRE, METRE, METRE, { angle });
    Body.setVelocity(body, { x: vx * SPEED, y: vy * SPEED });
    Body.setAngularVelocity(body, spin / 60);
    return body;
  });
  Composite.add(engine.world, [...fixed, ...parts]);
  return { engine, parts };
}

export function advance({ engine, parts }, bodies, dt) {
  Engine.update(engine, dt * 1000);
  parts.forEach((body, index) => {
    const [{ x, y }, speed] = [body.position, Body.getVelocity(body)];
    const motion = { vx: speed.x / SPEED, vy: speed.y / SPEED, spin: Body.getAngularVelocity(body) * 60 };
    Object.assign(bodies[index], { x: x / METRE, y: y / METRE, angle: body.angle, ...motion });
  });
}
