// A node of the release and a new node on one NATS server. It needs the release's binary, so it is run by
// `.ci/compatibility upgrade` and not by ./test.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { balancer } from "../cluster/cluster.js";
import { GAMES, guest, host, joiner, settled } from "../sdk/harness.js";
import { run, until } from "../support/server.js";
import { JetStreamStore, logLines, serveOn } from "../support/stores.js";

const RELEASED = process.env.THINWIRE_RELEASED_BIN;
assert.ok(RELEASED, "THINWIRE_RELEASED_BIN must name the release's binary");

const APART = "a node of another release shares the store but not its rooms";

/** Nodes report to each other, and look for rooms to bring back, once a second. */
const TWO_ROUNDS_MS = 2500;

const startNode = (t, store, program) =>
  serveOn(t, store, { program, args: [...GAMES, "--log-level", "debug"] });

async function mixedCluster(t) {
  const store = await JetStreamStore.create(t);
  return { store, old: await startNode(t, store, RELEASED), fresh: await startNode(t, store) };
}

const logged = (node, text) => logLines(node).filter(({ message }) => message === text);
const opened = (node) => logged(node, "opened").map(({ room }) => room);
const saveOf = async (store, { code }) => JSON.parse((await until(() => store.get("room", code))).value);

/** Sends a command, and waits until it is in every seat's final state. */
async function note(seats, value) {
  seats[0].command("note", value);
  await until(() => seats.every((seat) => settled(seat, seats[0].me)?.notes.includes(value)));
}

/** Stops the node that the seats are on, and waits until each has noticed. */
async function stop(node, seats) {
  const dropped = new Set();
  for (const seat of seats) seat.on("change", () => seat.status === "connected" || dropped.add(seat));
  assert.equal((await node.kill("SIGTERM")).code, 0);
  await until(() => dropped.size === seats.length);
}

const resumed = (seats) => until(() => seats.every(({ status }) => status === "connected"), "every resume");

describe("a rolling upgrade from the release", { concurrency: 2 }, () => {
  test("the new node warns once of each old one", async (t) => {
    const { store, fresh } = await mixedCluster(t);
    await startNode(t, store, RELEASED);
    await startNode(t, store);
    await until(() => logged(fresh, APART).length >= 2, "a warning for each old node");
    await sleep(TWO_ROUNDS_MS);
    const warnings = logged(fresh, APART);
    assert.deepEqual(
      warnings.map(({ level, version, ours }) => `${level} ${version} ${ours}`),
      ["WARN 1 2", "WARN 1 2"],
    );
    assert.notEqual(warnings[0].node, warnings[1].node);
  });

  test("they share users, and a room that is open on one is never opened on the other", async (t) => {
    const { store, old, fresh } = await mixedCluster(t);
    const rooms = [await host(t, old, "tally"), await host(t, fresh, "tally")];
    for (const room of rooms) await saveOf(store, room);
    await sleep(TWO_ROUNDS_MS);

    const { token, user } = await guest(t, old);
    assert.deepEqual((await guest(t, fresh, { token })).user, user);
    const listed = async (node) => (await (await guest(t, node)).list()).rooms.map(({ code }) => code);
    assert.deepEqual([await listed(old), await listed(fresh)], [[rooms[0].code], [rooms[1].code]]);
    await assert.rejects(joiner(t, fresh, rooms[0]), { code: "unavailable" });
    await assert.rejects(joiner(t, old, rooms[1]), { code: "unavailable" });
    for (const room of rooms) await note([room], "still here");
    assert.deepEqual([opened(old), opened(fresh)], [[rooms[0].code], [rooms[1].code]]);
  });

  test("when the old node stops, its rooms go on from their saves on the new one", async (t) => {
    const { store, old, fresh } = await mixedCluster(t);
    const front = await balancer(t, [old]);
    const owners = [await host(t, front, "tally"), await host(t, front, "dots")];
    const [rollback, relay] = await Promise.all(owners.map(async (it) => [it, await joiner(t, front, it)]));
    const seats = [...rollback, ...relay];
    await note(rollback, "before");
    relay[0].chat("before");
    await until(() => relay[1].heard.chat.length);
    for (const owner of owners) assert.equal((await saveOf(store, owner)).version, 1);
    assert.deepEqual(opened(fresh), []);

    front.nodes = [fresh];
    await stop(old, seats);
    await resumed(seats);
    await note(rollback, "after");
    relay[0].chat("after");
    await until(() => relay[1].heard.chat.length > 1);
    assert.deepEqual(settled(rollback[1], rollback[0].me).notes, ["before", "after"]);
    assert.deepEqual(
      relay[1].heard.chat.map(({ text }) => text),
      ["before", "after"],
    );
    assert.deepEqual(
      seats.flatMap(({ heard }) => [...heard.refused, ...heard.missed, ...heard.desync]),
      [],
    );

    for (const owner of owners) {
      await until(async () => (await saveOf(store, owner)).version === 2, "a save of version 2");
      const { game } = await saveOf(store, owner);
      assert.deepEqual(game, { name: owner.info.game, rules: game.rules });
      assert.ok(await store.get("rules", game.rules));
    }
  });

  test("when all old nodes are stopped together, the rooms of each go on", async (t) => {
    const { store, old, fresh } = await mixedCluster(t);
    const olds = [old, await startNode(t, store, RELEASED)];
    const fronts = await Promise.all(olds.map((node) => balancer(t, [node])));
    const rooms = await Promise.all(fronts.map((front) => host(t, front, "tally")));
    for (const room of rooms) await note([room], "before");

    for (const front of fronts) front.nodes = [fresh];
    await Promise.all(olds.map((node, index) => stop(node, [rooms[index]])));
    await resumed(rooms);
    for (const room of rooms) {
      await note([room], "after");
      assert.deepEqual(settled(room).notes, ["before", "after"]);
    }
  });

  test("an old node never takes a tombstone for a value, and a new one clears it away", async (t) => {
    const store = await JetStreamStore.create(t);
    const user = (program, ...args) =>
      run(["user", ...args, ...store.options.args], { program, input: "sesame\n" });
    await user(RELEASED, "add", "ann");
    await store.leaveTombstone("account", "ann");
    assert.match((await user(RELEASED, "list")).stderr, /a part of the record is missing/);
    assert.equal((await user(undefined, "list")).code, 0);
    assert.equal((await user(RELEASED, "add", "ann")).code, 0);
    assert.equal((await user(undefined, "remove", "ann")).code, 0);
    const { code, stdout } = await user(RELEASED, "list");
    assert.deepEqual([code, stdout.includes("ann")], [0, false]);
  });

  test("an old node leaves a new save in the store, for the next new node", async (t) => {
    const { store, old, fresh } = await mixedCluster(t);
    const front = await balancer(t, [fresh]);
    const room = await host(t, front, "tally");
    await note([room], "before");
    await stop(fresh, [room]);
    const { value } = await store.get("room", room.code);
    assert.equal(JSON.parse(value).version, 2);

    await until(() => logged(old, "a saved room did not come back").length);
    await sleep(TWO_ROUNDS_MS);
    assert.deepEqual([(await store.get("room", room.code)).value, opened(old)], [value, []]);

    front.nodes = [await startNode(t, store)];
    await resumed([room]);
    await note([room], "after");
    assert.deepEqual(settled(room).notes, ["before", "after"]);
  });
});
