// Shows live network statistics: round trip, packets, bytes, transport, loss and rollback depth. The panel
// can be folded.

import { element } from "../dom.js";

/** @import { Room } from "/thinwire.js" */

const SAMPLE_MS = 500;
/** Rates are averaged over two seconds, the time between pings. */
const SAMPLES = 5;
/** On smaller screens the panel starts folded. */
const ROOMY = "(width >= 900px) and (height >= 500px)";

/** @param {Room} room */
export function overlay(room) {
  const list = element("dl");
  const summary = element("summary", {}, "Network");
  const samples = [{ ...room.stats, at: performance.now() }];
  setInterval(() => {
    const now = { ...room.stats, at: performance.now() };
    if (samples.push(now) > SAMPLES) samples.shift();
    const [then] = samples;
    const rate = (/** @type {`${"packets" | "bytes"}${"Sent" | "Received"}`} */ count) =>
      Math.round(((now[count] - then[count]) * 1000) / (now.at - then.at));
    const rows = [
      ["round trip", now.roundTripMs === undefined ? "…" : `${Math.round(now.roundTripMs)} ms`],
      ["packets/s", `↑${rate("packetsSent")} ↓${rate("packetsReceived")}`],
      ["bytes/s", `↑${rate("bytesSent")} ↓${rate("bytesReceived")}`],
      now.loss === undefined
        ? ["transport", "WebSocket"]
        : ["WebTransport", `${(100 * now.loss).toFixed(1)}% lost`],
    ];
    if (room.kind === "rollback") rows.push(["rollback", `${now.rollbackFrames} frames`]);
    list.replaceChildren(
      ...rows.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))),
    );
  }, SAMPLE_MS);
  // With the focus, the game's keys would fold the panel again.
  summary.onclick = () => summary.blur();
  return element("details", { id: "overlay", open: matchMedia(ROOMY).matches }, summary, list);
}
