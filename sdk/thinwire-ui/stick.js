// A thumb stick for touch screens, which holds the arrows in eight directions.

import { element } from "./dom.js";

/** Within this share of its radius the stick is at rest. */
const DEAD_ZONE = 0.2;
/** The sine of 22.5°, which makes the eight directions equally wide. */
const AXIS_THRESHOLD = 0.38;

/** @param {(axis: "across" | "along", arrow?: string) => void} onTilt Gets the code of the arrow that an axis holds. */
export function thumbStick(onTilt) {
  const knob = element("span");
  const stick = element("div", { className: "stick", role: "group", ariaLabel: "Stick" }, knob);
  /** @type {number | undefined} */
  let thumb;

  /** @type {(x: number, y: number) => void} From the centre, in radii. */
  const tilt = (x, y) => {
    const reach = Math.hypot(x, y);
    const least = reach < DEAD_ZONE ? Infinity : reach * AXIS_THRESHOLD;
    onTilt("across", x < -least ? "ArrowLeft" : x > least ? "ArrowRight" : undefined);
    onTilt("along", y < -least ? "ArrowUp" : y > least ? "ArrowDown" : undefined);
    knob.style.translate = [x, y].map((part) => `${(60 * part) / Math.max(reach, 1)}%`).join(" ");
  };

  stick.onpointerdown = stick.onpointermove = (event) => {
    if (event.type === "pointerdown") stick.setPointerCapture((thumb = event.pointerId));
    if (event.pointerId !== thumb) return;
    // A thumb that strays from the stick keeps it, and presses no button.
    event.stopPropagation();
    const { x, y, width } = stick.getBoundingClientRect();
    tilt((2 * (event.clientX - x)) / width - 1, (2 * (event.clientY - y)) / width - 1);
  };
  stick.onlostpointercapture = ({ pointerId }) => {
    if (pointerId !== thumb) return;
    thumb = undefined;
    tilt(0, 0);
  };
  return stick;
}
