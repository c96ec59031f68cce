// Numbers, times and names, for people.

/** @param {number} value */
export const count = (value) => value.toLocaleString("en", { maximumFractionDigits: value < 10 ? 1 : 0 });

/** @param {number} value */
export function bytes(value) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(value, 1)) / 3), units.length - 1);
  return `${count(value / 1000 ** power)} ${units[power]}`;
}

/** @param {number} share */
export const percent = (share) => `${count(100 * share)}%`;

/** @param {number} ms */
export const time = (ms) =>
  new Date(ms).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/**
 * The local date as YYYY-MM-DD, which is how Swedish writes it.
 * @param {number} ms
 */
export const isoDate = (ms) => new Date(ms).toLocaleDateString("sv");

/** @param {number} since */
export function age(since) {
  const minutes = Math.floor((Date.now() - since) / 60_000);
  if (minutes < 1) return "just opened";
  if (minutes < 120) return `${minutes} min old`;
  return minutes < 48 * 60
    ? `${Math.floor(minutes / 60)} h old`
    : `${Math.floor(minutes / (24 * 60))} days old`;
}

/** @type {Record<string, string>} By the API's `dialect`. */
export const PROTOCOL_NAMES = { native: "Thinwire", noita: "Noita Together", okayworld: "okayworld" };
