// Builds pages from elements and text. Nothing here parses HTML, so a player's words stay words.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[Tag], "style" | "innerHTML">> & { style?: string }} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * The element of the page's own HTML that a selector names.
 * @template {keyof HTMLElementTagNameMap} [Tag="div"]
 * @param {Tag | `${Tag}#${string}` | `#${string}`} selector
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function find(selector) {
  const found = document.querySelector(selector);
  if (!found) throw new Error(`the page has no ${selector}`);
  return /** @type {any} */ (found);
}

/**
 * Replaces an element's children only if they differ, so that a click or a selection under way survives.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function update(parent, children) {
  const isSame =
    parent.children.length === children.length &&
    children.every((child, index) => child.isEqualNode(parent.children[index]));
  if (!isSame) parent.replaceChildren(...children);
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
