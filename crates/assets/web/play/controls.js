// The SDK's controls, as the examples in release 4c872d6 call them.

import * as ui from "/thinwire-ui.js";

/**
 * @template {string} Name
 * @param {Record<Name, { keys: string[] }>} bindings
 * @param {(held: Record<Name, boolean>) => void} [onChange]
 */
export function controls(bindings, onChange) {
  const keys = Object.entries(bindings).map(([name, { keys }]) => [name, keys]);
  return ui.controls(/** @type {Record<Name, string[]>} */ (Object.fromEntries(keys)), onChange);
}
