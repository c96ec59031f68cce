// The movement figures for one size of room, as bars.

import { WORK_NAMES, compression, figure, peerName } from "./format.js";
import { PEERS } from "./peers.js";

/** @import { Result } from "./trials.js" */

export const CHART_PLAYERS = 90;

/** @type {[title: string, key: "cpuMicros" | "packetsDown" | "wireBytesDown" | "p99"][]} */
const PANELS = [
  ["Server CPU, µs", "cpuMicros"],
  ["Packets down", "packetsDown"],
  ["Wire bytes down", "wireBytesDown"],
  ["p99 delay, ms", "p99"],
];
const [MARGIN, LABELS, PANEL, LONGEST_BAR, LINE] = [20, 240, 180, 115, 24];

/** @type {(x: number, y: number, words: string, style?: string) => string} */
const text = (x, y, words, style = "") =>
  `<text x="${x}" y="${y}" ${style}>${words.replaceAll("&", "&amp;").replaceAll("<", "&lt;")}</text>`;

/** @type {(results: Result[], movement: string) => string} */
export function chart(results, movement) {
  const rows = results.filter((result) => result.players === CHART_PLAYERS);
  const title = `The cost of one player for one second, in a room of ${CHART_PLAYERS}`;
  const left = (/** @type {number} */ panel) => MARGIN + LABELS + panel * PANEL;
  const parts = [
    text(MARGIN, 32, title, 'font-size="17" font-weight="600"'),
    text(MARGIN, 52, `Less is better. Measured on ${movement}.`, 'fill="#59636e"'),
  ];
  let y = 52;
  for (const work of new Set(rows.map((row) => row.work))) {
    y += 1.5 * LINE;
    parts.push(text(MARGIN, y, WORK_NAMES[work], 'font-weight="600"'));
    PANELS.forEach(([name], panel) => parts.push(text(left(panel), y, name, 'fill="#59636e"')));
    for (const row of rows.filter((row) => row.work === work)) {
      y += LINE;
      parts.push(text(MARGIN, y, peerName(row.peer) + (compression(row) === "on" ? ", deflate" : "")));
      const fill = PEERS.find((peer) => peer.id === row.peer)?.isOurs ? "#0a7ea4" : "#afb8c1";
      PANELS.forEach(([, key], panel) => {
        const width = Math.max(
          Math.round((LONGEST_BAR * row[key]) / Math.max(...rows.map((row) => row[key]))),
          1,
        );
        parts.push(
          `<rect x="${left(panel)}" y="${y - 13}" width="${width}" height="16" rx="2" fill="${fill}"/>`,
        );
        parts.push(text(left(panel) + width + 6, y, figure(row[key])));
      });
    }
  }
  const [width, height] = [left(PANELS.length), y + MARGIN];
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img" font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">
<title>${title}</title>
<rect width="100%" height="100%" rx="8" fill="#fff"/>
${parts.join("\n")}
</svg>
`;
}
