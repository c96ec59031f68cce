// Enough players for a room to count as crowded, and a way to make them all move.

import assert from "node:assert/strict";
import { until } from "../support/server.js";
import { NT, batch, moves } from "./app.js";

export const NAMES = Array.from({ length: 20 }, (_, index) => `p${index}`);

let step = 0;

/**
 * In each round all send a batch within view, and must get all of the others' unaltered.
 * Returns how many bytes each one's socket read.
 */
export async function playRounds(apps, rounds) {
  const bytesRead = () => apps.map(({ socket }) => socket._socket.bytesRead);
  const text = (move) => JSON.stringify(NT.CompactPlayerFrames.create(move));
  const before = bytesRead();
  for (let round = 0; round < rounds; round++) {
    const sent = apps.map((app) => {
      const start = step++ % 100;
      const move = batch(...Array.from({ length: 15 }, (_, frame) => start + frame * (1 + (start % 3))));
      app.send("cPlayerMove", move);
      return { ...move, userId: app.id };
    });
    for (const app of apps) {
      const ofOthers = (all) => all.filter(({ userId }) => userId !== app.id).map(text);
      await until(() => ofOthers(moves(app.inbox)).length >= apps.length - 1, "a round of batches");
      assert.deepEqual(ofOthers(moves(app.inbox.splice(0))).sort(), ofOthers(sent).sort());
    }
  }
  return bytesRead().map((after, index) => after - before[index]);
}
