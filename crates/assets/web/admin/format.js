// Numbers and times, for people.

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
