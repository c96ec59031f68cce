// Puts results into docs/server/performance.md, between markers such as <!-- tls --> and <!-- /tls -->.

import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { CHART_PLAYERS, chart } from "./chart.js";
import { ROOT } from "./setup.js";

/** @import { Result } from "./trials.js" */

const PAGE = join(ROOT, "docs/server/performance.md");
const IMAGE = "performance.svg";

/** @type {(marker: string, text: string) => void} */
export function writeSection(marker, text) {
  const [page, open, close] = [readFileSync(PAGE, "utf8"), `<!-- ${marker} -->`, `<!-- /${marker} -->`];
  const [start, end] = [page.indexOf(open), page.indexOf(close)];
  if (start < 0 || end < start) throw new Error(`${PAGE} lacks ${open} followed by ${close}`);
  writeFileSync(PAGE, `${page.slice(0, start)}${open}\n\n${text}\n\n${page.slice(end)}`);
}

/** @type {(results: Result[], movement: string) => void} */
export function writeChart(results, movement) {
  writeFileSync(join(dirname(PAGE), IMAGE), chart(results, movement));
  writeSection(
    "chart",
    `![Each server's CPU, packets, bytes and delay in a room of ${CHART_PLAYERS}](${IMAGE})`,
  );
}
