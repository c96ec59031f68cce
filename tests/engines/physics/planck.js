// planck's world, built from plain bodies. It has metres, and y points down.

import { Box, Circle, World } from "planck";

export { Serializer } from "planck";

export function build(walls, bodies) {
  const world = new World({ x: 0, y: 10 });
  for (const { x, y, width, height } of walls) {
    world.createBody({ position: { x, y } }).createFixture(new Box(width / 2, height / 2));
  }
  const parts = bodies.map(({ isBall, x, y, angle, vx, vy, spin }) => {
    const motion = { linearVelocity: { x: vx, y: vy }, angularVelocity: spin };
    const body = world.createDynamicBody({ position: { x, y }, angle, ...motion });
    body.createFixture(isBall ? new Circle(0.5) : new Box(0.5, 0.5), { density: 1, friction: 0.3 });
    return body;
  });
  return { world, parts };
}

export function advance({ world, parts }, bodies, dt) {
  world.step(dt);
  parts.forEach((body, index) => {
    const [{ x, y }, { x: vx, y: vy }] = [body.getPosition(), body.getLinearVelocity()];
    Object.assign(bodies[index], { x, y, vx, vy, angle: body.getAngle(), spin: body.getAngularVelocity() });
  });
}
