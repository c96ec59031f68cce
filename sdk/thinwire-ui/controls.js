// Combines the keyboard and on-screen touch buttons into one set of held controls.

import { element, mount } from "./dom.js";
import { keyHints } from "./help.js";
import { thumbStick } from "./stick.js";

/** @import * as api from "../thinwire-ui.js" */

/** @type {Record<string, { key: string, button: string } | undefined>} U+FE0E asks for text, not an emoji. */
const ARROWS = {
  ArrowLeft: { key: "←", button: "◀\ufe0e" },
  ArrowRight: { key: "→", button: "▶\ufe0e" },
  ArrowUp: { key: "↑", button: "▲" },
  ArrowDown: { key: "↓", button: "▼" },
};

/** @type {typeof api.controls} */
export const controls = (keys, onChange, { stick } = {}) => {
  const bindings = Object.entries(keys).map(([name, bound]) => {
    const codes = /** @type {string[]} */ ([bound].flat());
    const label = ARROWS[codes[0]]?.button ?? name.replace(/^./, (first) => first.toUpperCase());
    return { name, codes, button: element("div", { role: "button", ariaLabel: name }, label) };
  });
  const held = /** @type {any} */ (Object.fromEntries(bindings.map(({ name }) => [name, false])));
  /** @type {Map<string | number, string>} The control that each key, pointer or axis of the stick is holding. */
  const holders = new Map();

  /** @type {(holder: string | number, control?: string) => void} With no control, it lets go. */
  const hold = (holder, control) => {
    if (control === undefined) holders.delete(holder);
    else holders.set(holder, control);
    const changed = bindings.filter(({ name }) => held[name] !== [...holders.values()].includes(name));
    for (const { name, button } of changed) button.classList.toggle("held", (held[name] = !held[name]));
    if (changed.length) onChange?.(held);
  };

  addEventListener("keydown", (event) => {
    const binding = bindings.find(({ codes }) => codes.includes(event.code));
    if (!binding || !isForGame(event)) return;
    event.preventDefault();
    // Firefox would press a focused button when the space bar comes up.
    const [target] = event.composedPath();
    if (target instanceof HTMLElement && target.matches("button, summary")) target.blur();
    hold(event.code, binding.name);
  });
  addEventListener("keyup", ({ code }) => hold(code));
  addEventListener("blur", () => [...holders.keys()].forEach((holder) => hold(holder)));

  const withButton = bindings.filter(({ codes }) => !(stick && ARROWS[codes[0]]));
  const pad = element("div", { id: "pad" }, ...withButton.map(({ button }) => button));
  /** @type {(axis: string, arrow?: string) => void} */
  const tilt = (axis, arrow) => hold(axis, arrow && bindings.find(({ codes }) => codes[0] === arrow)?.name);
  if (stick) pad.prepend(thumbStick(tilt));
  // A thumb can slide from one button to the next.
  pad.onpointerdown = pad.onpointermove = ({ pointerId, buttons, clientX, clientY }) => {
    const under = /** @type {ShadowRoot} */ (pad.getRootNode()).elementFromPoint(clientX, clientY);
    if (buttons) hold(pointerId, bindings.find(({ button }) => button === under)?.name);
  };
  addEventListener("pointerup", ({ pointerId }) => hold(pointerId));
  addEventListener("pointercancel", ({ pointerId }) => hold(pointerId));
  pad.oncontextmenu = (event) => event.preventDefault();
  document.body.append(mount(document.createElement("thinwire-pad"), pad));

  for (const { name, codes } of bindings.filter(({ codes }) => codes.length)) {
    const key = ARROWS[codes[0]]?.key ?? codes[0].replace(/^(Key|Digit)/, "");
    keyHints().append(element("span", {}, element("kbd", {}, key), ` ${name}`));
  }
  return held;
};

/**
 * A key is the game's unless it is a shortcut, is typed in a field or a dialog, or is Enter on a button.
 * @param {KeyboardEvent} event
 */
function isForGame(event) {
  const [target] = event.composedPath();
  if (event.ctrlKey || event.metaKey || event.altKey) return false;
  if (!(target instanceof HTMLElement)) return true;
  if (event.key === "Enter" && target.matches("a, button, summary")) return false;
  return !target.isContentEditable && !target.closest("input, textarea, select, dialog");
}
