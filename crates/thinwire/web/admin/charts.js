// Graphs of the last few minutes. The server only counts; a rate is the difference between two readings.

import { sum, total } from "./api.js";
import { element } from "./dom.js";
import { bytes, count, percent } from "./format.js";

/** @import { Count, Figures } from "./api.js" */

/**
 * @typedef {[before: Figures, after: Figures][]} Readings A pair for each node.
 * @typedef {object} Chart
 * @property {string} title
 * @property {(value: number) => string} format
 * @property {Record<string, (readings: Readings) => number>} lines
 */

/** The graphs fill their width after a minute, and then show up to ten. */
const LEAST_SPAN_MS = 60_000;
const MOST_SPAN_MS = 600_000;

/** @type {(readings: Readings, value: (node: Figures) => number) => number} */
const rate = (readings, value) =>
  sum(readings, ([before, after]) => ((value(after) - value(before)) * 1000) / (after.at - before.at));

/** @type {(name: Count) => (readings: Readings) => number} */
const rateOf = (name) => (readings) => rate(readings, (node) => total([node], name));

/** @type {(readings: Readings, bucket: number) => number} */
const flushes = (readings, bucket) =>
  rate(readings, (node) => sum(node.dialects, ({ flushDelay }) => flushDelay.counts[bucket]));

/** @param {Readings} readings */
function delays(readings) {
  const { boundsMs, counts } = readings[0][1].dialects[0].flushDelay;
  const rates = counts.map((_, bucket) => flushes(readings, bucket));
  const all = sum(rates, Number);
  if (all === 0) return { mean: 0, most: 0 };
  let seen = 0;
  const bucket = rates.findIndex((some) => (seen += some) >= 0.99 * all);
  const waited = rate(readings, (node) => sum(node.dialects, ({ flushDelay }) => flushDelay.totalMs));
  return { mean: waited / all, most: boundsMs[Math.min(bucket, boundsMs.length - 1)] };
}

/** @type {Chart[]} */
const CHARTS = [
  {
    title: "Packets a second",
    format: count,
    lines: { out: rateOf("packetsOut"), "messages in": rateOf("messagesIn") },
  },
  { title: "Bytes a second", format: bytes, lines: { out: rateOf("bytesOut"), in: rateOf("bytesIn") } },
  {
    title: "Flush delay",
    format: (ms) => `${count(ms)} ms`,
    lines: { mean: (readings) => delays(readings).mean, "99% within": (readings) => delays(readings).most },
  },
  {
    title: "CPU",
    format: percent,
    lines: { "of one core": (readings) => rate(readings, (node) => node.cpuSeconds ?? NaN) },
  },
];

export class Charts {
  /** @type {Figures[]} */
  #last = [];
  /** @type {{ at: number, values: number[][] }[]} By chart, then by line. */
  #points = [];

  /**
   * Takes a reading, and draws the graphs. A node that has restarted counts again from its second reading.
   * @param {Figures[]} nodes
   */
  add(nodes) {
    const at = performance.now();
    const readings = nodes.flatMap((after) => {
      const before = this.#last.find(({ name, started }) => name === after.name && started === after.started);
      return /** @type {Readings} */ (before && before.at < after.at ? [[before, after]] : []);
    });
    this.#last = nodes;
    this.#points = this.#points.filter((point) => at - point.at <= MOST_SPAN_MS);
    if (readings.length > 0) {
      const values = CHARTS.map((chart) => Object.values(chart.lines).map((line) => line(readings)));
      this.#points.push({ at, values });
    }
    const span = Math.max(LEAST_SPAN_MS, at - (this.#points[0]?.at ?? at));
    const places = this.#points.map((point) => 1 - (at - point.at) / span);
    return CHARTS.map((chart, index) =>
      draw(
        chart,
        span,
        places,
        this.#points.map((point) => point.values[index]),
      ),
    );
  }
}

/**
 * @param {Chart} chart
 * @param {number} spanMs
 * @param {number[]} places Each point's place along the width, from 0 to 1.
 * @param {number[][]} points Each point's value on every line. NaN is a figure that the server does not have.
 */
function draw({ title, format, lines }, spanMs, places, points) {
  const top = roundUp(Math.max(0, ...points.flat().filter(Number.isFinite)));
  const picture = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" });
  const legend = element("div.row");
  Object.keys(lines).forEach((name, line) => {
    const latest = points.at(-1)?.[line] ?? NaN;
    const known = Number.isFinite(latest);
    const path = points.flatMap((values, i) =>
      values[line] >= 0 ? `${places[i]},${1 - values[line] / top}` : [],
    );
    picture.append(svg("polyline", { class: `line-${line}`, points: path.join(" ") }));
    legend.append(element(`span.line-${line}`, `${name} ${known ? format(latest) : "–"}`));
  });
  const ends = [`0 to ${format(top)}`, `last ${Math.round(spanMs / 60_000)} min`];
  const scale = element("div.scale.muted", ...ends.map((text) => element("span", text)));
  return element("figure.card.chart", element("figcaption", title), legend, scale, picture);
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
