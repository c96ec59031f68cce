// The page of bench/browser.js. Its players send the page's time as their position, so each batch that one
// of them gets from another says how old its newest frame is.

import { connect } from "/thinwire.js";
import { decode } from "/thinwire/dense.js";
import { parseSchema } from "/thinwire/schema.js";

/**
 * Delays are the median and the 99th percentile, in milliseconds.
 * @typedef {{ isHidden: boolean, callsPerSecond: number, packetsDown: number, fromSending: number[], fromCall: number[] }} Report
 */

const [MOTION, TICK] = [0x13, 0x17];
const schema = parseSchema({ time: { position: 0.1 } });
const query = new URLSearchParams(location.search);

/** @type {Map<string, number>} When each batch was sent, by its player and its newest value. */
const sentAt = new Map();
const begin = () => ({
  at: performance.now(),
  calls: 0,
  packets: packetsReceived(),
  fromSending: /** @type {number[]} */ ([]),
  fromCall: /** @type {number[]} */ ([]),
});

/** @param {Uint8Array} bytes */
function readBatch(bytes) {
  const update = decode(schema, bytes);
  return { length: update.length, newest: "values" in update ? Number(update.values.at(-1)) : NaN };
}

/** @param {() => number} player */
const timedSocket = (player) =>
  class extends WebSocket {
    /** @param {string} url */
    constructor(url) {
      super(url);
      this.addEventListener("message", ({ data }) => {
        const [now, bytes] = [performance.now(), new Uint8Array(data)];
        for (let at = 1; bytes[0] === MOTION && at < bytes.length;) {
          const { length, newest } = readBatch(bytes.subarray(at + 1));
          const sent = sentAt.get(`${bytes[at]} ${newest}`);
          at += 1 + length;
          if (sent === undefined) continue;
          totals.fromSending.push(now - sent);
          totals.fromCall.push(now - newest);
        }
      });
    }

    /** @param {Uint8Array<ArrayBuffer>} bytes */
    send(bytes) {
      if (bytes[0] === TICK && bytes.length > 3)
        sentAt.set(`${player()} ${readBatch(bytes.subarray(3)).newest}`, performance.now());
      super.send(bytes);
    }
  };

/** @type {import("/thinwire.js").Room[]} */
const rooms = [];
const packetsReceived = () => rooms.reduce((sum, room) => sum + room.stats.packetsReceived, 0);
let totals = begin();
for (let index = 0; index < Number(query.get("players")); index++) {
  const client = await connect({ WebSocket: timedSocket(() => rooms[index]?.me) });
  rooms.push(await client.join({ code: String(query.get("code")) }));
}

function move() {
  totals.calls++;
  for (const room of rooms) room.setMotion({ time: performance.now() });
}
requestAnimationFrame(function paint() {
  move();
  requestAnimationFrame(paint);
});
// A hidden tab gets no animation frames. This one plays on as well as its timers allow.
setInterval(() => document.hidden && move(), 33);

/** @param {number[]} delays */
const percentiles = (delays) =>
  [0.5, 0.99].map((share) => delays.sort((a, b) => a - b)[Math.floor(delays.length * share)]);

rooms[0].on("message", (order) => {
  if (order === "start") totals = begin();
  if (order !== "report") return;
  const seconds = (performance.now() - totals.at) / 1000;
  /** @type {Report} */
  const report = {
    isHidden: document.hidden,
    callsPerSecond: totals.calls / seconds,
    packetsDown: (packetsReceived() - totals.packets) / rooms.length / seconds,
    fromSending: percentiles(totals.fromSending),
    fromCall: percentiles(totals.fromCall),
  };
  rooms[0].send(report, "owner");
});
