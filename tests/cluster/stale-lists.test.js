// Decisions that must not depend on how soon one node hears of another's rooms.

import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { describe, test } from "node:test";
import { App, actions } from "../noita/app.js";
import { guest } from "../sdk/harness.js";
import { until } from "../support/server.js";
import { streamApi } from "../support/stores.js";
import { ADMIN, nats, node, skip } from "./cluster.js";

/** Longer than a node waits for every other's list, and shorter than the silence of a dead node. */
const LAG_MS = 1500;

/**
 * A way to NATS that delays the packets between nodes by `lagMs.up` and `lagMs.down`, and JetStream's
 * not at all. The lags may only be raised, so that the packets keep their order. `delayed` collects
 * the packets that it has held back.
 */
async function laggingBus(t, bus) {
  const [lagMs, delayed] = [{ up: 0, down: 0 }, []];
  const carry = (from, to, direction) => {
    let unread = Buffer.alloc(0);
    from.setNoDelay().on("error", () => {});
    from.on("close", () => to.destroy());
    from.on("data", (chunk) => {
      unread = Buffer.concat([unread, chunk]);
      for (let lineEnd; (lineEnd = unread.indexOf("\r\n") + 2) > 1;) {
        const line = unread.toString("latin1", 0, lineEnd).trim();
        const end = lineEnd + (/^H?(MSG|PUB) /.test(line) ? Number(line.split(" ").at(-1)) + 2 : 0);
        if (end > unread.length) break;
        const message = unread.subarray(0, end);
        unread = unread.subarray(end);
        if (lagMs[direction] && /^(MSG|PUB) thinwire\./.test(line)) {
          delayed.push(message);
          setTimeout(() => to.write(message), lagMs[direction]).unref();
        } else to.write(message);
      }
    });
  };
  const proxy = createServer((client) => {
    const upstream = connect(bus.port, "127.0.0.1");
    carry(client, upstream, "up");
    carry(upstream, client, "down");
  });
  await once(proxy.listen(0, "127.0.0.1").unref(), "listening");
  t.after(() => proxy.close());
  return { lagMs, delayed, url: `nats://127.0.0.1:${proxy.address().port}` };
}

/** Nodes that know each other, of which `far` can be made to lag. */
async function withFarNode(t, nearCount = 1) {
  const bus = await nats(t);
  const way = await laggingBus(t, bus);
  const near = [];
  while (near.length < nearCount) near.push(await node(t, bus));
  const far = await node(t, way);
  const known = async ({ url }) => (await fetch(`${url}/admin/api/nodes`, { headers: ADMIN })).json();
  for (const server of [...near, far]) await until(async () => (await known(server)).length > nearCount);
  return { bus, near, far, lagMs: way.lagMs, delayed: way.delayed };
}

const reconnect = (server, { name, token }) => App.connect(server, name, { token });
const ownerOf = (room) => room.users?.find((user) => user.owner).userId ?? room.reason;
const lastWrite = async (bus) => (await streamApi(bus, "INFO", "claims")).state.last_seq;
const claimCount = async (bus) => (await streamApi(bus, "INFO", "claims")).state.messages;

