// Drawing that the example games need.

import { element, find, update } from "../dom.js";

/**
 * Successive players are a golden angle apart in hue.
 * @param {number} player
 */
export const colorOf = (player, opacity = 1) => `hsl(${player * 137.5 + 33} 85% 66% / ${opacity})`;

/**
 * Calls `paint` in each animation frame, with the origin in the middle of the page's canvas and sizes in CSS
 * pixels.
 * @param {(pen: CanvasRenderingContext2D, width: number, height: number) => void} paint
 */
export function animate(paint) {
  const canvas = find("canvas");
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  requestAnimationFrame(function next() {
    const { clientWidth: width, clientHeight: height } = canvas;
    const density = Math.min(devicePixelRatio, 2);
    const [columns, rows] = [Math.round(width * density), Math.round(height * density)];
    if (canvas.width !== columns || canvas.height !== rows) [canvas.width, canvas.height] = [columns, rows];
    pen.setTransform(density, 0, 0, density, columns / 2, rows / 2);
    pen.clearRect(-width, -height, 2 * width, 2 * height);
    paint(pen, width, height);
    requestAnimationFrame(next);
  });
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {{ x: number, y: number }} centre
 * @param {number} radius
 * @param {string | CanvasGradient} color
 * @param {number} [lineWidth] Draws a ring instead of a disc.
 */
export function circle(pen, { x, y }, radius, color, lineWidth) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fillStyle = pen.strokeStyle = color;
  pen.lineWidth = lineWidth ?? 1;
  if (lineWidth) pen.stroke();
  else pen.fill();
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string | CanvasGradient} color
 * @param {number[][]} corners
 */
export function polygon(pen, color, ...corners) {
  pen.beginPath();
  for (const [x, y] of corners) pen.lineTo(x, y);
  pen.fillStyle = color;
  pen.fill();
}

/**
 * A round gradient, from its centre outwards.
 * @param {CanvasRenderingContext2D} pen
 * @param {{ x: number, y: number }} centre
 * @param {number} radius
 * @param {string[]} colors
 */
export function glow(pen, { x, y }, radius, ...colors) {
  const gradient = pen.createRadialGradient(x, y, 0, x, y, radius);
  colors.forEach((color, index) => gradient.addColorStop(index / (colors.length - 1), color));
  return gradient;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {number} size
 * @param {string} color
 */
export function label(pen, text, x, y, size, color) {
  Object.assign(pen, { font: `600 ${size}px system-ui, sans-serif`, textAlign: "center", fillStyle: color });
  pen.fillText(text, x, y);
}

const MAX_STANDINGS = 8;

/**
 * Lists the leaders in the page's `#standings`, and our own place however low it is.
 * @param {{ id: number, name: string, result: string }[]} ranking Best first.
 * @param {number} me
 */
export function showStandings(ranking, me) {
  const rows = ranking.flatMap(({ id, name, result }, place) => {
    if (place >= MAX_STANDINGS && id !== me) return [];
    const player = element("bdi", { style: `color: ${colorOf(id)}` }, name);
    return element("li", { className: id === me ? "me" : "" }, player, element("span", {}, result));
  });
  update(find("#standings"), rows);
}
