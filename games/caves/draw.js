// Draws the cave round our runner, the others as ghosts, and the minimap.

import { circle, colorOf, glow, label, polygon } from "/assets/play/canvas.js";
import { COLUMNS, ROWS, TILE } from "./cave.js";
import game from "./game.js";
import { ANIM } from "./runner.js";

/** @import { Room } from "/thinwire.js" */
/** @import { Cave, Point } from "./cave.js" */
/** @import { Race } from "./race.js" */

/** The dark begins where the server stops sending whole batches, and a ghost would move in jumps. */
const SIGHT = game.view ?? Infinity;
const ORIGIN = { x: 0, y: 0 };
const PINK = "#f9a8d4";
const ROCKS = ["#3a3560", "#36315a", "#3f3968"];

/** @type {OffscreenCanvas | undefined} */
let map;

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {number} width
 * @param {number} height
 * @param {Race} race
 * @param {Room} room
 */
export function draw(pen, width, height, race, { me, members, others }) {
  const { cave, runner } = race;
  const scale = Math.max(width, height) / (2 * SIGHT);
  const next = cave.crystals.at(runner.held);
  pen.save();
  pen.scale(scale, scale);
  pen.translate(-runner.x, -runner.y);
  drawRock(pen, cave, runner, width / scale / 2, height / scale / 2);
  if (next) drawCrystal(pen, next);
  for (const [id, ghost] of others) {
    if (Math.hypot(ghost.x - runner.x, ghost.y - runner.y) > SIGHT) continue;
    pen.globalAlpha = 0.55;
    drawRunner(pen, ghost, id);
    pen.globalAlpha = 1;
    label(pen, members.get(id)?.name ?? "", ghost.x, ghost.y - 18, Math.max(8, 11 / scale), colorOf(id));
  }
  drawRunner(pen, runner, me);
  pen.fillStyle = "#fbbf24";
  if (runner.fuel < 1) pen.fillRect(runner.x - 10, runner.y - 18, 20 * runner.fuel, 2.5);
  pen.fillStyle = glow(pen, runner, SIGHT * 1.1, "#0b0e1700", "#0b0e1710", "#0b0e1760", "#0b0e17");
  pen.fillRect(runner.x - SIGHT, runner.y - SIGHT, 2 * SIGHT, 2 * SIGHT);
  pen.restore();
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Cave} cave
 * @param {Point} centre
 * @param {number} halfWidth
 * @param {number} halfHeight
 */
function drawRock(pen, cave, centre, halfWidth, halfHeight) {
  const first = (/** @type {number} */ edge) => Math.floor(edge / TILE) * TILE;
  pen.fillStyle = "#12142a";
  pen.fillRect(centre.x - halfWidth, centre.y - halfHeight, 2 * halfWidth, 2 * halfHeight);
  for (let y = first(centre.y - halfHeight); y < centre.y + halfHeight; y += TILE) {
    for (let x = first(centre.x - halfWidth); x < centre.x + halfWidth; x += TILE) {
      if (cave.hasMushroom(x, y)) {
        polygon(pen, "#fde8d0", [x + 10, y + 24], [x + 10, y + 14], [x + 14, y + 14], [x + 14, y + 24]);
        polygon(pen, "#fb7185", [x + 1, y + 16], [x + 6, y + 9], [x + 18, y + 9], [x + 23, y + 16]);
      }
      if (x >= 0 && x < COLUMNS * TILE && !cave.isRock(x, y)) continue;
      pen.fillStyle = ROCKS[Math.floor(cave.chance(x, y) * ROCKS.length)];
      // Tiles overlap a little, or seams would show between them.
      pen.fillRect(x, y, TILE + 0.8, TILE + 0.8);
      pen.fillStyle = "#3fb8a0";
      if (x >= 0 && x < COLUMNS * TILE && !cave.isRock(x, y - TILE)) pen.fillRect(x, y, TILE + 0.8, 3.5);
    }
  }
}

