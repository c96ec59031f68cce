// The dialog that asks before an action, and shows why it failed.

import { element, find, messageOf, update } from "../dom.js";
import { call } from "./api.js";
import { button } from "./widgets.js";

/** @typedef {(Node | string)[]} Text */

/**
 * What an action would do now, or why it can no longer be done.
 * @typedef {{ paragraphs: Text[] } | { obstacle: string }} Outlook
 */

/**
 * @typedef {object} Action
 * @property {string} route
 * @property {string} verb The label of its button.
 * @property {Text} title
 * @property {() => Outlook} outlook Asked again after each refresh, since rooms change while the dialog is open.
 * @property {Record<string, string>} [fields] The label of each field to fill in.
 * @property {object} body The other fields.
 */

const DONE_MS = 4000;

/** How long a new dialog cannot be confirmed, since the second tap of a double tap may land on its button. */
const GUARD_MS = 500;

/** @type {ReturnType<typeof setTimeout> | undefined} */
let doneTimer;

/**
 * Shows a form in a modal dialog, which is removed when it closes.
 * @param {HTMLFormElement} form
 */
export function openDialog(form, className = "") {
  const dialog = element("dialog", { className }, form);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** @param {Action} action */
export function ask({ route, verb, title, outlook, fields = {}, body }) {
  const inputs = Object.entries(fields).map(([name, label]) =>
    element("label", {}, label, element("input", { name, required: name !== "reason", autocomplete: "off" })),
  );
  const [heading, effects] = [element("h2", {}, ...title), element("div", { className: "effects" })];
  const problem = element("p", { className: "alert", role: "alert", hidden: true });
  const confirm = element("button", { className: "primary" }, verb);
  const cancel = button("Cancel", () => dialog.close());
  const buttons = element("div", { className: "row actions" }, cancel, confirm);
  const form = element("form", { className: "card" }, heading, effects, ...inputs, problem, buttons);
  let [isNew, isSending] = [true, false];

  const describe = () => {
    const now = outlook();
    const paragraphs =
      "obstacle" in now
        ? [element("p", { className: "alert", role: "alert" }, now.obstacle)]
        : now.paragraphs.map((text) => element("p", {}, ...text));
    update(effects, paragraphs);
    confirm.disabled = isNew || isSending || "obstacle" in now;
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    isSending = confirm.disabled = true;
    try {
      await call(route, { ...body, ...Object.fromEntries(new FormData(form)) });
      dialog.close();
      sayDone(heading);
    } catch (error) {
      Object.assign(problem, { hidden: false, textContent: `That failed: ${messageOf(error)}.` });
      isSending = false;
      describe();
    }
  };
  describe();
  setTimeout(() => ((isNew = false), describe()), GUARD_MS);
  addEventListener("refreshed", describe);
  const dialog = openDialog(form);
  dialog.addEventListener("close", () => removeEventListener("refreshed", describe));
}

/** @param {HTMLElement} heading Says what was done. */
function sayDone(heading) {
  find("#done").replaceChildren("Done: ", ...heading.childNodes);
  clearTimeout(doneTimer);
  doneTimer = setTimeout(() => find("#done").replaceChildren(), DONE_MS);
  dispatchEvent(new Event("actiondone"));
}
