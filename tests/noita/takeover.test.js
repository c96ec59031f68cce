// A user's connections to a single server. tests/cluster has the same across nodes.

import assert from "node:assert/strict";
import { test } from "node:test";
import { until } from "../support/server.js";
import { App, lobby } from "./app.js";

test("of an owner's many connections at once, the one that stays has the room", async (t) => {
  const server = await lobby(t);
  let owner = await App.connect(server, "ann");
  const [{ id }, { token }] = [await owner.create(), owner];
  for (let round = 0; round < 10; round++) {
    const again = Array.from({ length: 20 }, () => App.connect(server, "ann", { token }));
    const apps = [owner, ...(await Promise.all(again))];
    const open = () => apps.filter(({ socket }) => socket.readyState === socket.OPEN);
    await until(() => open().length <= 1);
    [owner] = open();
    const room = await owner.join(id);
    assert.equal(room.id, id, room.reason);
  }
});
