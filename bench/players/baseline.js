// Players that send inputs through the baseline: two bytes of serial number, where a game has its frame, and keys.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import WebSocket from "ws";

/** @import { Player, Seating } from "./main.js" */

/** @type {(seating: Seating) => Promise<Player[]>} */
export function seat({ url, ledger }) {
  const room = randomUUID();
  const players = Array.from({ length: ledger.players }, async (_, index) => {
    const socket = new WebSocket(`${url}/inputs/${room}/${index}`);
    socket.on("message", (/** @type {Buffer} */ bytes) => {
      ledger.receive(index, bytes[0], bytes.readUInt16LE(1), "input");
    });
    socket.on("close", (code) => ledger.problems.push(`a closed connection (${code})`));
    await once(socket, "open");
    /** @type {Player} */
    const player = { press: (serial, keys) => socket.send(Buffer.of(serial & 255, serial >> 8, keys)) };
    return player;
  });
  return Promise.all(players);
}
