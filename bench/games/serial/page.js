// One player of bench/players/pages.js. Its times are the machine's, so that pages can be compared.

import { connect } from "/thinwire.js";
import { Connection } from "/thinwire/connection.js";

const FRAME_MS = 1000 / 30;
const CHANGES_PER_FRAME = 4 / 30;

const now = () => performance.timeOrigin + performance.now();
const sleep = (/** @type {number} */ ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @type {number[]} When each change was made. */
const sent = [];
/** @type {{ player: number, serial: number, at: number }[]} */
const received = [];

// A game sees an input only in its next frame, so listen where the room gets it.
const { listen } = Connection.prototype;
/** @type {typeof listen} */
Connection.prototype.listen = function (listener) {
  listen.call(this, (message) => {
    if (message.type === "input") {
      const [low = 0, high = 0] = message.input;
      received.push({ player: message.player, serial: low + 256 * high, at: now() });
    }
    listener(message);
  });
};

const query = new URLSearchParams(location.search);
const client = await connect({ url: String(query.get("server")), remember: false });
const code = query.get("code");
const room = await (code ? client.join({ code }) : client.create("serial", { unlisted: true }));

/** @param {number} seconds */
async function play(seconds) {
  for (let end = now() + seconds * 1000, changedOn = 0; now() < end; await sleep(FRAME_MS)) {
    // The SDK would merge two changes in one frame.
    if (Math.random() >= CHANGES_PER_FRAME || room.frame <= changedOn) continue;
    room.setInput({ serial: sent.push(now()) });
    changedOn = room.frame;
  }
  await sleep(3000);
  return { player: room.me, sent, received, transport: room.stats.transport };
}

/** @typedef {{ code: string, play: typeof play }} Player */
Object.assign(globalThis, { player: { code: room.code, play } });
