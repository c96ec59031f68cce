// Small elements that the dashboard's sections share.

import { element, keyed } from "../dom.js";

/**
 * Text that a user wrote. It is isolated, so that right-to-left text cannot reorder what is around it.
 * @param {string} text
 */
export const userText = (text) => element("bdi", {}, text);

/** @param {string} text An id or other data, which may be long. */
export const code = (text) => element("code", { className: "wraps" }, userText(text));

/** @param {string} text */
export const tag = (text, className = "") => element("span", { className: `tag ${className}` }, text);

/**
 * Its label is its key, so that an update never turns one button into another.
 * @param {string} label
 * @param {() => void} onclick
 */
export const button = (label, onclick, className = "") =>
  keyed(label, element("button", { type: "button", className, onclick }, label));

/** @param {(Node | string)[]} text */
export const note = (...text) => element("p", { className: "muted" }, ...text);

/** @param {(Node | string)[]} cells */
export const row = (...cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));

/**
 * @param {string[]} headings
 * @param {HTMLTableRowElement[]} rows
 * @param {string} [empty] The text to show instead if there are no rows.
 */
export function table(headings, rows, empty = "") {
  if (rows.length === 0) return note(empty);
  for (const cell of rows.flatMap(({ cells }) => [...cells])) cell.dataset.label = headings[cell.cellIndex];
  const head = element("tr", {}, ...headings.map((heading) => element("th", {}, heading)));
  const body = element("tbody", {}, ...rows);
  const className = headings.length > 2 ? "scroll wide" : "scroll";
  return element("div", { className }, element("table", {}, element("thead", {}, head), body));
}
