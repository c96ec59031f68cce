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
 * Gives an element the identity by which `update` matches it.
 * @template {HTMLElement} Made
 * @param {string} key
 * @param {Made} made
 */
export function keyed(key, made) {
  made.dataset.key = key;
  return made;
}

/** @param {Node} node */
const identityOf = (node) => `${node.nodeName} ${(node instanceof HTMLElement && node.dataset.key) || ""}`;

/**
 * Makes the children of `parent` equal to `children`, by changing the nodes that are there. So an update does not
 * interrupt focus, a selection or a click. Nodes are matched by their tag and [key]{@link keyed}, and then in order.
 * @param {Node} parent
 * @param {Node[]} children
 */
export function update(parent, children) {
  /** @type {Map<string, ChildNode[]>} */
  const unmatched = new Map();
  for (const node of parent.childNodes) {
    const identity = identityOf(node);
    unmatched.set(identity, [...(unmatched.get(identity) ?? []), node]);
  }
  const nodes = children.map((wanted) => {
    const kept = unmatched.get(identityOf(wanted))?.shift();
    if (kept) patch(kept, wanted);
    return kept ?? wanted;
  });
  // Removing comes first, because a node that is moved loses the focus.
  for (const node of [...unmatched.values()].flat()) node.remove();
  nodes.forEach((node, index) => {
    const current = parent.childNodes[index] ?? null;
    if (current !== node) parent.insertBefore(node, current);
  });
}

/**
 * Copies content, attributes and the click handler. Whether a `<details>` is open is left to the user.
 * @param {Node} node
 * @param {Node} wanted
 */
function patch(node, wanted) {
  if (node.nodeValue !== wanted.nodeValue) node.nodeValue = wanted.nodeValue;
  if (!(node instanceof Element && wanted instanceof Element)) return;
  const [shown, model] = /** @type {HTMLElement[]} */ ([node, wanted]);
  for (const name of new Set([...shown.getAttributeNames(), ...model.getAttributeNames()])) {
    const value = model.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    // The content security policy forbids setting this one as an attribute.
    else if (name === "style") shown.style.cssText = value;
    else shown.setAttribute(name, value);
  }
  shown.onclick = model.onclick;
  update(shown, [...model.childNodes]);
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
