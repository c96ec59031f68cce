// What one visitor can make the server hold, with budgets that are small enough to reach quickly.

import assert from "node:assert/strict";
import { once } from "node:events";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { App, endRun, logged, run } from "../noita/app.js";
import { until } from "../support/server.js";
import { SqliteStore } from "../support/stores.js";
import { collect, list, player, request } from "../web/site.js";
import { BareClient, GREEDY, OTHER, abandonRooms, bank, from } from "./visitor.js";
import { overloadable, socketFrom, times, withholdLastByte } from "./visitor.js";

const MIB = 1 << 20;

/** Each address then has 2 MiB for large messages, 2 for its readers' queues and 1 for replay. */
const SMALL = ["--max-buffered-mib", "16", "--max-message-bytes", `${MIB}`];

/** A Noita host at this address, alone in a run. */
async function hostAt(server, address) {
  const app = await App.connect(server, "host", { socket: from(address) });
  const { id } = await app.create();
  app.send("cStartRun");
  await app.take("sHostStart");
  return Object.assign(app, { room: id });
}

describe("rooms", { concurrency: 2 }, () => {
  test("an address that abandons rooms is refused at its share, and others are not", async (t) => {
    const server = await overloadable(t, { args: ["--max-cpu-percent", "0"] });
    for (const address of [GREEDY, undefined]) {
      const { welcomes, refusal } = await abandonRooms(server, address, "caves", 300);
      assert.deepEqual([welcomes.length, refusal?.code], [250, "limit"], address);
      assert.match(refusal.message, /your address/);
    }
    const other = await player(t, server, "bob", { WebSocket: socketFrom(OTHER) });
    assert.equal((await other.create("caves")).status, "connected");
  });

  test("a crowd at one address that all ask for a match at once is paired off", async (t) => {
    const server = await overloadable(t, { args: ["--max-cpu-percent", "0"] });
    const clients = await times(300, () => BareClient.connect(server, GREEDY));
    const seats = await Promise.all(clients.map((it) => it.ask({ op: "match", game: "duel" })));
    assert.deepEqual(
      seats.filter(({ type }) => type !== "welcome"),
      [],
    );
    assert.equal(new Set(seats.map(({ room }) => room.code)).size, 150);
    // The first seat of a room is its creator's, whoever else has found the room meanwhile.
    assert.deepEqual(
      seats.filter(({ owner }) => owner !== 1),
      [],
    );
  });

  test("a Noita host is told of its address's share", async (t) => {
    const server = await overloadable(t, { args: ["--rooms-per-address", "1"] });
    await hostAt(server, GREEDY);
    const second = await App.connect(server, "bob", { socket: from(GREEDY) });
    assert.match((await second.create()).reason, /Your address has as many rooms/);
    assert.ok((await hostAt(server, OTHER)).room);
  });

  test("new rooms are refused while the server is busy, and running ones can still be joined", async (t) => {
    const server = await overloadable(t, { args: ["--max-cpu-percent", "1"] });
    const [ann, bob] = await times(2, () => BareClient.connect(server, GREEDY));
    const { room } = await ann.ask({ op: "create", game: "slow" });
    await logged(server, /slow motion/);
    const { code, message } = await bob.ask({ op: "create", game: "caves" });
    assert.match(`${code}: ${message}`, /^limit: .*too busy/);
    assert.equal((await bob.ask({ op: "join", room: room.code })).type, "welcome");
  });

  test("a restart does not give an address a new share", async (t) => {
    const first = await overloadable(t, { args: ["--rooms-per-address", "2"] });
    const { welcomes, token } = await abandonRooms(first, GREEDY, "caves", 2);
    const server = await first.restart();
    for (const seat of welcomes) await (await BareClient.connect(server, GREEDY, token)).resume(seat);
    assert.equal((await abandonRooms(server, GREEDY, "caves", 1)).refusal?.code, "limit");
  });

  test("saved rooms come back, and their players resume, beyond every limit on rooms", async (t) => {
    const first = await overloadable(t);
    const { welcomes, token } = await abandonRooms(first, GREEDY, "ledger", 4);
    await first.kill();
    const args = ["--max-rooms", "1", "--rooms-per-address", "1"];
    const server = await overloadable(t, { args, data: first.data });
    for (const seat of welcomes) {
      assert.equal((await (await BareClient.connect(server, GREEDY, token)).resume(seat)).type, "welcome");
    }
    const late = await BareClient.connect(server, OTHER);
    assert.equal((await late.ask({ op: "create", game: "ledger" })).code, "limit");
    assert.equal((await late.ask({ op: "join", room: "BBBBBB" })).code, "noRoom");
  });
});

