// A pilot that sees the same predicted state as a person does, and has the same keys.

import { SHOT_SPEED } from "./game.js";

/** @import { Room } from "/thinwire.js" */
/** @import { Point, Ship, State } from "./game.js" */

/** @type {(a: Point, b: Point) => number} */
const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

/** @param {Room<State>} room */
export function bot(room) {
  let readyAt = 0;
  let fleesUntil = 0;
  return () => {
    const { state, frame } = room;
    const ship = state.ships[room.me];
    if (!ship?.hull || state.winner) return room.setInput({});
    if (Math.hypot(ship.x + ship.vx * 14, ship.y + ship.vy * 14) < 85) fleesUntil = frame + 22;
    const away = { x: ship.x * 2, y: ship.y * 2, thrust: true, fire: false };
    const { x, y, thrust, fire } = frame < fleesUntil ? away : attack(state, ship);
    // Its aim wanders, so that it can be beaten.
    const heading = Math.atan2(y - ship.y, x - ship.x) + 0.2 * Math.sin(frame / 13 + ship.id);
    const turn = Math.atan2(Math.sin(heading - ship.angle), Math.cos(heading - ship.angle));
    room.setInput({ left: turn < -0.2, right: turn > 0.2, thrust: thrust && Math.abs(turn) < 1 });
    if (fire && Math.abs(turn) < 0.3 && frame >= readyAt) {
      readyAt = frame + 16;
      room.command("fire");
    }
  };
}

/**
 * Where to point, and what to do when pointing there.
 * @param {State} state
 * @param {Ship} ship
 */
function attack({ ships, gem }, ship) {
  const [enemy] = Object.values(ships)
    .filter(({ id, hull, shield }) => id !== ship.id && hull > 0 && shield === 0)
    .sort((a, b) => distance(ship, a) - distance(ship, b));
  const range = enemy ? distance(ship, enemy) : Infinity;
  if (!enemy || (gem.wait === 0 && distance(ship, gem) < range / 2))
    return { ...gem, thrust: true, fire: false };
  const frames = range / SHOT_SPEED;
  const [x, y] = [enemy.x + (enemy.vx - ship.vx) * frames, enemy.y + (enemy.vy - ship.vy) * frames];
  return { x, y, thrust: range > 240 || ship.shield > 0, fire: range < 420 };
}