describe("while one node's list is stale", { skip, concurrency: 2 }, () => {
  test("a match there joins the room that a match has just opened", async (t) => {
    const { near, far, lagMs } = await withFarNode(t);
    const [first, second] = [await guest(t, near[0]), await guest(t, far)];
    lagMs.down = LAG_MS;
    const { code } = await first.join("tally");
    assert.equal((await second.join("tally")).code, code);
  });

  test("matches on both nodes at once end up together", async (t) => {
    const { near, far, lagMs } = await withFarNode(t);
    const clients = await Promise.all([near[0], far, near[0], far].map((server) => guest(t, server)));
    Object.assign(lagMs, { up: 100, down: LAG_MS });
    const seats = await Promise.all(clients.map((client) => client.join("tally")));
    assert.equal(new Set(seats.map(({ code }) => code)).size, 1);
  });

  test("a match passes over the last match's room once that is unlisted", async (t) => {
    const { near, far } = await withFarNode(t);
    const room = await (await guest(t, near[0])).join("tally");
    await room.configure({ unlisted: true });
    const client = await guest(t, far);
    await until(async () => !(await client.list()).rooms.length);
    assert.notEqual((await client.join("tally")).code, room.code);
  });

  test("a Noita user's second connection there keeps the room that the first has just made", async (t) => {
    const { near, far, lagMs } = await withFarNode(t);
    const first = await App.connect(near[0], "ann");
    lagMs.down = LAG_MS;
    const { id } = await first.create();
    const second = await reconnect(far, first);
    assert.equal((await first.closed).code, 1011);
    assert.equal(ownerOf(await second.join(id)), first.id);
  });

  test("the connection that loses its seat to one there hears of no other room's end", async (t) => {
    const { near, far, lagMs } = await withFarNode(t);
    const [first, other] = [await App.connect(near[0], "ann"), await App.connect(near[0], "bob")];
    const [{ id }, watcher] = [await first.create(), await App.connect(far, "cat")];
    await other.create();
    await until(async () => (await watcher.rooms()).length === 2);
    lagMs.down = LAG_MS;
    await reconnect(far, first);
    const rooms = async () => (await fetch(`${near[0].url}/admin/api/rooms`, { headers: ADMIN })).json();
    await until(async () => !(await rooms()).find((room) => room.id === id).members[0].present);
    other.send("cLeaveRoom");
    assert.equal((await first.closed).code, 1011);
    assert.deepEqual(actions(first.inbox), []);
  });

  test("a join from there that arrives late does not unseat the user's next connection", async (t) => {
    const { near, far, lagMs, delayed } = await withFarNode(t);
    const owner = await App.connect(near[0], "ann");
    const [{ id }, first] = [await owner.create(), await App.connect(far, "bob")];
    await until(async () => (await first.rooms()).length);
    lagMs.up = LAG_MS;
    first.send("cJoinRoom", { id, password: "the late join" });
    await until(() => delayed.some((packet) => packet.includes("the late join")));
    const second = await reconnect(near[0], first);
    assert.equal((await second.join(id)).id, id);
    assert.equal((await first.closed).code, 1011);
    // This answer comes after all that the far node had sent to the room.
    const { users } = await (await App.connect(far, "cat")).join(id);
    assert.deepEqual(
      users.map(({ name }) => name),
      ["ann", "bob", "cat"],
    );
    await second.heardFrom(owner);
  });

  test("the newest of three connections keeps the seat, though the second's takeover is slow", async (t) => {
    const { bus, near, far, lagMs } = await withFarNode(t, 2);
    const first = await App.connect(near[0], "ann");
    const [{ id }, watcher] = [await first.create(), await App.connect(far, "bob")];
    await until(async () => (await watcher.rooms()).length);
    const before = await lastWrite(bus);
    lagMs.up = LAG_MS;
    const second = await reconnect(far, first);
    await until(async () => (await lastWrite(bus)) > before, "the second to take its place");
    const third = await reconnect(near[1], first);
    assert.deepEqual([(await first.closed).code, (await second.closed).code], [1011, 1011]);
    // This answer comes after all that the far node had sent to the room.
    assert.equal(ownerOf(await watcher.join(id)), first.id);
    assert.equal(ownerOf(await third.join(id)), first.id);
  });

  test("of many connections at once one stays, and none leaves anything behind", async (t) => {
    const { bus, near, far, lagMs } = await withFarNode(t);
    const first = await App.connect(near[0], "ann");
    Object.assign(lagMs, { up: 100, down: 100 });
    const apps = [
      first,
      ...(await Promise.all([near[0], far, near[0], far].map((it) => reconnect(it, first)))),
    ];
    const open = () => apps.filter(({ socket }) => socket.readyState === socket.OPEN);
    await until(() => open().length <= 1);
    assert.ok((await open()[0].create()).id);
    open()[0].socket.close();
    await until(async () => (await claimCount(bus)) === 0, "the claims to go");
  });
});
