// A room's options: as text, and as a dialog that leads to a room with others.

import { addressOf, reloadOnReturn } from "./address.js";
import { showDialog } from "./dialog.js";
import { element } from "./dom.js";

/** @import { Declaration } from "../thinwire.js" */
/** @import * as api from "../thinwire-ui.js" */

/** @type {(value: unknown) => string} */
const textOf = (value) => (typeof value === "boolean" ? (value ? "yes" : "no") : String(value));

/**
 * `name: value` for each string, number and boolean among options or in a listing.
 * @param {Record<string, unknown>} values
 */
export const describeValues = (values) =>
  Object.entries(values)
    .filter(([, value]) => ["string", "number", "boolean"].includes(typeof value))
    .map(([name, value]) => `${name}: ${textOf(value)}`);

/** @type {typeof api.showOptions} */
export const showOptions = (room) => {
  const fields = Object.entries(room.declaration.options ?? {}).map(([name, declared]) => ({
    name,
    ...fieldFor(declared, room.info.options?.[name]),
  }));
  /** @param {{ new?: "" }} request */
  const go = async (request) => {
    if (!fields.every(({ control }) => control.reportValidity())) return;
    const options = JSON.stringify(Object.fromEntries(fields.map(({ name, read }) => [name, read()])));
    // A seat that was still held would be given back, whatever the options.
    await room.leave();
    reloadOnReturn();
    location.assign(addressOf({ ...request, options }));
  };
  const labels = fields.map(({ name, control }) =>
    element("label", {}, name[0].toUpperCase() + name.slice(1), control),
  );
  showDialog(
    "Options",
    element("section", {}, ...labels),
    element("p", { className: "muted" }, "A room keeps its options, so you will leave this one."),
    element(
      "div",
      { className: "actions" },
      element("button", { className: "primary", onclick: () => go({}) }, "Find a room"),
      element("button", { onclick: () => go({ new: "" }) }, "New private room"),
    ),
  );
};

/**
 * @param {NonNullable<Declaration["options"]>[string]} declared
 * @param {unknown} value
 */
function fieldFor(declared, value) {
  if (declared !== "flag" && "range" in declared) {
    const [min, max] = declared.range.map(String);
    const control = element("input", { type: "number", min, max, required: true, value: String(value) });
    return { control, read: () => control.valueAsNumber };
  }
  const choices = declared === "flag" ? [false, true] : declared;
  const items = choices.map((choice) => element("option", { selected: choice === value }, textOf(choice)));
  const control = element("select", {}, ...items);
  return { control, read: () => choices[control.selectedIndex] };
}