describe("memory", { concurrency: 2 }, () => {
  test("large messages from outside any room take none of the budget", async (t) => {
    const server = await overloadable(t, { args: SMALL });
    const idlers = await times(12, (n) => App.connect(server, `p${n}`));
    await Promise.all(idlers.map((app) => withholdLastByte(app, MIB)));
    const { ann, bob } = await run(server, ["ann", "bob"]);
    ann.send("cHostItemBank", bank(MIB));
    await bob.take("sHostItemBank");

    idlers[0].socket._socket.write(Buffer.of(0));
    assert.equal((await idlers[0].rooms()).length, 1, "the message is ignored, and the connection stays");
  });

  test("an address's unfinished messages hold up only its own, and only until they stall", async (t) => {
    const server = await overloadable(t, { args: [...SMALL, "--stall-timeout-s", "4"] });
    const [first, second, waiter] = await times(3, () => hostAt(server, GREEDY));
    const other = await hostAt(server, OTHER);
    const order = [];
    await Promise.all([first, second].map((app) => withholdLastByte(app, MIB)));
    const closed = Promise.race([first.closed, second.closed]).then((close) => order.push(close));
    await until(async () => (await list(server, "nodes"))[0].dialects[0].bytesIn >= 2 * MIB);
    const sent = Object.entries({ waiter, other }).map(async ([name, app]) => {
      app.send("cHostItemBank", bank(MIB));
      await app.take("sHostItemBank");
      order.push(name);
    });
    await Promise.all([...sent, closed]);
    assert.deepEqual(order[0], "other");
    assert.ok(order.some(({ code, reason }) => code === 1013 && /stopped arriving/.test(reason)));
  });

  test("a message's memory is free again once it is delivered, however it was fragmented", async (t) => {
    const server = await overloadable(t, { args: SMALL });
    for (const app of await times(5, () => hostAt(server, GREEDY))) {
      app.socket.send(Buffer.alloc(MIB / 4), { fin: false });
      app.socket.send(Buffer.alloc(1));
      app.send("cHostItemBank", bank(MIB));
      await app.take("sHostItemBank");
    }
  });

  test("readers at one address who let their queues grow are closed before they stall", async (t) => {
    const server = await overloadable(t, { args: [...SMALL, "--stall-timeout-s", "600"] });
    const readers = await times(6, async (n) => {
      const owner = await hostAt(server, `198.51.100.${n}`);
      const reader = await App.connect(server, "reader", { socket: from(n ? GREEDY : OTHER) });
      await reader.join(owner.room);
      reader.socket.pause();
      for (let sent = 0; sent < 12; sent++) owner.send("cHostItemBank", bank(MIB));
      return reader;
    });
    await logged(server, /fell too far behind/);
    readers[0].socket.resume();
    for (let taken = 0; taken < 12; taken++) await readers[0].take("sHostItemBank");
  });

  test("one address's rooms share a budget for replay, and another's loses nothing in a restart", async (t) => {
    const first = await overloadable(t, { args: SMALL });
    const fillRoom = async (address) => {
      const [sender, absent] = await times(2, () => BareClient.connect(first, address));
      const { room } = await sender.ask({ op: "create", game: "caves" });
      const seat = await absent.ask({ op: "join", room: room.code });
      absent.hangUp();
      await sender.fill(20);
      return { seat, token: absent.token };
    };
    const [other, ...greedy] = await times(9, (n) => fillRoom(n ? GREEDY : OTHER));
    // A room that was full before the others is cut down at its next sweep.
    await sleep(1500);
    const server = await first.restart();
    const replayed = async ({ seat, token }) => {
      const client = await BareClient.connect(server, OTHER, token);
      const { missed } = await client.resume(seat);
      client.socket.send(Buffer.of(0x10, 0));
      await until(() => client.inbox.some(({ type }) => type === "pong"));
      return { missed, messages: client.inbox.filter(({ type }) => type === "message").length };
    };
    assert.deepEqual(await replayed(other), { missed: false, messages: 20 });
    assert.deepEqual(await Promise.all(greedy.map(replayed)), Array(8).fill({ missed: true, messages: 8 }));
  });
});

describe("connections", () => {
  test("the server takes so many in all", async (t) => {
    const server = await overloadable(t, { args: ["--max-connections", "3"] });
    const room = await (await player(t, server, "ann")).create("caves");
    const closes = collect(room, "close");
    const apps = [];
    await assert.rejects(async () => {
      while (apps.length < 4)
        apps.push(await App.connect(server, "p", { socket: from(`198.51.100.${apps.length}`) }));
    }, /503|ECONNRESET|hang up/);
    apps[0].socket.close();
    await once(apps[0].socket, "close");
    await until(() => App.connect(server, "late").catch(() => {}));
    assert.deepEqual(closes, []);
  });
});

describe("statistics", { skip: SqliteStore.skip }, () => {
  test("an address stores so many an hour, and the oldest make room for the rest", async (t) => {
    const args = ["--stats-max-mib", "1", "--guests", "noita", "--messages-per-second", "100000"];
    const server = await overloadable(t, { args: [...args, "--max-cpu-percent", "0"] });
    const store = new SqliteStore(server.data);
    await store.put("stats", "from/the-release", "{}");
    const runs = async (address, count) => {
      const app = await hostAt(server, address);
      const first = await endRun(app);
      for (let ended = 1; ended < count; ended++) (app.send("cStartRun"), app.send("cRunOver"));
      const chat = () => app.inbox.filter(({ action }) => action === "sChat");
      // Each run takes two writes to the disk, so wait for as long as they keep ending.
      for (let heard = 0; heard < count - 1; heard = chat().length) await until(() => chat().length > heard);
      return { first, stored: 1 + chat().filter(({ body }) => /http/.test(body.message)).length };
    };
    const began = Date.now();
    const greedy = await runs(GREEDY, 1500);
    const refilled = Math.ceil((1000 * (Date.now() - began)) / 3_600_000);
    assert.ok(greedy.stored >= 1000 && greedy.stored <= 1000 + refilled, `${greedy.stored}, ${refilled}`);
    const other = await runs(OTHER, 200);
    assert.equal(other.stored, 200);

    const status = async ({ first }) => (await request(server, new URL(first).pathname)).status;
    const count = async () => (await store.keys("stats")).length;
    for (let left; (left = await count()) > 1 + 1024 + 64;) await until(async () => (await count()) < left);
    assert.deepEqual([await status(greedy), await status(other)], [404, 200]);
    assert.ok(await store.get("stats", "from/the-release"));
  });
});
