import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { describe, test } from "node:test";
import { App, SECRET, batch, moves, sign } from "../noita/app.js";
import { Player, keptRun, spells } from "../noita/bank.js";
import { checkScenarios } from "../noita/check.js";
import { playRounds } from "../noita/crowd.js";
import { run, until } from "../support/server.js";
import { ADMIN, cluster, metric, nats, natsLink, node, skip } from "./cluster.js";

/** A run whose owner is on the first node, with a guest on each of the others. */
async function spreadRun(nodes) {
  const apps = await Promise.all(nodes.map((server, index) => App.connect(server, `user${index}`)));
  const { id } = await apps[0].create();
  for (const guest of apps.slice(1)) assert.equal((await guest.join(id)).id, id);
  apps[0].send("cStartRun");
  await Promise.all(apps.map((app) => app.take("sHostStart")));
  return Object.assign(apps, { id });
}

/** A way to NATS that counts what comes back, and loses every nth packet that another node sent. */
async function lossyBus(t, bus, every = Infinity) {
  const way = { bytes: 0, packets: 0 };
  const proxy = createServer((client) => {
    const upstream = connect(bus.port, "127.0.0.1").on("error", () => {});
    client.on("error", () => {}).pipe(upstream);
    let unread = Buffer.alloc(0);
    upstream.on("data", (chunk) => {
      way.bytes += chunk.length;
      unread = Buffer.concat([unread, chunk]);
      for (let lineEnd; (lineEnd = unread.indexOf("\r\n") + 2) > 1;) {
        const line = unread.toString("latin1", 0, lineEnd).trim();
        const end = lineEnd + (/^H?MSG /.test(line) ? Number(line.split(" ").at(-1)) + 2 : 0);
        if (end > unread.length) break;
        if (!/^MSG thinwire\.v2\.\d/.test(line) || ++way.packets % every)
          client.write(unread.subarray(0, end));
        unread = unread.subarray(end);
      }
    });
  });
  await once(proxy.listen(0, "127.0.0.1").unref(), "listening");
  t.after(() => proxy.close());
  return Object.assign(way, { url: `nats://127.0.0.1:${proxy.address().port}` });
}

