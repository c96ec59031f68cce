// Builds the interface from elements and text. Nothing here parses HTML, so a player's words never become
// markup.

import { STYLE } from "./style.js";

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[Tag], "style" | "innerHTML" | "part">> & { part?: string }} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * A line drawing, 16 units square. It is no image, since a page's policy may forbid `data:` addresses.
 * @param {string} outline An SVG path.
 */
export function icon(outline) {
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("viewBox", "0 0 16 16");
  path.setAttribute("d", outline);
  svg.append(path);
  return svg;
}

/**
 * Fills an element through a shadow root, which keeps our styles and the page's apart. The style sheet is a
 * constructed one, so it needs neither a bundler's CSS loader nor `style-src 'unsafe-inline'`.
 * @param {Element} host
 * @param {Node[]} children
 */
export function mount(host, ...children) {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(STYLE);
  const root = host.attachShadow({ mode: "open" });
  root.adoptedStyleSheets = [sheet];
  root.append(...children);
  return host;
}

/**
 * A field with its button. What is typed in it does not reach the game's key listeners.
 * @param {HTMLInputElement} input
 * @param {HTMLButtonElement} button
 * @param {(value: string) => void} onSubmit
 */
export function field(input, button, onSubmit) {
  // Enter clicks the button too. A sandboxed iframe may get no `submit` event.
  button.onclick = (event) => {
    event.preventDefault();
    if (input.reportValidity()) onSubmit(input.value);
  };
  input.oninput = () => input.setCustomValidity("");
  input.onkeydown = (event) => event.stopPropagation();
  return element("form", { className: "field" }, input, button);
}
