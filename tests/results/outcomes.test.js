// What the rules save, score and report, from a room to the store and back, on both stores.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../../sdk/thinwire.js";
import { recordings } from "../recordings/play.js";
import { folder, run, until } from "../support/server.js";
import { JetStreamStore, STORES, SqliteStore, logLines } from "../support/stores.js";
import { act, figures, list, player } from "../web/site.js";
import { receiver, savedIn, tally, untilScore } from "./harness.js";

const notes = async (server) => (await list(server, "results")).map(({ result }) => result.note).reverse();

/** The same user, on another server. */
async function again(t, server, { token }) {
  const client = await connect({ url: server.url, token });
  t.after(() => client.close());
  return client;
}

for (const [name, Store] of STORES) {
  describe(name, { skip: Store.skip }, () => {
    test("a leaderboard has pages, shared ranks and the caller's own, on any node", async (t) => {
      const store = await Store.create(t);
      const server = await tally(t, store);
      const other = Store === JetStreamStore ? await tally(t, store) : server;
      const stranger = await player(t, other, "dee");
      assert.deepEqual(await stranger.leaderboard("tally", "lap"), { entries: [], total: 0, own: null });
      const clients = [];
      for (const [name, laps] of Object.entries({ ann: [31.5, 40], bob: [50, 0], cy: [60, 31.5] })) {
        const client = await player(t, server, name);
        const room = await client.create("tally");
        await savedIn(room);
        room.command("lap", laps[0]);
        await untilScore(client, "lap", laps[0]);
        room.command("lap", laps[1]);
        await room.leave();
        clients.push(await again(t, other, client));
      }
      const [ann, bob, cy] = clients;
      const entry = (rank, { user }, score) => ({ rank, user: user.id, name: user.name, score });
      assert.deepEqual(await untilScore(cy, "lap", 31.5), {
        entries: [entry(1, bob, 0), entry(2, ann, 31.5), entry(2, cy, 31.5)],
        total: 3,
        own: entry(2, cy, 31.5),
      });
      assert.deepEqual(await ann.leaderboard("tally", "level", { offset: 1, limit: 1 }), {
        entries: [entry(2, bob, 50)],
        total: 3,
        own: entry(3, ann, 40),
      });
      assert.deepEqual((await ann.leaderboard("tally", "level", { offset: 2 ** 32 - 1 })).entries, []);
    });

    test("whoever leaves and joins again at once gets what the last room saved", async (t) => {
      const store = await Store.create(t);
      const server = await tally(t, store);
      const ann = await player(t, server, "ann");
      const elsewhere = Store === JetStreamStore ? await again(t, await tally(t, store), ann) : ann;
      const first = await ann.create("tally");
      assert.deepEqual(await savedIn(first), {});
      first.command("keep", { hat: "crown", scarf: "red", countsLeaves: true });
      await first.leave();

      // This room goes on without her.
      const { code } = await (await player(t, server, "bob")).create("tally");
      const second = await elsewhere.join({ code });
      assert.deepEqual(await savedIn(second), { hat: "crown", scarf: "red", countsLeaves: true });
      second.command("keep", { scarf: null });
      await second.leave();
      assert.deepEqual(await savedIn(await ann.join("tally")), {
        hat: "crown",
        countsLeaves: true,
        leaves: 1,
      });
    });

    test("a room keeps its outcomes if everyone leaves, an admin closes it, or its rules fail", async (t) => {
      const store = await Store.create(t);
      const server = await tally(t, store);
      const ann = await player(t, server, "ann");
      const ends = {
        left: (room) => room.leave(),
        closed: async (room) => {
          // The server has the command once it has a later message.
          room.chat("done");
          await new Promise((resolve) => room.on("chat", resolve));
          await act(server, "close", { room: { dialect: "native", id: room.code } });
        },
        failed: async (room) => {
          await sleep(150);
          room.command("fail", "of the frame that failed");
        },
      };
      for (const [note, end] of Object.entries(ends)) {
        const room = await ann.create("tally");
        await savedIn(room);
        room.command("finish", note);
        await end(room);
        await until(async () => (await notes(server)).includes(note), note);
      }
      await until(async () => (await store.keys("room")).length === 0, "the saves to be deleted");
      assert.deepEqual(await notes(server), Object.keys(ends));
    });

    test("outcomes in the save of a room that had ended, or has lost its rules, are applied at a start", async (t) => {
      const store = await Store.create(t);
      let server = await tally(t, store);
      const room = await (await player(t, server, "ann")).create("tally");
      const save = JSON.parse((await until(() => store.get("room", room.code))).value);
      await room.leave();
      await server.kill();
      const plant = (code, changes) => {
        const users = { 7: { name: "Ann", saved: {}, scores: { wins: { sum: 1 } } } };
        const results = [{ frame: 1, value: { note: code }, players: [] }];
        const outcomes = { last: 1, batches: [{ number: 1, unix_ms: 0, users, results }] };
        return store.put("room", code, JSON.stringify({ ...save, code, outcomes, ...changes }));
      };
      await plant("BBBBBB", { ended: true });
      await plant("CCCCCC", { game: { name: "tally", rules: "gone" } });
      await plant("DDDDDD");
      server = await tally(t, store);
      const isSettled = async (code) => !(await store.get("room", code))?.value.includes("unix_ms");
      for (const code of ["BBBBBB", "CCCCCC", "DDDDDD"]) await until(() => isSettled(code), code);
      assert.deepEqual(await store.keys("room"), ["CCCCCC", "DDDDDD"]);
      assert.deepEqual(await notes(server), ["BBBBBB", "CCCCCC", "DDDDDD"]);
      assert.equal((await list(server, "user?id=7")).games.tally.scores[0].score, 3);
    });
  });
}

