// Small elements that the dashboard's sections share.

import { element } from "../dom.js";

/**
 * Text that a user wrote. It is isolated, so that right-to-left text cannot reorder what is around it.
 * @param {string} text
 */
export const userText = (text) => element("bdi", {}, text);

/**
 * @param {string} label
 * @param {() => void} onclick
 */
export const button = (label, onclick, className = "") =>
  element("button", { type: "button", className, onclick }, label);

/** @param {string} text */
export const note = (text) => element("p", { className: "muted" }, text);

/**
 * @param {string[]} headings
 * @param {(Node | string)[][]} rows
 * @param {string} [empty] The text to show instead if there are no rows.
 */
export function table(headings, rows, empty = "") {
  if (rows.length === 0) return note(empty);
  const cell = (/** @type {Node | string} */ content, /** @type {number} */ column) => {
    const made = element("td", {}, content);
    made.dataset.label = headings[column];
    return made;
  };
  const head = element("tr", {}, ...headings.map((heading) => element("th", {}, heading)));
  const body = element("tbody", {}, ...rows.map((row) => element("tr", {}, ...row.map(cell))));
  const className = headings.length > 2 ? "scroll wide" : "scroll";
  return element("div", { className }, element("table", {}, element("thead", {}, head), body));
}
