// Sparks, rings and the shaking of the screen. They are the page's own, so they are not in the state.

import { circle } from "/assets/play/canvas.js";
import { PITCHES } from "./game.js";
import { TEAM_COLORS } from "./teams.js";

/** @import { Point, State } from "./game.js" */

/**
 * @typedef {object} Burst
 * @property {Point} at
 * @property {string} color
 * @property {number} radius How far its ring and its fastest spark get.
 * @property {number} lifeMs
 * @property {number} shake How far it moves the screen at first.
 * @property {number} startMs
 * @property {Point[]} sparks Where each ends, in radii.
 */

const STILL = matchMedia("(prefers-reduced-motion: reduce)");

/** @type {Burst[]} */
let bursts = [];

/** @type {(at: Point, color: string, radius: number, shake?: number) => void} */
function burst(at, color, radius, shake = 0) {
  const sparks = Array.from({ length: radius / 5 }, () => {
    const [angle, reach] = [Math.random() * 2 * Math.PI, 0.4 + Math.random() * 0.8];
    return { x: Math.cos(angle) * reach, y: Math.sin(angle) * reach };
  });
  const startMs = performance.now();
  // Nothing is drawn while a phone shows the lobby, so old bursts are dropped here.
  bursts = bursts.filter((old) => startMs - old.startMs < old.lifeMs);
  bursts.push({ at, color, radius, lifeMs: 200 + 3 * radius, shake, startMs, sparks });
}

/** @type {(name: string, data: any, state: State) => void} */
export function addSparks(name, data, { map }) {
  if (name === "kick") burst(data, TEAM_COLORS[data.team], 35 + 45 * data.power, 4 * data.power);
  else if (name === "bounce") burst(data, "#fff", 12 + 25 * data.power);
  else if (name === "bumper") burst(PITCHES[map].bumpers[data.index], "#f9a8d4", 75);
  else if (name === "goal") burst(data, TEAM_COLORS[data.team], 330, 12);
  else if (name === "end") burst({ x: 0, y: 0 }, TEAM_COLORS[data.winner], 520);
}

/** @type {(burst: Burst) => number} From 1 down to 0. */
const lifeOf = ({ startMs, lifeMs }) => Math.max(1 - (performance.now() - startMs) / lifeMs, 0);

/** @param {CanvasRenderingContext2D} pen */
export function shakeScreen(pen) {
  const amount = STILL.matches ? 0 : Math.max(0, ...bursts.map((it) => it.shake * lifeOf(it) ** 3));
  pen.translate(amount * (Math.random() * 2 - 1), amount * (Math.random() * 2 - 1));
}

/** @param {CanvasRenderingContext2D} pen */
export function drawSparks(pen) {
  for (const it of bursts.filter(lifeOf)) {
    const { at, color, radius, sparks } = it;
    const life = lifeOf(it);
    const reach = radius * (1 - life ** 3);
    pen.globalAlpha = life;
    circle(pen, at, reach * 0.8, color, 1 + 4 * life);
    for (const { x, y } of sparks)
      circle(pen, { x: at.x + x * reach, y: at.y + y * reach }, 1 + 4 * life, color);
  }
  pen.globalAlpha = 1;
}