test("a request for a leaderboard that cannot be answered says why", async (t) => {
  const ann = await player(t, await tally(t, await SqliteStore.create()), "ann");
  for (const [request, code, message] of [
    [["chess", "wins"], "noGame", /no such game/],
    [["tally", "win"], "noBoard", /no such leaderboard; it has lap, level, wins$/],
    [["tally"], "noBoard", /no such leaderboard/],
    [["caves", "wins"], "noBoard", /declares no leaderboards/],
    [["tally", "wins", { limit: 101 }], "invalid", /100 at most/],
    [["tally", "wins", { offset: -1 }], "invalid", /offset must be a whole number/],
    [["tally", "wins", { page: 2 }], "invalid", /no setting named page/],
  ]) {
    await assert.rejects(ann.leaderboard(...request), { code, message });
  }
});

test("saved data that outgrows the limit across rooms is refused by key, with an error that names it", async (t) => {
  const server = await tally(t, await SqliteStore.create());
  const [ann, long] = [await player(t, server, "ann"), "x".repeat(3000)];
  const rooms = [await ann.create("tally"), await ann.create("tally"), await ann.create("tally")];
  for (const [room, values] of [
    [rooms[0], { first: long }],
    [rooms[1], { second: long }],
    [rooms[2], { third: long, small: 1 }],
  ]) {
    await savedIn(room);
    room.command("keep", values);
    await room.leave();
    await ann.leaderboard("tally", "wins");
  }
  const line = await until(() => logLines(server).find(({ level }) => level === "ERROR"));
  assert.match(`${line.keys} ${line.cause}`, /"third".* 8192 bytes/);
  assert.deepEqual(await savedIn(await ann.create("tally")), { first: long, second: long, small: 1 });
  assert.equal((await figures(server)).outcomes.refused, 1);
});

test(
  "a backup, and a cluster that it is migrated to, have all of it",
  { skip: JetStreamStore.skip },
  async (t) => {
    const [hook, store] = [await receiver(t), await SqliteStore.create()];
    hook.answer = () => [503];
    const server = await tally(t, store, hook);
    const ann = await player(t, server, "ann");
    const room = await ann.create("tally");
    await savedIn(room);
    room.command("win");
    room.command("keep", { hat: "crown" });
    room.command("finish", "undelivered");
    await room.leave();
    await until(() => hook.requests.length > 0);
    const [copy, cluster] = [folder(), await JetStreamStore.create(t)];
    assert.equal((await run(["backup", copy, "--data", server.data])).code, 0);
    await server.kill();
    assert.equal((await run(["migrate", "--data", copy, "--nats", cluster.bus.url])).code, 0);

    hook.answer = () => [200];
    const moved = await again(t, await tally(t, cluster, hook), ann);
    await untilScore(moved, "wins", 1);
    assert.deepEqual(await savedIn(await moved.create("tally")), { hat: "crown" });
    assert.equal((await until(() => hook.accepted[0], "the delivery", 60)).data.result.note, "undelivered");
  },
);

test("a recording holds the saved data that a player joined with", { skip: SqliteStore.skip }, async (t) => {
  const server = await tally(t, await SqliteStore.create(), undefined, { args: ["--record"] });
  const ann = await player(t, server, "ann");
  const first = await ann.create("tally");
  await savedIn(first);
  first.command("keep", { hat: "crown" });
  await first.leave();
  const second = await ann.create("tally");
  assert.deepEqual(await savedIn(second), { hat: "crown" });
  const { frame } = await until(() => second.final.state.saved[second.me] && second.final);
  await until(() => second.final.frame > frame + 90);
  await server.kill();
  const file = recordings(server).find((path) => path.includes(second.code));
  assert.match((await run(["replay", file])).stdout, /all match/);
});
