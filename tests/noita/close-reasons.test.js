// The app reports a close frame's reason to a third party, so each is a fixed text.
// bad-input.test.js and compression.test.js have those for broken and oversized messages.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { ADMIN, cluster, skip } from "../cluster/cluster.js";
import { act, host } from "../web/site.js";
import { App, SECRET } from "./app.js";

const PRIVATE = "Bob Smith of 203.0.113.7 cheats";

/** Each gives the server that has the room and the admin, and the one that Bob connects to. */
const SETUPS = {
  "one node": async (t, env) => Array(2).fill(await host(t, { env: { JWT_SECRET: SECRET, ...env } })),
  "a cluster": async (t) => (await cluster(t, 2)).nodes,
};

for (const [where, start] of Object.entries(SETUPS)) {
  async function seated(t) {
    const [near, far] = await start(t, { THINWIRE_ADMIN_TOKEN: ADMIN.authorization.replace("Bearer ", "") });
    const [ann, bob] = [await App.connect(near, "ann"), await App.connect(far, "Bob Smith")];
    const { id } = await ann.create();
    assert.equal((await bob.join(id)).id, id);
    await ann.take("sUserJoinedRoom");
    const order = async (action, body) =>
      assert.equal((await act(near, action, { ...body, reason: PRIVATE }, ADMIN)).status, 204);
    return { near, far, id, ann, bob, order };
  }

  describe(`close frames on ${where}`, { skip: where === "a cluster" && skip }, () => {
    test("a ban's reason goes to the banned user in chat, and not in the frame", async (t) => {
      const { ann, bob, order } = await seated(t);
      await order("ban", { user: bob.id });
      assert.deepEqual(await bob.closed, { code: 1008, reason: "you are banned from this server" });
      const last = bob.inbox.at(-1);
      assert.deepEqual([last.action, last.body.message.endsWith(PRIVATE)], ["sChat", true]);
      assert.doesNotMatch(JSON.stringify(await ann.through("sUserKicked|sUserLeftRoom")), /cheats/);
    });

    test("nor is it in the frame of a user who is in no room", async (t) => {
      const { far, order } = await seated(t);
      const cat = await App.connect(far, "cat");
      await cat.rooms();
      await order("ban", { user: cat.id });
      assert.deepEqual(await cat.closed, { code: 1008, reason: "you are banned from this server" });
    });

    test("an admin's kick and close end no connection, and a shutdown names nothing", async (t) => {
      const { far, id, ann, bob, order } = await seated(t);
      await order("kick", { user: bob.id });
      await bob.take("sUserKicked");
      await order("close", { room: { dialect: "noita", id } });
      await ann.take("sRoomDeleted");
      await Promise.all([ann.rooms(), bob.rooms()]);
      await far.kill();
      assert.deepEqual(await bob.closed, { code: 1001, reason: "the server is shutting down" });
    });

    test("a second login names neither the user nor where it came from", async (t) => {
      const { near, bob } = await seated(t);
      await App.connect(near, "", bob);
      assert.deepEqual(await bob.closed, { code: 1011, reason: "you have connected from somewhere else" });
    });
  });
}
