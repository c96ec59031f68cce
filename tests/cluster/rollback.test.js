import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { App } from "../noita/app.js";
import { Connection, Player, ask } from "../okayworld/client.js";
import { importState, saved } from "../okayworld/host.js";
import { guest, host, joiner, settled } from "../sdk/harness.js";
import { folder, run, until } from "../support/server.js";
import { balancer, cluster, nats, node, replicatedNats, skip, skipReplicas } from "./cluster.js";

/** A cluster that starts from a single node's accounts and worlds. */
async function migrated(t, count, world = { frames: 0, digest: 0, present: 0, notes: [] }) {
  const [bus, data] = [await nats(t, "max_payload: 65536"), folder()];
  const users = { p0: { password: saved("secret") }, p1: { password: saved("secret") } };
  const instances = { ledger: { playsetName: "ledger", state: world } };
  assert.equal((await importState({ config: { selfServeUserLimit: 999 }, users, instances }, data)).code, 0);
  const { code, stderr } = await run(["migrate", "--data", data, "--nats", bus.url]);
  assert.equal(code, 0, stderr);
  const nodes = [];
  while (nodes.length < count) nodes.push(await node(t, bus));
  return { bus, nodes };
}

/** Keeps a seat busy with inputs and numbered commands until `stop()`. */
function keepPlaying(t, room) {
  room.sent = 0;
  const timer = setInterval(() => {
    room.setInput({ run: Math.random() < 0.5, level: Math.random() * 900 });
    room.command("note", room.sent++);
  }, 150);
  t.after(() => clearInterval(timer));
  return Object.assign(room, { stop: () => clearInterval(timer) });
}

/** Waits until every seat has had a new command confirmed. */
async function allPlaying(seats) {
  const from = seats.map(({ sent }) => sent);
  await until(
    () => seats.every((seat, index) => settled(seat)?.notes.at(-1) >= from[index]),
    "play to go on",
    60,
  );
}

/** Every command happened once or was reported, and each seat's final state is a newcomer's. */
async function assertAgreement(t, place, seats) {
  seats.forEach((seat) => seat.stop());
  const witness = await joiner(t, place, seats[0], { spectate: true });
  const truth = new Map();
  for (const seat of seats) {
    const reported = () => new Set(seat.heard.refused.map(({ value }) => value));
    await until(
      () => settled(witness, seat.me)?.notes.length + reported().size >= seat.sent,
      "every command",
    );
    const expected = [...Array(seat.sent).keys()].filter((note) => !reported().has(note));
    assert.deepEqual(settled(witness, seat.me).notes, expected);
    await until(() =>
      truth.set(witness.final.frame, JSON.stringify(witness.final.state)).has(seat.final.frame),
    );
    assert.deepEqual(seat.final.state, JSON.parse(truth.get(seat.final.frame)));
    assert.deepEqual([seat.heard.desync, seat.heard.close], [[], []]);
  }
}

/** From the logs: no room was open on two nodes at once. A node that is held still gives its rooms up first thing. */
function assertOneOwner(nodes) {
  const tenures = nodes.flatMap((server) => {
    const lines = server.lines().filter(({ dialect, room }) => dialect && room);
    return lines.flatMap(({ message, room, timestamp }, index) => {
      if (message !== "opened") return [];
      const [from, next] = [Date.parse(timestamp), lines.slice(index + 1).find((line) => line.room === room)];
      const held = from < server.heldAt && (!next || /gave up/.test(next.message));
      const ended = next ? Date.parse(next.timestamp) : Infinity;
      return [{ room, from, to: held ? Math.min(server.heldAt, ended) : ended }];
    });
  });
  const overlap = (a, b) => a !== b && a.room === b.room && a.from < b.to && b.from < a.to;
  assert.deepEqual(
    tenures.filter((a) => tenures.some((b) => overlap(a, b))),
    [],
  );
  return tenures;
}

