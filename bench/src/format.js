// Figures and tables, as the page shows them.

import { PEERS } from "./peers.js";

/** @import { Work } from "./peers.js" */

/** @type {Record<Work, string>} */
export const WORK_NAMES = { crowd: "All in view", spread: "Groups of six", inputs: "Inputs" };

export const peerName = (/** @type {string} */ id) => PEERS.find((peer) => peer.id === id)?.name ?? id;

/** Whether a run had `permessage-deflate`. */
export const compression = (/** @type {{ peer: string }} */ { peer }) =>
  PEERS.find(({ id }) => id === peer)?.compression ?? "";

/** Whole from 100 up, and with one decimal below. What was not measured is blank. */
export function figure(/** @type {number | undefined} */ value, decimals = Number(value) < 100 ? 1 : 0) {
  if (value === undefined || !Number.isFinite(value)) return "";
  return value.toLocaleString("en-US", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}

/**
 * A Markdown table. Columns with nothing in them are left out, and those of figures are set to the right.
 * @template Row
 * @param {Row[]} rows
 * @param {Record<string, (row: Row) => string>} columns
 */
export function table(rows, columns) {
  const filled = Object.entries(columns)
    .map(([title, cell]) => ({ title, cells: rows.map(cell) }))
    .filter(({ cells }) => cells.some(Boolean));
  const laidOut = filled.map(({ title, cells }) => {
    const width = Math.max(3, ...[title, ...cells].map((text) => text.length));
    const isFigures = cells.every((text) => /^[-\d.,%]*$/.test(text));
    const pad = (/** @type {string} */ text) => (isFigures ? text.padStart(width) : text.padEnd(width));
    return [pad(title), isFigures ? ":".padStart(width, "-") : "-".repeat(width), ...cells.map(pad)];
  });
  return (laidOut[0] ?? [])
    .map((_, line) => `| ${laidOut.map((column) => column[line]).join(" | ")} |`)
    .join("\n");
}
