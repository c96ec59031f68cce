// Graphs of the server's last ten minutes.

import { element } from "../dom.js";
import { bytes, count, percent } from "./format.js";

/** @import { Point } from "./api.js" */
/** @typedef {{ title: string, format: (value: number) => string, lines: Record<string, keyof Point> }} Chart */

/** The shortest time that a graph's width stands for, which matters just after the server starts. */
const MIN_SPAN_MS = 60_000;

/** @type {Chart[]} */
const CHARTS = [
  { title: "Packets a second", format: count, lines: { out: "packetsOut", "messages in": "messagesIn" } },
  { title: "Bytes a second", format: bytes, lines: { out: "bytesOut", in: "bytesIn" } },
  {
    title: "Flush delay",
    format: (ms) => `${count(ms)} ms`,
    lines: { mean: "meanDelayMs", p99: "p99DelayMs" },
  },
  { title: "CPU, of one core", format: percent, lines: { used: "cpu" } },
  { title: "Datagrams lost", format: percent, lines: { out: "lossOut", in: "lossIn" } },
];

/** @param {Point[]} points Oldest first. */
export const charts = (points) => CHARTS.map((chart) => draw(chart, points));

/** @type {(chart: Chart, points: Point[]) => HTMLElement} */
function draw({ title, format, lines }, points) {
  const end = points.at(-1)?.at ?? 0;
  const spanMs = Math.max(MIN_SPAN_MS, end - (points[0]?.at ?? 0));
  const top = roundUp(
    Math.max(0, ...Object.values(lines).flatMap((key) => points.map((it) => it[key] ?? 0))),
  );
  const picture = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" });
  const legend = element("div", { className: "row" });
  Object.entries(lines).forEach(([name, key], line) => {
    const path = points.flatMap(({ at, [key]: value }) =>
      value === null ? [] : `${1 - (end - at) / spanMs},${1 - value / top}`,
    );
    picture.append(svg("polyline", { class: `line-${line}`, points: path.join(" ") }));
    const latest = points.at(-1)?.[key] ?? null;
    legend.append(
      element("span", { className: `line-${line}` }, `${name} ${latest === null ? "–" : format(latest)}`),
    );
  });
  const ends = [`0 to ${format(top)}`, `last ${Math.round(spanMs / 60_000)} min`];
  const scale = element(
    "div",
    { className: "scale muted" },
    ...ends.map((text) => element("span", {}, text)),
  );
  return element(
    "figure",
    { className: "card chart" },
    element("figcaption", {}, title),
    legend,
    scale,
    picture,
  );
}

/**
 * The next of 1, 2, 5, 10 and so on.
 * @param {number} value
 */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value || 1));
  return unit * ([1, 2, 5].find((step) => step * unit >= value) ?? 10);
}

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 */
function svg(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}
