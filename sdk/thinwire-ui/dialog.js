// Modal dialogs.

import { element, icon, mount } from "./dom.js";

/** @param {string} label */
export const closeButton = (label) =>
  element(
    "button",
    { className: "square plain", type: "button", ariaLabel: label },
    icon("m3 3 10 10m0-10L3 13"),
  );

/**
 * Shows a dialog that the player can close.
 * @param {string} title
 * @param {Node[]} content
 */
export function showDialog(title, ...content) {
  const close = closeButton("Close");
  const dialog = open([element("h2", {}, title), close], content);
  close.onclick = () => dialog.close();
  dialog.onclose = () => /** @type {ShadowRoot} */ (dialog.getRootNode()).host.remove();
  return dialog;
}

/**
 * Shows a dialog with no game behind it to return to. It replaces any other, and cannot be closed.
 * @param {string} title
 * @param {Node[]} content
 */
export function showFinalDialog(title, ...content) {
  for (const host of document.querySelectorAll("thinwire-dialog")) host.remove();
  // The title takes the focus, or else a key that was held for the game would press the first button.
  const dialog = open([element("h2", { tabIndex: -1, autofocus: true }, title)], content);
  // Reopen it, since browsers let a page cancel Escape only once.
  dialog.onclose = () => dialog.showModal();
}

/**
 * @param {Node[]} heading
 * @param {Node[]} content
 */
function open(heading, content) {
  const dialog = element(
    "dialog",
    {},
    element("header", {}, ...heading),
    element("div", { className: "content" }, ...content),
  );
  dialog.onkeydown = (event) => event.stopPropagation();
  document.body.append(mount(document.createElement("thinwire-dialog"), dialog));
  dialog.showModal();
  return dialog;
}
