// Players of the Colyseus rooms, through Colyseus's own SDK.

import { Client } from "@colyseus/sdk";

/** @import { Room } from "@colyseus/sdk" */
/** @import { Player, Seating } from "./main.js" */

/** @type {(seating: Seating) => Promise<Player[]>} */
export async function seat(seating) {
  const { url, work, tracks, ledger } = seating;
  const client = new Client(url);
  /** @type {Room[]} */
  const rooms = [];
  for (let index = 0; index < ledger.players; index++) {
    const options = { area: tracks.group(index) };
    const room = await (index ? client.joinById(rooms[0].roomId, options) : client.create(work, options));
    room.reconnection.enabled = false;
    room.onLeave((code) => void ledger.problems.push(`a closed connection (${code})`));
    if (ledger.isProbe(index)) room.onStateChange(() => check(seating, rooms, index));
    else room.connection.events.onmessage = () => {};
    rooms.push(room);
  }
  return rooms.map((room) => ({
    move: (serial, batch) => room.send("move", { serial, ...batch }),
    press: (serial, keys) => room.send("keys", [serial, keys]),
  }));
}

/** @type {(a: number[][], b: number[][]) => boolean} */
const isSame = (a, b) =>
  a.length === b.length && a.every((frame, index) => frame.every((value, at) => value === b[index][at]));

/** @type {(seating: Seating, rooms: Room[], probe: number) => void} */
function check({ work, tracks, ledger }, rooms, probe) {
  rooms.forEach(({ sessionId }, sender) => {
    const player = rooms[probe]?.state.players?.get(sessionId);
    if (!player?.serial) return;
    // A state shows the effect of every input up to its last.
    if (work === "inputs") return ledger.receive(probe, sender, player.serial, "input", true);
    const isInView = tracks.group(probe) === tracks.group(sender);
    if (!ledger.receive(probe, sender, player.serial, isInView ? "movement" : "position")) return;
    const { x, frames } = tracks.batch(sender, player.serial - 1);
    const got = [...(player.batch?.frames ?? [])].map((f) => [f.dx, f.dy, f.arm, f.flags, f.anim, f.held]);
    if (player.x !== Math.fround(x) || !isSame(got, isInView ? frames : [])) {
      ledger.problems.push("an altered batch");
    }
  });
}
