// The SDK's `controls`, with the signature that games copied from release 4c872d6's examples still use.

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
