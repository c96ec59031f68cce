// Combines the keyboard and on-screen touch buttons into one set of held controls.

import { element } from "../dom.js";

/**
 * Returns which controls are held, and keeps that up to date.
 * @template {string} Name
 * @param {Record<Name, { keys: string[], label: string }>} bindings Buttons appear in this order.
 * @param {(held: Record<Name, boolean>) => void} [onChange] Called on every change, even a tap shorter than a frame.
 */
export function controls(bindings, onChange) {
  const names = /** @type {Name[]} */ (Object.keys(bindings));
  const held = /** @type {Record<Name, boolean>} */ (Object.fromEntries(names.map((name) => [name, false])));
  /** @type {Map<string | number, Name | undefined>} The control that each key or pointer is holding. */
  const holders = new Map();
  const buttons = names.map((name) => element("div", { ariaLabel: name }, bindings[name].label));
  const refresh = () => {
    names.forEach((name, index) => {
      held[name] = [...holders.values()].includes(name);
      buttons[index].classList.toggle("held", held[name]);
    });
    onChange?.(held);
  };
  const release = (/** @type {string | number} */ holder) => holders.delete(holder) && refresh();

  addEventListener("keydown", (event) => {
    const name = names.find((candidate) => bindings[candidate].keys.includes(event.code));
    if (!name || event.target !== document.body || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    holders.set(event.code, name);
    refresh();
  });
  addEventListener("keyup", ({ code }) => release(code));
  addEventListener("blur", () => [...holders.keys()].forEach(release));

  const pad = element("div", { id: "pad" }, ...buttons);
  // A thumb can slide from one button to the next.
  pad.onpointerdown = pad.onpointermove = ({ pointerId, buttons: pressed, clientX, clientY }) => {
    if (!pressed) return;
    const under = document.elementFromPoint(clientX, clientY);
    holders.set(pointerId, names[buttons.findIndex((button) => button === under)]);
    refresh();
  };
  addEventListener("pointerup", ({ pointerId }) => release(pointerId));
  addEventListener("pointercancel", ({ pointerId }) => release(pointerId));
  pad.oncontextmenu = (event) => event.preventDefault();
  document.body.append(pad);
  return held;
}
