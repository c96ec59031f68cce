// A room of sixteen or more leaves movement in its mailbox for a while, which must not show.

import assert from "node:assert/strict";
import { test } from "node:test";
import { batch, lobby, moves, run } from "./app.js";
import { NAMES } from "./crowd.js";

test("in a crowd, nothing passes earlier movement, and the last batch needs nothing behind it", async (t) => {
  // With so long a wait, only a message that is prompt can bring a batch out before the next.
  const { p0, p1 } = await run(await lobby(t, { args: ["--paced-wait-ms", "1000"] }), NAMES);
  const starts = (messages) => moves(messages).map(({ xInit }) => xInit);
  for (let x = 0; x < 30; x += 3) {
    for (const step of [0, 1, 2]) p1.send("cPlayerMove", batch(x + step));
    assert.deepEqual(starts(await p0.heardFrom(p1)), [x, x + 1, x + 2]);
  }
  p1.send("cPlayerMove", batch(99));
  assert.deepEqual(starts(await p0.through("sPlayerMoves")), [99]);

  p1.send("cPlayerMove", batch(100));
  p1.socket.close();
  assert.deepEqual(starts(await p0.through("sUserLeftRoom")), [100]);
});
