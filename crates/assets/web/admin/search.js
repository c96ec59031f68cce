// A search field over a long list, which is shown a page at a time.

import { count } from "./format.js";
import { button, note } from "./widgets.js";

const PAGE_ROWS = 20;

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
   * The items that have every word of the search in one of their texts, and what goes below them.
   * @template Item
   * @param {Item[]} all
   * @param {(item: Item) => string[]} textsOf
   */
  apply(all, textsOf) {
    const words = this.#input.value.toLowerCase().split(/\s+/);
    const found = all.filter((item) => {
      const text = textsOf(item).join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    });
    const shown = found.slice(0, this.#rows);
    if (found.length === 0) return { shown, footer: [note("Nothing matches.")] };
    if (found.length === shown.length) return { shown, footer: [] };
    // Each click doubles the list, so that a thousand rows take six.
    const more = button("Show more", () => this.#show(2 * this.#rows));
    return { shown, footer: [note(`${count(shown.length)} of ${count(found.length)} are shown. `, more)] };
  }
}
