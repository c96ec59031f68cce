import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { Connection, Player, ask } from "./client.js";
import { host } from "./host.js";

/** Sends a note, and waits until it has been accepted. */
function note(player, text) {
  player.commands.push(["note", text]);
  return player.take("o", ({ a }) => a === text);
}

/** A running world is saved at each multiple of this. */
const SAVE_FRAMES = 30;

const stateOf = (player) => JSON.parse(player.start.g);

describe("durability", { concurrency: true }, () => {
  test("after kill -9 the accounts and the world are there, and its players leave", async (t) => {
    const server = await host(t, { config: { selfServeUserLimit: 1, hashSyncInterval: 5 } });
    const before = await Promise.all(["p0", "p1"].map((user) => Player.join(server.url, user, "ledger")));
    const { f } = await note(before[0], "kept");
    await before[0].take("F", (notice) => notice.f > f + 60);
    const changes = [
      { k: "selfServeCreateUser", u: "newcomer", p: "sesame" },
      { k: "changeMyPassword", u: "p2", p: "secret", n: "fresh" },
      { k: "setMyConfig", u: "p1", p: "secret", d: "green" },
    ];
    for (const change of changes) assert.equal((await ask(server.url, change)).k, "D");
    const { url } = await server.restart("SIGKILL");

    const after = await Player.join(url, "newcomer", "ledger", "sesame");
    const ids = before.map(({ start }) => start.c).sort((a, b) => a - b);
    assert.ok(after.start.f >= before[0].replica.frame - 60);
    assert.ok(after.start.c > ids[1]);
    assert.deepEqual([stateOf(after).notes, stateOf(after).present], [["kept"], 2]);
    assert.deepEqual(
      after.start.e.slice(0, 2),
      ids.map((c) => ({ k: "d", c, f: after.start.f })),
    );
    await after.take("F", (notice) => notice.f > after.start.f + 16);
    assert.deepEqual([after.problems, after.replica.state.present], [[], 1]);
    assert.equal((await ask(url, { k: "getMyConfig", u: "p2", p: "fresh" })).k, "D");
    assert.equal((await ask(url, { k: "getMyConfig", u: "p1", p: "secret" })).d, "green");
  });

  test("an id is not given again, though its login never reached a save", async (t) => {
    const server = await host(t);
    const first = await Player.join(server.url, "p0", "ledger");
    const { url } = await server.restart("SIGKILL");
    assert.ok((await Player.join(url, "p0", "ledger")).start.c > first.start.c);
  });

  test("an empty instance stands still, and goes on from where it stopped", async (t) => {
    const { url } = await host(t);
    const [clock, ann] = await Promise.all([
      Player.join(url, "p1", "hooks"),
      Player.join(url, "p0", "ledger"),
    ]);
    await note(ann, "kept");
    await ann.leave();
    const left = clock.replica.frame;
    await clock.take("F", ({ f }) => f > left + 90);
    const back = await Player.join(url, "p0", "ledger");
    assert.deepEqual([stateOf(back).notes, stateOf(back).present], [["kept"], 0]);
    assert.equal(stateOf(back).frames, back.start.f - 1);
    assert.ok(back.start.f < ann.replica.frame + 75);
  });

  test("SIGTERM tells the players, and saves what they had just done", async (t) => {
    const server = await host(t);
    const ann = await Player.join(server.url, "p0", "ledger");
    await note(ann, "last");
    const { url } = await server.restart("SIGTERM");
    assert.equal((await ann.lastWords()).k, "E");
    const back = await Player.join(url, "p0", "ledger");
    assert.deepEqual([stateOf(back).notes, stateOf(back).present], [["last"], 0]);
  });

  for (const k of ["cleanShutdown", "dirtyShutdown"]) {
    test(`${k} is for admins, tells everyone why and stops the server`, async (t) => {
      const server = await host(t);
      const ann = await Player.join(server.url, "p0", "ledger");
      assert.equal((await ask(server.url, { k, u: "p0", p: "secret" })).k, "E");
      const last = await note(ann, "last");
      const stranger = await Connection.open(server.url);
      // The pong shows that the server has finished accepting it.
      stranger.socket.ping();
      await once(stranger.socket, "pong");
      assert.equal((await ask(server.url, { k, u: "admin", p: "secret", r: "lunch" })).k, "D");
      for (const told of [ann, stranger])
        assert.deepEqual(await told.lastWords(), { k: "E", e: "the server is shutting down: lunch" });
      assert.equal((await server.exited).code, 0);

      const copies = readdirSync(server.data, { recursive: true })
        .filter((name) => name.endsWith(".json"))
        .map((name) => JSON.parse(readFileSync(join(server.data, name), "utf8")));
      const playsets = copies.map(({ playset }) => playset);
      assert.deepEqual(playsets, k === "dirtyShutdown" ? ["ledger"] : []);
      const back = await Player.join((await server.restart()).url, "p0", "ledger");
      const { notes } = stateOf(back);
      if (k === "cleanShutdown") return assert.deepEqual(notes, ["last"]);
      // The world is saved as it runs, so the note is rightly kept if the admin's login took long enough.
      const lastSave = copies[0].frame - (copies[0].frame % SAVE_FRAMES);
      assert.ok(notes.length === 0 || lastSave > last.f, `a save of frame ${lastSave} has frame ${last.f}`);
    });
  }
});
