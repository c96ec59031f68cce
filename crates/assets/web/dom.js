// Builds pages from elements and text. Nothing here parses HTML, so what a user wrote never becomes markup.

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
 * The element that matches a selector. It throws if the page has none.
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
 * Makes the child elements of `parent` equal to `children`, and keeps those that already are. So an update does
 * not interrupt focus, a selection or a click. A kept element also keeps its old event handlers, so whatever a
 * handler acts on must show in that element's markup.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function update(parent, children) {
  const current = [...parent.children];
  children.forEach((child, index) => {
    if (!current[index]) parent.append(child);
    else if (!current[index].isEqualNode(child)) current[index].replaceWith(child);
  });
  current.slice(children.length).forEach((child) => child.remove());
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