/** @type {(pen: CanvasRenderingContext2D, crystal: Point) => void} */
function drawCrystal(pen, crystal) {
  const [x, y] = [crystal.x, crystal.y + 3 * Math.sin(performance.now() / 300)];
  circle(pen, crystal, 70, glow(pen, crystal, 70, "#f472b680", "#f472b600"));
  polygon(pen, PINK, [x, y - 18], [x + 11, y], [x, y + 18], [x - 11, y]);
  polygon(pen, "#fff", [x, y - 18], [x - 3, y], [x - 11, y]);
}

/** @type {(pen: CanvasRenderingContext2D, motion: Record<string, any>, id: number) => void} */
function drawRunner(pen, { x, y, armR, armScaleY, scaleX, anim }, id) {
  pen.save();
  pen.translate(x, y);
  pen.save();
  pen.scale(scaleX ? 1 : -1, 1);
  if (anim === ANIM.fly) polygon(pen, "#fdba74", [-9, 3], [-7, 15 + Math.random() * 8], [-4, 3]);
  const stride = anim === ANIM.run ? 3 * Math.sin(performance.now() / 45) : anim === ANIM.stand ? 2 : 1;
  pen.fillStyle = "#cbd5e1";
  pen.fillRect(-9, -4, 5, 8);
  for (const foot of [stride, -stride]) pen.fillRect(foot - 1.5, 4, 3, 5.5);
  polygon(pen, colorOf(id), [-5, -4], [5, -4], [5, 5], [-5, 5]);
  circle(pen, { x: 0, y: -6 }, 5.2, colorOf(id));
  polygon(pen, "#0b0e17", [0, -8], [5, -8], [5, -4.5], [0, -4.5]);
  pen.restore();
  pen.rotate(armR);
  pen.scale(1, armScaleY ? 1 : -1);
  polygon(pen, glow(pen, ORIGIN, 120, "#fef3c780", "#fef3c700"), [9, 1], [120, -32], [120, 32]);
  polygon(pen, "#fef3c7", [4, 0], [11, -1], [11, 4], [4, 3]);
  pen.restore();
}

/**
 * Draws the whole cave on a canvas of its own, with the race's clock under it.
 * @param {HTMLCanvasElement} canvas
 * @param {Race} race
 * @param {Room} room
 */
export function drawMinimap(canvas, { cave, clock, runner }, { me, others }) {
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const size = canvas.width / COLUMNS;
  pen.clearRect(0, 0, canvas.width, canvas.height);
  pen.drawImage((map ??= chart(cave)), 0, 0, COLUMNS * size, ROWS * size);
  /** @type {(point: Record<string, any>, tiles: number, color: string, lineWidth?: number) => void} */
  const mark = ({ x, y }, tiles, color, lineWidth) =>
    circle(pen, { x: (x / TILE) * size, y: (y / TILE) * size }, tiles * size, color, lineWidth);
  const [next, ...later] = cave.crystals.slice(runner.held);
  for (const crystal of later) mark(crystal, 1.8, PINK);
  if (next) mark(next, 4.5 + Math.sin(performance.now() / 150), PINK, 1.8 * size);
  for (const [id, ghost] of others) mark(ghost, 3.2, colorOf(id));
  mark(runner, 5, "#fff");
  mark(runner, 3.2, colorOf(me));
  label(
    pen,
    `${Math.max(clock, 0).toFixed(1)} s`,
    canvas.width / 2,
    (ROWS + 22) * size,
    20 * size,
    "#e9edf7",
  );
}

/** @param {Cave} cave */
function chart(cave) {
  const canvas = new OffscreenCanvas(COLUMNS, ROWS);
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  for (let row = 0; row < ROWS; row++) {
    for (let column = 0; column < COLUMNS; column++) {
      pen.fillStyle = cave.isRock(column * TILE, row * TILE) ? "#141927e6" : "#46507ae6";
      pen.fillRect(column, row, 1, 1);
    }
  }
  return canvas;
}
