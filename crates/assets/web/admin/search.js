// A search field over a long list, which is shown a page at a time.

import { count } from "./format.js";
import { button, note } from "./widgets.js";

const PAGE_ROWS = 20;

/**
 * The items that have the whole query in one of their texts, and after them those that have each of its words.
 * There a short number must be a word of its own, since most ids and dates have it as a part.
 * @template Item
 * @param {Item[]} all
 * @param {(item: Item) => string[]} textsOf
 * @param {string} query
 */
function matching(all, textsOf, query) {
  const words = query.trim().toLowerCase().split(/\s+/);
  const textOf = (/** @type {Item} */ item) => textsOf(item).join("\n").toLowerCase();
  const hasWord = (/** @type {string} */ text, /** @type {string} */ word) =>
    /^\d{1,4}$/.test(word) ? new RegExp(`\\b${word}\\b`).test(text) : text.includes(word);
  const byPhrase = all.filter((item) => textOf(item).includes(words.join(" ")));
  const byWords = all.filter((item) => words.every((word) => hasWord(textOf(item), word)));
  return [...new Set([...byPhrase, ...byWords])];
}

export class Search {
  #input;
  #redraw;
  #rows = PAGE_ROWS;

  /**
   * @param {HTMLInputElement} input
   * @param {() => void} redraw Called when another part of the list is wanted.
   */
  constructor(input, redraw) {
    this.#input = input;
    this.#redraw = redraw;
    input.oninput = () => this.#show(PAGE_ROWS);
  }

  /** @param {number} rows */
  #show(rows) {
    this.#rows = rows;
    this.#redraw();
  }

  /**
   * The items to show, and what goes below them.
   * @template Item
   * @param {Item[]} all
   * @param {(item: Item) => string[]} textsOf
   */
  apply(all, textsOf) {
    const found = matching(all, textsOf, this.#input.value);
    const shown = found.slice(0, this.#rows);
    if (found.length === 0) return { shown, footer: [note("Nothing matches.")] };
    if (found.length === shown.length) return { shown, footer: [] };
    // Each click doubles the list, so that a thousand rows take six.
    const more = button("Show more", () => this.#show(2 * this.#rows));
    return { shown, footer: [note(`${count(shown.length)} of ${count(found.length)} are shown. `, more)] };
  }
}