describe("Noita across nodes", { skip }, () => {
  test("every scenario, with connections dealt to two nodes", { concurrency: 8 }, async (t) => {
    const { nodes } = await cluster(t, 2);
    await checkScenarios(t, { urls: nodes.map(({ url }) => url), secret: SECRET });
  });

  test("each node compresses for its own part of a crowd", async (t) => {
    const { nodes } = await cluster(t, 2);
    const apps = await spreadRun(Array.from({ length: 29 }, (_, index) => nodes[index < 10 ? 0 : 1]));
    const plain = await App.connect(nodes[1], "plain", { socket: { perMessageDeflate: false } });
    await plain.join(apps.id);
    const bytes = await playRounds([...apps, plain], 6);
    assert.ok(Math.max(...bytes.slice(0, -1)) < 0.7 * bytes.at(-1), `${bytes}`);
  });

  test("a load run over two nodes loses nothing", async (t) => {
    const { nodes } = await cluster(t, 2);
    const servers = nodes.flatMap(({ url }) => ["--server", url]);
    for (const kind of ["noita", "relay", "rollback"]) {
      const flags = ["--players", "12", "--seconds", "2", "--secret", SECRET];
      const { code, stdout, stderr } = await run(["load", kind, ...servers, ...flags]);
      assert.equal(code, 0, stdout + stderr);
    }
  });

  test("a broadcast crosses NATS once, however many on a node get it", async (t) => {
    const bus = await nats(t, "max_payload: 65536");
    const way = await lossyBus(t, bus);
    const [near, far] = [await node(t, bus), await node(t, way)];
    const [owner, ...guests] = await spreadRun([near, ...Array(8).fill(far)]);
    const [payload, before] = ["x".repeat(3_000_000), way.bytes];
    owner.send("cCustomModEvent", { payload });
    for (const guest of guests) assert.ok((await guest.take("sCustomModEvent")).payload === payload);
    assert.ok(way.bytes - before < 4 * payload.length, `${way.bytes - before} bytes`);
  });

  test("what NATS drops is noticed and sent again", async (t) => {
    const bus = await nats(t);
    const nodes = [await node(t, await lossyBus(t, bus, 7)), await node(t, await lossyBus(t, bus, 5))];
    const [owner, guest] = await spreadRun(nodes);
    for (let sent = 0; sent < 12; sent++) {
      guest.send("cCustomModEvent", { payload: `${sent}` });
      assert.equal((await owner.take("sCustomModEvent")).payload, `${sent}`);
      owner.send("cPlayerMove", batch(sent));
      assert.deepEqual(
        moves(await guest.through("sPlayerMoves")).map(({ xInit }) => xInit),
        [sent],
      );
    }
    assert.ok((await metric(nodes[1], "cluster_gaps_total")) > 0);
  });

  test("a room can be joined on another node the moment that its creator hears of it", async (t) => {
    const { nodes } = await cluster(t, 2);
    const [ann, bob] = await Promise.all(nodes.map((server, index) => App.connect(server, `user${index}`)));
    ann.socket.on("message", () => {
      const { action, body } = ann.inbox.pop();
      if (action === "sRoomCreated") bob.send("cJoinRoom", { id: body.id });
    });
    for (let round = 0; round < 30; round++) {
      ann.send("cRoomCreate", { name: "Room", gamemode: 0, maxUsers: 30 });
      assert.equal((await bob.take("sJoinRoomSuccess|sJoinRoomFailed")).reason, undefined);
    }
  });

  test("a user's second connection replaces the first, and keeps its seat", async (t) => {
    const { nodes } = await cluster(t, 2);
    const [owner] = await spreadRun(nodes);
    const again = await App.connect(nodes[1], owner.name, { token: owner.token });
    assert.equal((await owner.closed).code, 1011);
    const [{ id }] = await again.rooms();
    assert.equal((await again.join(id)).users.find((user) => user.owner).userId, owner.id);
  });

  test("when a room's node dies, its members elsewhere are told and can go on", async (t) => {
    const { nodes } = await cluster(t, 2);
    const apps = await spreadRun(nodes);
    await nodes[0].kill("SIGKILL");
    assert.equal((await apps[1].take("sRoomDeleted")).id, apps.id);
    assert.deepEqual(await apps[1].rooms(), []);
    assert.ok((await apps[1].create()).id);
  });

  test("a kept room moves to another node when its own dies, with its host and its bank", async (t) => {
    const bus = await nats(t);
    const nodes = [await node(t, bus, ["--keep-runs"]), await node(t, bus, ["--keep-runs"])];
    const { id, 0: creator, 1: guest } = await keptRun(nodes);
    const body = JSON.stringify({ user: guest.app.id, room: { dialect: "noita", id } });
    await fetch(`${nodes[1].url}/admin/api/promote`, { method: "POST", headers: ADMIN, body });
    await guest.app.take("sRoomCreated");
    guest.app.send("cPlayerAddItem", spells("stays", "taken"));
    guest.app.send("cPlayerTakeItem", { id: "taken" });
    await until(() => guest.taken.items.length);
    await nodes[0].kill("SIGKILL");

    await guest.app.take("sRoomDeleted");
    assert.match((await guest.app.take("sRoomCreateFailed")).reason, /lost touch/);
    assert.equal((await guest.app.take("sRoomAddToList")).room.id, id);
    guest.bank.items.clear();
    assert.equal((await guest.app.join(id)).users.find((user) => user.owner).userId, guest.app.id);
    await guest.app.take("sHostStart");
    const again = await Player.start(nodes[1], "", creator);
    await again.enter(id);
    for (const { bank } of [guest, again]) assert.deepEqual([...bank.items.keys()], ["stays"]);
  });

  test("a deposit that crosses the stop of its room's node is in the bank, or goes back", async (t) => {
    const bus = await nats(t);
    const link = await natsLink(t, bus, { delayMs: 30 });
    const nodes = [await node(t, bus, ["--keep-runs"]), await node(t, link, ["--keep-runs"])];
    const { id, 0: host, 1: guest } = await keptRun(nodes);
    const sent = [];
    const timer = setInterval(() => {
      sent.push(`spell ${sent.length}`);
      guest.app.send("cPlayerAddItem", spells(sent.at(-1)));
    }, 20);
    t.after(() => clearInterval(timer));
    await until(() => guest.bank.items.size > 0);
    await nodes[0].kill();
    await guest.app.take("sRoomDeleted");
    clearInterval(timer);
    await guest.app.rooms();

    const again = await Player.start(nodes[1], "", host);
    await again.enter(id);
    assert.deepEqual([...again.bank.items.keys(), ...guest.taken.items].sort(), sent.sort());
  });

  test("a kept room in which nothing happens notices that it has lost NATS, and comes back", async (t) => {
    const bus = await nats(t);
    const { id, 0: host } = await keptRun([await node(t, bus, ["--keep-runs"])]);
    host.app.send("cPlayerAddGold", { amount: 3 });
    host.app.send("cPlayerTakeGold", { amount: 1 });
    await until(() => host.taken.gold);
    await bus.kill();
    await host.app.take("sRoomDeleted");
    await bus.start();
    await host.app.take("sRoomAddToList");
    await until(async () => (await host.app.join(id)).id);
    assert.equal((await host.app.take("sHostItemBank")).gold, 2);
  });

  test("when a member's node dies, the room hears that they are gone", async (t) => {
    const { nodes } = await cluster(t, 2);
    const [owner, guest] = await spreadRun(nodes);
    await nodes[1].kill("SIGKILL");
    assert.equal((await owner.take("sUserLeftRoom")).userId, guest.id);
  });

  test("a draining node waits for its players in other nodes' rooms", async (t) => {
    const { nodes } = await cluster(t, 2);
    const [owner, guest] = await spreadRun(nodes);
    const exited = nodes[1].kill("SIGQUIT");
    await until(async () => !(await fetch(`${nodes[1].url}/ready`)).ok);
    await guest.heardFrom(owner);
    guest.send("cLeaveRoom");
    assert.equal((await exited).code, 0);
  });

  test("while NATS hangs, a join is refused with that reason", async (t) => {
    const { bus, nodes } = await cluster(t, 2);
    const [{ id }, stranger] = [await spreadRun([nodes[0]]), await App.connect(nodes[1], "stranger")];
    bus.kill("SIGSTOP");
    assert.match((await stranger.join(id)).reason, /cannot reach its database/);
  });

  test("while NATS is away, what needs it is refused with the reason, and a room plays on", async (t) => {
    const { bus, nodes } = await cluster(t, 2);
    const apps = await spreadRun([nodes[0], nodes[0]]);
    const stranger = await App.connect(nodes[1], "stranger");
    await until(async () => (await stranger.rooms()).length);
    await bus.kill("SIGKILL");
    await until(async () => !(await fetch(`${nodes[1].url}/ready`)).ok);
    assert.match((await stranger.join(apps.id)).reason, /cannot reach NATS/);
    assert.match((await stranger.create()).reason, /cannot reach NATS/);
    await assert.rejects(App.connect(nodes[1], "late", { token: sign("late") }), /503/);

    await until(() => nodes[0].stderr.includes("lease has lapsed"));
    await apps[1].heardFrom(apps[0]);
    await bus.start();
    await until(async () => (await stranger.join(apps.id)).id === apps.id, "a join to work again");
  });
});
