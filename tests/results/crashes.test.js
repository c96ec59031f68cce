// Outcomes take effect exactly once, through `kill -9` and failover at random moments. KILLS sets how many.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { balancer } from "../cluster/cluster.js";
import { until } from "../support/server.js";
import { JetStreamStore, SqliteStore } from "../support/stores.js";
import { list, player } from "../web/site.js";
import { finalState, receiver, savedIn, tally } from "./harness.js";

const KILLS = Number(process.env.KILLS ?? 5);

/** One user wins in two rooms, and another in one of them. Both rooms report results. */
async function play(t, place, store) {
  const [ann, bob] = [await player(t, place, "ann"), await player(t, place, "bob")];
  const rooms = [await ann.create("tally"), await ann.create("tally")];
  const seats = [...rooms, await bob.join({ code: rooms[0].code })];
  await Promise.all(seats.map(savedIn));
  // A seat that no save holds would not come back.
  const saved = async ({ code }) => JSON.parse((await store.get("room", code))?.value ?? "{}").roster;
  await until(async () => (await saved(rooms[0]))?.seats.length === 2 && (await saved(rooms[1])));
  const send = (seats, name) => seats.forEach((it) => it.status === "connected" && it.command(name));
  const timers = [setInterval(send, 70, seats, "win"), setInterval(send, 1100, rooms, "finish")];
  const stop = () => timers.forEach(clearInterval);
  t.after(stop);
  return { ann, bob, rooms, seats, stop };
}

/** Waits until the rooms are making outcomes again, and then for a random part of a batch's life. */
async function untilRandomMoment({ rooms }) {
  const before = rooms.map((room) => finalState(room).wins[room.me] ?? 0);
  const hasWon = (room, index) =>
    room.status === "connected" && finalState(room).wins[room.me] > before[index];
  await until(() => rooms.every(hasWon), "play to go on", 90);
  await sleep(Math.random() * 1500);
}

/** The state of a room has had each of its surviving frames once, so it is the measure of the store. */
async function assertExactlyOnce(t, game, server, store, hook) {
  const { ann, bob, rooms, seats } = game;
  await untilRandomMoment(game);
  game.stop();
  for (const seat of seats) {
    const quietFrom = seat.frame + 60;
    await until(() => seat.state && seat.final.frame > quietFrom, "the last commands to be final");
  }
  const [states, wins] = [rooms.map(finalState), seats.map((seat) => finalState(seat).wins[seat.me])];
  await Promise.all(seats.map((seat) => seat.leave()));
  await until(async () => (await store.keys("room")).length === 0, "the rooms to settle");

  const scores = async (client) => (await client.leaderboard("tally", "wins")).own.score;
  assert.deepEqual([await scores(ann), await scores(bob)], [wins[0] + wins[1], wins[2]]);
  const results = await list(server, "results?limit=500");
  rooms.forEach(({ code }, index) => {
    const numbers = results.filter(({ room }) => room === code).map(({ result }) => result.number - 1);
    assert.deepEqual(numbers.reverse(), [...Array(states[index].results).keys()]);
  });
  await until(async () => (await store.keys("delivery")).length === 0, "the deliveries", 90);
  // A crash may repeat a request, but never under another id or with other contents.
  const distinct = (all) => [...new Set(all.map(({ id, result }) => `${id} ${result.number}`))].sort();
  assert.deepEqual(distinct(hook.accepted.map(({ data }) => data)), distinct(results));
  t.diagnostic(`${wins.join(" + ")} wins, ${results.length} results, ${hook.requests.length} requests`);
}

test(`${KILLS} kills of a single node`, { skip: SqliteStore.skip }, async (t) => {
  const [store, hook] = [await SqliteStore.create(), await receiver(t)];
  let server = await tally(t, store, hook);
  const game = await play(t, server, store);
  for (let kill = 0; kill < KILLS; kill++) {
    await untilRandomMoment(game);
    // Every other kill comes as a result arrives, and so just after its batch was applied.
    const count = hook.requests.length;
    if (kill % 2 === 0) await until(() => hook.requests.length > count);
    server = await server.restart("SIGKILL");
  }
  await assertExactlyOnce(t, game, server, store, hook);
});

test(
  "nodes of a cluster are killed or held still, and NATS is killed",
  { skip: JetStreamStore.skip },
  async (t) => {
    const [store, hook] = [await JetStreamStore.create(t), await receiver(t)];
    const nodes = [await tally(t, store, hook), await tally(t, store, hook)];
    const game = await play(t, await balancer(t, nodes), store);
    const brought = (node) => node.stderr.split("brought a room back").length;
    const runsRooms = async (node) => (await list(node, "nodes"))[0].dialects.some(({ rooms }) => rooms > 0);
    for (let fault = 0; fault < Math.max(3, KILLS - 2); fault++) {
      await untilRandomMoment(game);
      const index = (await runsRooms(nodes[0])) ? 0 : 1;
      const [victim, survivor, count] = [nodes[index], nodes[1 - index], hook.requests.length];
      if (fault % 2 === 0) await until(() => hook.requests.length > count, "a result", 60);
      if (fault % 3 === 0) {
        nodes[index] = await victim.restart("SIGKILL");
      } else if (fault % 3 === 1) {
        const before = brought(survivor);
        victim.child.kill("SIGSTOP");
        await until(() => brought(survivor) > before, "the other node to take over", 60);
        await sleep(Math.random() * 1000);
        victim.child.kill("SIGCONT");
      } else {
        await store.bus.kill("SIGKILL");
        await sleep(Math.random() * 1500);
        await store.bus.start();
      }
    }
    await assertExactlyOnce(t, game, nodes[0], store, hook);
  },
);
