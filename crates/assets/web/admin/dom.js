// Builds elements. Strings only ever become text nodes, so nothing that a user wrote is read as markup.

/** @typedef {Node | string | false} Child */

/**
 * @param {string} selector A tag with any classes, such as `span.tag.warning`.
 * @param {Child[]} children
 */
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children.filter((child) => child !== false));
  return made;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * What a user wrote, kept from turning the text around it right to left.
 * @param {string} text
 */
export const theirs = (text) => element("bdi", text);

/**
 * @param {string} label
 * @param {() => void} onclick
 */
export const button = (label, onclick, selector = "button") =>
  Object.assign(element(selector, label), { type: "button", onclick });

/** @param {string} text */
export const note = (text) => element("p.muted", text);

/**
 * @param {string[]} headings
 * @param {Child[][]} rows
 * @param {string} [empty] What stands in place of a table with no rows.
 */
export function table(headings, rows, empty = "") {
  if (rows.length === 0) return note(empty);
  const cell = (/** @type {Child} */ content, /** @type {number} */ column) => {
    const made = element("td", content);
    made.dataset.label = headings[column];
    return made;
  };
  const head = element("thead", element("tr", ...headings.map((heading) => element("th", heading))));
  const body = element("tbody", ...rows.map((row) => element("tr", ...row.map(cell))));
  return element(headings.length > 2 ? "div.scroll.wide" : "div.scroll", element("table", head, body));
}

/**
 * Makes the children of `target` look like `wanted`, and leaves alone those that already do. So an update costs
 * nobody their focus, their selection or a click on a button that has not changed. Whatever a button acts on must
 * therefore show in the markup around it.
 * @param {HTMLElement} target
 * @param {HTMLElement[]} wanted
 */
export function update(target, ...wanted) {
  const current = [...target.children];
  wanted.forEach((child, index) => {
    if (!current[index]) target.append(child);
    else if (!current[index].isEqualNode(child)) current[index].replaceWith(child);
  });
  current.slice(wanted.length).forEach((child) => child.remove());
}
