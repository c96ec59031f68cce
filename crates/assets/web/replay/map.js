// Draws movement from above, for games whose world the recording does not hold.

import { element } from "../dom.js";

/** @import { RelayTrack } from "./relay-track.js" */

const MARGIN_PIXELS = 70;

/** The fraction of the distance to the target view that the camera moves in each animation frame. */
const EASING = 0.15;

/** Spreads hues evenly, however many there are. */
const GOLDEN_ANGLE = 137.5;

/**
 * Adds a map to `stage`. Returns a function that draws it, fitted to the followed player or else to everyone.
 * If there is nothing to draw, it returns a note that says so.
 * @param {HTMLElement} stage
 * @param {RelayTrack} track
 */
export function showMap(stage, track) {
  const canvas = stage.appendChild(element("canvas"));
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  /** @type {number[] | undefined} The left, top, right and bottom of what is in view. */
  let view;

  return (/** @type {number} */ followed) => {
    const { clientWidth: width, clientHeight: height } = canvas;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const points = track.trails.get(followed) ?? [...track.trails.values()].flat();
    if (!points.length) return "Nothing to draw: no player has a position on this frame.";
    const wanted = bounds(points);
    view = view?.map((edge, at) => edge + (wanted[at] - edge) * EASING) ?? wanted;
    const [left, top, right, bottom] = view;
    const fit = (/** @type {number} */ pixels, /** @type {number} */ span) =>
      (pixels - 2 * MARGIN_PIXELS) / span;
    const scale = Math.min(fit(width, right - left), fit(height, bottom - top), 8);
    const place = (/** @type {number[]} */ [x, y]) => [
      width / 2 + (x - (left + right) / 2) * scale,
      height / 2 + (y - (top + bottom) / 2) * scale,
    ];
    pen.scale(devicePixelRatio, devicePixelRatio);
    for (const [player, trail] of track.trails) {
      drawPlayer(pen, trail.map(place), track.names.get(player) ?? `#${player}`, player * GOLDEN_ANGLE);
    }
    return undefined;
  };
}

/** @param {number[][]} points */
function bounds(points) {
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const [x, y] of points) {
    [left, top, right, bottom] = [
      Math.min(left, x),
      Math.min(top, y),
      Math.max(right, x),
      Math.max(bottom, y),
    ];
  }
  return [left, top, right, bottom];
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {number[][]} trail
 * @param {string} name
 * @param {number} hue
 */
function drawPlayer(pen, trail, name, hue) {
  const [x, y] = trail[trail.length - 1];
  Object.assign(pen, { lineWidth: 2, lineJoin: "round", font: "12px system-ui", textAlign: "center" });
  pen.strokeStyle = `hsl(${hue} 80% 65% / 45%)`;
  pen.fillStyle = `hsl(${hue} 80% 70%)`;
  pen.beginPath();
  for (const [x, y] of trail) pen.lineTo(x, y);
  pen.stroke();
  pen.beginPath();
  pen.arc(x, y, 5, 0, 2 * Math.PI);
  pen.fill();
  pen.fillText(name, x, y - 11);
}
