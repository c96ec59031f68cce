// What goes on around the honest players: joins, drops, stalled readers and garbage, in any protocol.

import { connect } from "node:net";

/** Longer than the server waits for a client whose socket is full. */
const STALL_SECONDS = 25;

const noise = (random, length) => Buffer.from(Array.from({ length }, () => random() * 256));

/** Each gets a visitor's seat, which is left afterwards if it is still there. */
const ACTS = {
  leave: (_seat, { pause }) => pause(500),

  async drop({ socket }, { pause }) {
    await pause(200);
    socket.terminate();
    await pause(300);
  },

  async garbage({ socket }, { samples, random, pause }) {
    const pick = (length) => Math.floor(random() * length);
    for (let count = 0; count < 40; count++) {
      const bytes = count % 8 === 7 ? noise(random, pick(200)) : Buffer.from(samples[pick(samples.length)]);
      bytes[pick(bytes.length)] ^= 1 << pick(8);
      socket.send(bytes, { binary: typeof samples[0] !== "string" });
    }
    await pause(500);
  },

  async "broken frame"({ socket }, { random, pause }) {
    socket.send(noise(random, 50), { mask: false });
    await pause(500);
  },

  async stall({ socket, swamp }, { pause }) {
    socket.pause();
    for (let turn = 0; turn < STALL_SECONDS * 4 && (await pause(250)); turn++) {
      if (turn < 30) swamp();
    }
    socket.terminate();
  },
};

/** The acts that each visitor of a room goes through, over and over. A stall takes long, so it has its own. */
const ROUNDS = [["garbage", "drop", "broken frame", "leave"], ["stall"]];

/** The lane of the visitor who stalls. */
export const STALL_LANE = 1;

/** How many visitors a room has at a time. */
export const LANES = ROUNDS.length;

/** Troubles one room, and opens and abandons others, until `pause` says that time is up. */
export async function trouble(table, { random, pause, tally }) {
  async function repeat(acts, enter, label) {
    for (let turn = 0; await pause(500 + random() * 1000); turn++) {
      const act = acts[turn % acts.length];
      const seat = await enter().catch((cause) => {
        throw new Error(`a visitor could not get into ${table.name}: ${cause.message}`, { cause });
      });
      tally(label ?? act);
      await ACTS[act](seat, { samples: table.samples, random, pause });
      seat.leave();
    }
  }
  await Promise.all([
    ...ROUNDS.map((acts, lane) => repeat(acts, () => table.visit(lane))),
    repeat(["drop", "leave"], table.open, "short-lived room"),
  ]);
}

/** Connects to one of the server's ports, and sends what is not HTTP or half a request. */
export async function knock(port, { random, pause, tally }) {
  for (let turn = 0; await pause(1000); turn++) {
    const socket = connect(port, "127.0.0.1").on("error", () => {});
    socket.resume().unref();
    socket.write(turn % 2 ? noise(random, 300) : "GET / HTTP/1.1\r\nHost: local");
    tally("bad handshake");
  }
}
