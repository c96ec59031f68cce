import assert from "node:assert/strict";
import { test } from "node:test";
import { guest, joiner, settled } from "../sdk/harness.js";
import { badLink } from "../support/bad-link.js";
import { until } from "../support/server.js";
import { cluster, skip } from "./cluster.js";

test(
  "a user gets their seat back through another node, also when theirs has stopped",
  { skip },
  async (t) => {
    const { nodes } = await cluster(t, 2);
    const links = await Promise.all(nodes.map((node) => badLink(t, node)));
    const client = await guest(t, links[0]);
    const room = await client.create("tally", { unlisted: true });
    const watcher = await joiner(t, nodes[1], room, { spectate: true });
    room.command("note", "kept");
    await until(() => settled(watcher, room.me)?.notes.length);
    links[0].down();
    await until(() => watcher.members.get(room.me).away);
    const back = await (await guest(t, links[1], { token: client.token })).join("tally");
    assert.deepEqual([back.code, back.me], [room.code, room.me]);

    await watcher.leave();
    links[1].down();
    await nodes[0].kill();
    const last = await guest(t, nodes[1], { token: client.token });
    const again = await until(() =>
      last.join({ code: room.code }).catch((error) => assert.equal(error.code, "unavailable")),
    );
    assert.deepEqual([again.me, again.owner, settled(again).notes], [room.me, room.me, ["kept"]]);
  },
);