describe("rollback rooms across nodes", { skip, concurrency: 2 }, () => {
  test("a node dies, one is held past its lease, and NATS restarts", async (t) => {
    const { bus, nodes } = await migrated(t, 3);
    const [doomed, held, steady] = nodes;
    const front = await balancer(t, []);
    const rooms = [];
    for (const home of nodes) {
      front.nodes = [home];
      const owner = await host(t, front, "tally");
      front.nodes = nodes;
      const others = [
        await joiner(t, front, owner),
        await joiner(t, front, owner),
        await joiner(t, held, owner),
      ];
      rooms.push([owner, ...others].map((seat) => keepPlaying(t, seat)));
    }
    const acknowledged = [];
    let writing = true;
    const writer = (async () => {
      for (let n = 0; writing; n++, await sleep(300)) {
        const request = { k: "selfServeCreateUser", u: `user${n}`, p: "sesame", d: `config ${n}` };
        if ((await ask(steady.okayworld, request)).k === "D") acknowledged.push(request);
      }
    })();
    t.after(() => (writing = false));
    await allPlaying(rooms.flat());

    front.nodes = [held, steady];
    await doomed.kill("SIGKILL");
    doomed.heldAt = Date.now();
    await allPlaying(rooms.flat());
    t.diagnostic(`play went on ${Date.now() - doomed.heldAt} ms after a node was killed`);

    front.nodes = [steady];
    held.child.kill("SIGSTOP");
    held.heldAt = Date.now();
    const movedAway = ({ message, room }) => message === "opened" && room === rooms[1][0].code;
    await until(() => steady.lines().some(movedAway), "the held node's room to move");
    held.child.kill("SIGCONT");
    front.nodes = [held, steady];
    await allPlaying(rooms.flat());
    assert.match(held.stderr, /gave up a room with its lease/);

    for (const outlasts of [false, true]) {
      await bus.kill("SIGKILL");
      if (outlasts) await until(() => rooms.flat().every(({ status }) => status === "reconnecting"));
      await bus.start();
      await allPlaying(rooms.flat());
    }

    writing = false;
    await writer;
    for (const seats of rooms) await assertAgreement(t, steady, seats);
    assert.ok(assertOneOwner(nodes).length >= 8);
    assert.ok(acknowledged.length > 5);
    for (const { u, p, d } of acknowledged)
      assert.equal((await ask(held.okayworld, { k: "getMyConfig", u, p })).d, d);
  });

  test(
    "with three replicas, play and accounts outlive any one NATS server",
    { skip: skipReplicas },
    async (t) => {
      const bus = await replicatedNats(t);
      const start = () => node(t, bus, ["--nats-replicas", "3"]);
      const nodes = [await start(), await start()];
      assert.equal((await run(["user", "add", "ann", "--nats", bus.url], { input: "sesame" })).code, 0);
      const owner = await host(t, nodes[0], "tally");
      const seats = [owner, await joiner(t, nodes[1], owner)].map((seat) => keepPlaying(t, seat));
      await allPlaying(seats);

      const leader = bus.find(({ log }) => /new stream leader for .*leases/.test(log())) ?? bus[0];
      await leader.kill("SIGKILL");
      const knowsAnn = async (server) =>
        (await ask(server.okayworld, { k: "getMyConfig", u: "ann", p: "sesame" })).k === "D";
      const takesRooms = (server) => host(t, server, "dots").catch(() => sleep(200));
      for (const server of nodes)
        await until(async () => (await takesRooms(server)) && knowsAnn(server), "NATS to recover", 60);
      await allPlaying(seats);
      await assertAgreement(t, nodes[1], seats);
      assertOneOwner(nodes);
    },
  );

  test("a draining node hands its room over with nothing lost", async (t) => {
    const { nodes } = await cluster(t, 2);
    const front = await balancer(t, [nodes[0]]);
    const owner = await host(t, front, "tally");
    const seats = [owner, await joiner(t, nodes[1], owner)].map((seat) => keepPlaying(t, seat));
    await allPlaying(seats);
    front.nodes = [nodes[1]];
    assert.equal((await nodes[0].kill("SIGQUIT")).code, 0);
    await allPlaying(seats);
    await assertAgreement(t, nodes[1], seats);
    assert.deepEqual(
      seats.flatMap(({ heard }) => heard.refused.filter(({ reason }) => reason === "undone")),
      [],
    );
    assert.equal(assertOneOwner(nodes).length, 2);
  });

  test("a draining node keeps its room when no other would take it", async (t) => {
    const { nodes } = await cluster(t, 2);
    await (await App.connect(nodes[1], "ann")).create();
    const seat = await host(t, nodes[0], "tally");
    nodes[1].kill("SIGQUIT");
    await until(async () => !(await fetch(`${nodes[1].url}/ready`)).ok);
    await joiner(t, nodes[1], seat);
    nodes[0].kill("SIGQUIT");
    await until(() => seat.heard.chat.some(({ text }) => /will restart/.test(text)));
    assert.equal(seat.status, "connected");
  });

  test("the list, codes and matchmaking hold across nodes", async (t) => {
    const { bus, nodes } = await cluster(t, 3);
    const clients = await Promise.all([...nodes, ...nodes].map((server) => guest(t, server)));
    const seats = await Promise.all(clients.map((client) => client.join("tally")));
    assert.equal(new Set(seats.map(({ code }) => code)).size, 1);
    for (const client of clients) await until(async () => (await client.list()).rooms[0]?.players === 6);
    const late = await guest(t, await node(t, bus));
    assert.equal((await late.list()).rooms[0].code, seats[0].code);
    await assert.rejects(late.join({ code: "BCDFGH" }), { code: "noRoom" });
  });

  test("okayworld has one login a user, and a world larger than a NATS message outlives its node", async (t) => {
    const ballast = "x".repeat(150_000);
    const { nodes } = await migrated(t, 2, { frames: 0, digest: 0, present: 0, notes: [], ballast });
    const ann = await Player.join(nodes[0].okayworld, "p0", "ledger");
    const bob = await Player.join(nodes[1].okayworld, "p1", "ledger");
    const second = await Connection.open(nodes[1].okayworld);
    second.send({ k: "l", u: "p0", p: "secret", n: "ledger" });
    assert.match((await second.take("E")).e, /already logged in/);

    bob.commands.push(["note", "kept"]);
    const { f } = await ann.take("o");
    await bob.take("F", (notice) => notice.f > f + 120);
    assert.deepEqual([ann.problems, bob.problems], [[], []]);
    await nodes[0].kill("SIGKILL");
    assert.match((await bob.take("E")).e, /lost touch/);

    const again = await until(
      () => Player.join(nodes[1].okayworld, "p0", "ledger").catch(() => {}),
      "a login",
    );
    const state = JSON.parse(again.start.g);
    assert.deepEqual([state.notes, state.ballast.length], [["kept"], ballast.length]);
    assert.ok(again.start.c > bob.start.c);
  });
});
