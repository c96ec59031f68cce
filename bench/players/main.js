// Players for the protocols that `thinwire load` does not speak. They send what its players send, at the same
// times, and print a report of the same form.
//
// usage: main.js colyseus|baseline URL crowd|spread|inputs ROOMS PLAYERS SECONDS TRACE

import { setTimeout as sleep } from "node:timers/promises";
import { Tracks } from "./tracks.js";
import { Ledger } from "./ledger.js";

/** @import { Batch } from "./tracks.js" */

/**
 * @typedef {object} Seating
 * @property {string} url
 * @property {string} work
 * @property {Tracks} tracks
 * @property {Ledger} ledger Of this room.
 *
 * @typedef {{ move?: (serial: number, batch: Batch) => void, press: (serial: number, keys: number) => void }} Player
 */

const LEAD_IN_MS = 300;
const PATIENCE_MS = 3000;
const BATCH_PERIOD_MS = 500;
const FRAME_MS = 1000 / 30;
const CHANGES_PER_FRAME = 4 / 30;
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

const [peer, url, work, roomCount, playerCount, seconds, trace] = process.argv.slice(2);
/** @type {{ seat(seating: Seating): Promise<Player[]> }} */
const { seat } = await import(`./${peer}.js`);
const tracks = new Tracks(trace, Number(playerCount), work === "spread");
const ledgers = Array.from({ length: Number(roomCount) }, (_, room) => {
  // Servers write to a room's players in order, so probes are taken from all along it.
  const shares = room ? [(room * GOLDEN_RATIO) % 1] : [0, 1 / 3, 2 / 3, 1];
  return new Ledger(
    Number(playerCount),
    shares.map((share) => Math.round(share * (Number(playerCount) - 1))),
  );
});
const rooms = await Promise.all(ledgers.map((ledger) => seat({ url, work, tracks, ledger })));
console.error("Everyone is seated.");
const start = performance.now() + LEAD_IN_MS;

/** @type {(player: Player, room: number, index: number) => Promise<void>} */
async function play(player, room, index) {
  const period = work === "inputs" ? FRAME_MS : BATCH_PERIOD_MS;
  const phase = ((room * Number(playerCount) + index) * GOLDEN_RATIO) % 1;
  for (let step = 0, keys = 0; (step + phase) * period < Number(seconds) * 1000; step++) {
    const due = start + (step + phase) * period;
    await sleep(Math.max(due - performance.now(), 0));
    ledgers[room].step(due);
    if (work !== "inputs") {
      const batch = tracks.batch(index, step);
      player.move?.(ledgers[room].post(index), batch);
    } else if (Math.random() < CHANGES_PER_FRAME) {
      keys ^= 1 << Math.floor(Math.random() * 3);
      player.press(ledgers[room].post(index), keys);
    }
  }
}

await Promise.all(
  rooms.flatMap((players, room) => players.map((player, index) => play(player, room, index))),
);
const end = performance.now() + PATIENCE_MS;
while (ledgers.some((ledger) => ledger.owed) && performance.now() < end) await sleep(20);
const report = Ledger.report(ledgers);
process.stdout.write(`${JSON.stringify(report)}\n`, () => process.exit(report.lost || report.wrong ? 1 : 0));
