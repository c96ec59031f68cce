// Draws a state. The rules run 30 times a second and a screen shows more, so all is drawn `fraction` of the way
// from the frame before. The ships come smoothed already.

import { circle, colorOf, glow, label, polygon } from "/assets/play/canvas.js";
import { ARENA_RADIUS, BLAST_FRAMES, FULL_HULL, SHIP_RADIUS, STAR_RADIUS } from "./game.js";

/** @import { Body, Point, Ship, State } from "./game.js" */

const CENTRE = { x: 0, y: 0 };
const GOLD = "#fde68a";
const SPECKS = Array.from({ length: 140 }, () => [Math.random(), Math.random(), Math.random()]);

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {number} width
 * @param {number} height
 * @param {State} state
 * @param {number} fraction
 * @param {number} me
 * @param {(ship: Ship) => string} nameOf
 */
export function draw(pen, width, height, { ships, shots, blasts, gem }, fraction, me, nameOf) {
  const scale = Math.min(width, height) / (2 * ARENA_RADIUS + 30);
  pen.scale(scale, scale);
  drawSky(pen, width / scale, height / scale);
  if (gem.wait === 0) {
    const { x, y } = gem;
    circle(pen, gem, 34, glow(pen, gem, 34, "#fde68a70", "#fde68a00"));
    polygon(pen, GOLD, [x, y - 14], [x + 10, y], [x, y + 14], [x - 10, y]);
  }
  for (const shot of shots) {
    const { x, y } = carry(shot, fraction - 1);
    const [dx, dy] = [shot.vx / 5, shot.vy / 5];
    polygon(pen, colorOf(shot.owner, 0.6), [x - dy, y + dx], [x + dy, y - dx], [x - 12 * dx, y - 12 * dy]);
    circle(pen, { x, y }, 3.5, "#fff");
  }
  const flying = Object.values(ships).filter(({ hull }) => hull > 0);
  for (const ship of flying)
    drawShip(pen, { ...ship, name: nameOf(ship) }, ship.id === me, Math.max(13, 10 / scale));
  for (const blast of blasts) {
    const progress = Math.min((blast.age + fraction) / BLAST_FRAMES, 1);
    const radius = blast.size * Math.sqrt(progress);
    circle(pen, blast, radius, colorOf(blast.owner, 1 - progress), 1 + (blast.size / 6) * (1 - progress));
  }
}

/** @type {(body: Body, frames: number) => Point} */
const carry = ({ x, y, vx, vy }, frames) => ({ x: x + vx * frames, y: y + vy * frames });

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {number} width
 * @param {number} height
 */
function drawSky(pen, width, height) {
  circle(pen, CENTRE, ARENA_RADIUS, "#111731");
  for (const [x, y, brightness] of SPECKS) {
    pen.fillStyle = `rgb(200 215 255 / ${brightness * 0.6})`;
    pen.fillRect((x - 0.5) * width, (y - 0.5) * height, 2, 2);
  }
  for (const radius of [130, 265]) circle(pen, CENTRE, radius, "#ffffff0d", 1.5);
  circle(pen, CENTRE, ARENA_RADIUS, "#4558a8", 3);
  circle(pen, CENTRE, 130, glow(pen, CENTRE, 130, "#fb923ccc", "#fb923c2b", "#fb923c00"));
  circle(pen, CENTRE, STAR_RADIUS, glow(pen, CENTRE, STAR_RADIUS, "#fff", "#fff7d6", "#fbbf24"));
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Ship} ship
 * @param {boolean} isMine
 * @param {number} textSize
 */
function drawShip(pen, ship, isMine, textSize) {
  const { x, y } = ship;
  const color = colorOf(ship.id);
  pen.save();
  pen.translate(x, y);
  label(pen, isMine ? "You" : ship.name, 0, -SHIP_RADIUS - 14, textSize, isMine ? "#fff" : color);
  for (let pip = 0; pip < FULL_HULL; pip++) {
    pen.fillStyle = pip < ship.hull ? color : "#ffffff26";
    pen.fillRect(pip * 11 - 15, SHIP_RADIUS + 12, 8, 3);
  }
  if (ship.shield > 0) circle(pen, CENTRE, SHIP_RADIUS + 8, colorOf(ship.id, ship.shield / 60), 2);
  pen.rotate(ship.angle);
  if (ship.thrust) polygon(pen, "#fdba74", [-8, -6], [-24 - Math.random() * 12, 0], [-8, 6]);
  polygon(pen, color, [20, 0], [-14, 13], [-7, 0], [-14, -13]);
  circle(pen, { x: 3, y: 0 }, 3.5, ship.spread > 0 ? GOLD : "#0b0e17");
  pen.restore();
}
