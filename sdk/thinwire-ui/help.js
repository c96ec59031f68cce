// The toolbar's help: a line on how to play, and the keys.

import { element } from "./dom.js";

/** On a small screen the help folds by itself, to make room for the game. */
const SMALL_SCREEN = "(width < 600px), (height < 450px)";
const FOLD_AFTER_MS = 10_000;

/** @type {HTMLElement | undefined} */
let keyList;

/** `controls` fills this in, before or after the toolbar is made. */
export const keyHints = () => (keyList ??= element("div", { className: "keys" }));

/** @param {string} text */
export function help(text) {
  const panel = element("div", { className: "help", part: "help" }, element("p", {}, text), keyHints());
  const button = element("button", { className: "square", ariaLabel: "Help", ariaExpanded: "true" }, "?");
  const timer = setTimeout(() => matchMedia(SMALL_SCREEN).matches && setOpen(false), FOLD_AFTER_MS);
  const setOpen = (/** @type {boolean} */ isOpen) => {
    clearTimeout(timer);
    panel.hidden = !isOpen;
    button.ariaExpanded = String(isOpen);
  };
  button.onclick = () => setOpen(Boolean(panel.hidden));
  return { button, panel, fold: () => setOpen(false) };
}
