// What a page keeps across reloads. Outside a page, or where the browser blocks storage, nothing is kept.

/** @typedef {"localStorage" | "sessionStorage"} Area */

/** Node and Deno have storage too, but a program there expects each run to start afresh. */
const storage = (/** @type {Area} */ area) => globalThis.document && globalThis[area];

/** @type {(area: Area, key: string) => any} */
export const recall = (area, key) => {
  try {
    return JSON.parse(/** @type {string} */ (storage(area).getItem(`thinwire.${key}`)));
  } catch {
    // There is no storage, or nothing readable in it.
  }
};

/** @type {(area: Area, key: string, value: object) => void} */
export const store = (area, key, value) => {
  try {
    storage(area).setItem(`thinwire.${key}`, JSON.stringify(value));
  } catch {
    // The next load goes without it.
  }
};
