// Native rollback rooms across a restart.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { until } from "../support/server.js";
import { act, collect, host, list, player } from "../web/site.js";

/** Reading the state is what runs the rules. */
const isFinal = (room, note) => room.state && room.final.state.notes.includes(note);

async function play(t) {
  const server = await host(t);
  const ann = await (await player(t, server, "ann")).create("ledger", { title: "Books", password: "sesame" });
  const bob = await (await player(t, server, "bob")).join({ code: ann.code, password: "sesame" });
  ann.command("note", "early");
  await until(() => isFinal(bob, "early"));
  return { server, ann, bob };
}

describe("a restart", { concurrency: true }, () => {
  for (const signal of ["SIGTERM", "SIGKILL"]) {
    test(`after ${signal} the room is back, and its clients resume by themselves`, async (t) => {
      const { server, ann, bob } = await play(t);
      const troubles = [ann, bob].flatMap((room) => [collect(room, "desync"), collect(room, "close")]);
      const [refused, seats, settled] = [collect(bob, "refused"), [ann.me, bob.me], bob.final.frame];
      ann.setInput({ on: true });
      // A room is saved every second.
      await until(() => bob.state && bob.final.frame > settled + 90);

      let sent = 0;
      const timer = setInterval(() => bob.command("note", sent++), 50);
      t.after(() => clearInterval(timer));
      await until(() => sent > 10);
      const again = await server.restart(signal);
      const back = sent;
      await until(() => sent > back + 10);
      clearInterval(timer);
      await until(() => ann.status === "connected" && bob.status === "connected");
      bob.command("note", "late");
      await until(() => isFinal(ann, "late") && isFinal(bob, "late"));

      const lost = refused.map(({ value }) => value);
      const kept = Array.from({ length: sent }, (_, note) => note).filter((note) => !lost.includes(note));
      assert.deepEqual(ann.final.state.notes, ["early", ...kept, "late"], JSON.stringify(refused));
      if (signal === "SIGTERM")
        assert.deepEqual(
          refused.filter(({ reason }) => reason !== "late"),
          [],
        );
      const { held } = bob.final.state;
      await until(() => bob.state && bob.final.state.held > held, "the key to be held still");
      assert.deepEqual([troubles.flat(), ann.me, bob.me, bob.owner], [[], ...seats, ann.me]);
      const [room] = await list(again, "rooms");
      assert.deepEqual(
        [room.id, room.name, room.protected, room.members.length],
        [ann.code, "Books", true, 2],
      );
    });
  }

  test("a room that was closed stays closed", async (t) => {
    const { server, ann } = await play(t);
    await act(server, "close", { room: { dialect: "native", id: ann.code } });
    await until(() => ann.status === "closed");
    assert.deepEqual(await list(await server.restart(), "rooms"), []);
  });
});
