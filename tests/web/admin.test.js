// What the admin API shows, and what it does.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { App, SECRET, logged, room as noitaRoom, run as noitaRun } from "../noita/app.js";
import { PLAYSETS_FILE, Player } from "../okayworld/client.js";
import { importState, saved } from "../okayworld/host.js";
import { folder, until } from "../support/server.js";
import { SqliteStore } from "../support/stores.js";
import {
  PASSWORD,
  TOKEN,
  act,
  bearer,
  collect,
  figures,
  host,
  list,
  logIn,
  player,
  request,
  user,
} from "./site.js";
import { desync, lateInput, slowClient } from "./trouble.js";

const MIXED = { args: ["--guests", "native"], env: { JWT_SECRET: SECRET } };

/** A room of each dialect. Each has its key, a member's `user` id, and what that member has `heard`. */
async function everyDialect(t) {
  const data = join(folder(), "data");
  const world = { playsetName: "still", state: { ships: {}, shots: [] } };
  await importState(
    { config: {}, users: { dan: { password: saved(PASSWORD) } }, instances: { world } },
    data,
  );
  const okayworld = ["--okayworld-listen", "127.0.0.1:0", "--playsets", PLAYSETS_FILE];
  const server = await host(t, { ...MIXED, data, args: [...MIXED.args, ...okayworld] });
  const url = `ws://${/127\.0\.0\.1:\d+/.exec(await logged(server, /for okayworld/))}`;
  const { bob } = await noitaRoom(server, ["ann", "bob"], { password: "room secret" });
  bob.closed.then((close) => (bob.farewell = close));
  const client = await player(t, server, "cat");
  const room = await client.create("ledger", { title: "Books", password: "room secret", unlisted: true });
  const [chat, closes] = [collect(room, "chat"), collect(room, "close")];
  const dan = await Player.join(url, "dan", "world", PASSWORD);
  const members = {
    noita: {
      heard: () => [bob.inbox, bob.farewell],
      enter: () => App.connect(server, "", bob),
    },
    okayworld: { heard: () => dan.messages, enter: () => Player.join(url, "dan", "world", PASSWORD) },
    native: {
      heard: () => [chat, closes.map(String)],
      enter: () => player(t, server, "", { token: client.token }),
    },
  };
  const rooms = await list(server, "rooms");
  const seats = rooms.map(({ dialect, id, members: seated }) => ({
    room: { dialect, id },
    user: seated.at(-1).id,
    enter: members[dialect].enter,
    hasHeard: (text) => JSON.stringify(members[dialect].heard()).includes(text),
  }));
  return { server, rooms, seats, bob };
}

const isSeated = async (server, id) =>
  (await list(server, "rooms")).some(({ members }) => members.some((member) => member.id === id));

describe("the admin API", { concurrency: 2 }, () => {
  test("lists the rooms and players of every dialect, and no password", async (t) => {
    const { server, rooms } = await everyDialect(t);
    assert.deepEqual(
      rooms.map((room) => [
        room.dialect,
        room.protected,
        room.unlisted,
        ...room.members.map(({ name }) => name),
      ]),
      [
        ["noita", true, false, "ann", "bob"],
        ["okayworld", false, false, "dan"],
        ["native", true, true, "cat"],
      ],
    );
    assert.ok(rooms.every(({ opened }) => Math.abs(opened - Date.now()) < 120_000));
    assert.doesNotMatch(JSON.stringify(rooms), /room secret/);
    const counts = (await figures(server)).dialects.map((it) => [it.rooms, it.connections]);
    assert.deepEqual(counts, [
      [1, 2],
      [1, 1],
      [1, 1],
    ]);
  });

  test("announces in one room or in all", async (t) => {
    const { server, seats } = await everyDialect(t);
    for (const { room } of seats) await act(server, "announce", { room, text: `only ${room.dialect}` });
    assert.equal((await act(server, "announce", { text: "to all" })).status, 204);
    for (const seat of seats) {
      await until(() => seat.hasHeard("to all"));
      assert.deepEqual(
        seats.filter(({ room }) => seat.hasHeard(`only ${room.dialect}`)),
        [seat],
      );
    }
  });

  test("kicks a player, who hears why and may return", async (t) => {
    const { server, seats } = await everyDialect(t);
    for (const { room, user, hasHeard, enter } of seats) {
      assert.equal((await act(server, "kick", { room, user, reason: "cool off" })).status, 204);
      await until(async () => hasHeard("cool off") && !(await isSeated(server, user)));
      await until(() => enter().catch(() => {}), "the return");
    }
    await logged(server, /kicked a user admin="admin token".*cool off/);
  });

  test("bans a player from the server until the ban is lifted", async (t) => {
    const { server, seats, bob } = await everyDialect(t);
    for (const { user, hasHeard, enter } of seats) {
      assert.equal((await act(server, "ban", { user, reason: "cheating" })).status, 204);
      await until(async () => hasHeard("cheating") && !(await isSeated(server, user)));
      await assert.rejects(enter(), /403|banned/);
    }
    const dan = seats.find(({ room }) => room.dialect === "okayworld");
    await logged(server, new RegExp(`refused a login.*${dan.user}.*is banned`));
    assert.equal((await bob.closed).code, 1008);
    const bans = (await list(server, "bans")).map(({ name, reason }) => `${name} ${reason}`);
    assert.deepEqual(bans.sort(), ["bob cheating", "cat cheating", "dan cheating"]);
    for (const { user, enter } of seats) {
      assert.equal((await act(server, "unban", { user })).status, 204);
      await until(() => enter().catch(() => {}), "the return");
    }
  });

  test("bans by name, also an account that is offline, and a second ban keeps the name", async (t) => {
    const server = await host(t);
    await user(server, ["add", "mallory"]);
    await Promise.all(
      ["eve", "twin", "Twin"].map(async (name) => (await player(t, server, name)).create("ledger")),
    );
    const bans = async () =>
      (await list(server, "bans")).map(({ name, reason }) => `${name} ${reason}`).sort();
    for (const name of ["MALLORY", "eve"]) await act(server, "ban", { user: name, reason: "once" });
    assert.deepEqual(await bans(), ["eve once", "mallory once"]);
    assert.equal((await logIn(server, "account", "mallory")).status, 403);

    await until(async () => !(await list(server, "users?find=eve"))[0].connected);
    for (const { id } of await list(server, "bans")) await act(server, "ban", { user: id, reason: "twice" });
    await act(server, "ban", { user: "mallory" });
    assert.equal((await act(server, "ban", { user: "nobody" })).status, 404);
    assert.match((await act(server, "ban", { user: "twin" })).body.error, /several .* \d{15}, \d{15}$/);
    assert.deepEqual(await bans(), ["eve twice", "mallory twice"]);
  });

  test("where an id may have any form, a ban neither hits nor misses a user of that name", async (t) => {
    const server = await host(t, MIXED);
    const guest = await player(t, server, "Mallory");
    await guest.create("ledger");
    const refusal = async () => (await act(server, "ban", { user: "mallory" })).body?.error;
    assert.match(await refusal(), new RegExp(`is the name of ${guest.user.id};`));
    assert.deepEqual(await list(server, "bans"), []);

    await act(server, "ban", { user: "mallory", name: "" });
    await act(server, "ban", { user: "unseen" });
    assert.deepEqual(
      (await list(server, "bans")).map(({ id }) => id),
      ["mallory", "unseen"],
    );
    assert.match(await refusal(), /is the name of/);
  });

  test("a number that is somebody's name is not banned as an id", async (t) => {
    const server = await host(t);
    await user(server, ["add", "007"]);
    assert.equal((await act(server, "ban", { user: "007" })).status, 409);
    assert.equal((await act(server, "ban", { user: "008" })).status, 204);
  });

  test("a damaged account or ban does not stop the ban of another", { skip: SqliteStore.skip }, async (t) => {
    const store = await SqliteStore.create();
    const server = await host(t, store.options);
    await user(server, ["add", "mallory"]);
    for (const kind of ["account", "ban"]) await store.put(kind, "Mallory", "{");
    const [{ id }] = await list(server, "users?find=mallory");
    assert.equal((await act(server, "ban", { user: id })).status, 204);
    assert.deepEqual(await list(server, "bans"), [
      { id, name: "mallory", reason: "no reason was given" },
      { id: "Mallory", name: "", reason: "its record is damaged" },
    ]);
  });

  test("finds a Noita player by the name that they typed", async (t) => {
    const server = await host(t);
    const app = await App.connect(server, "", await logIn(server, "guest", "C++"));
    await app.rooms();
    assert.deepEqual(
      (await list(server, "users?find=c%2B%2B")).map(({ id }) => id),
      [app.id],
    );
  });

  test("a player who takes another's id as a name does not get the ban", async (t) => {
    const server = await host(t);
    await user(server, ["add", "mallory"]);
    const [{ id }] = await list(server, "users?find=mallory");
    await (await player(t, server, id)).create("ledger");
    await act(server, "ban", { user: id });
    assert.deepEqual(await list(server, "bans"), [{ id, name: "mallory", reason: "no reason was given" }]);
  });

  test("a room keeps its age, its owner and its run through a restart", async (t) => {
    const server = await host(t, { ...MIXED, args: [...MIXED.args, "--keep-runs"] });
    await noitaRun(server, ["ann", "bob"]);
    await (await player(t, server, "cat")).create("ledger");
    const facts = async (from) =>
      (await list(from, "rooms")).map(({ opened, running, members }) => [
        running,
        members.map((it) => it.owner),
        opened,
      ]);
    await until(async () => (await facts(server))[1][1].length === 1);
    const before = await facts(server);
    assert.deepEqual(
      before.map((it) => it.slice(0, 2)),
      [
        [true, [true, false]],
        [undefined, [true]],
      ],
    );
    assert.deepEqual(await facts(await server.restart("SIGTERM")), before);
  });

  test("closes one room, and leaves the others", async (t) => {
    const { server, seats } = await everyDialect(t);
    for (const [index, { room, hasHeard }] of seats.entries()) {
      assert.equal((await act(server, "close", { room, reason: "lights out" })).status, 204);
      await until(async () => hasHeard("lights out") && (await list(server, "rooms")).length === 2 - index);
    }
  });

  test("refuses a wrong request by its cause", async (t) => {
    const server = await host(t, MIXED);
    const { id, ann, bob } = await noitaRoom(server, ["ann", "bob"]);
    const refusals = [
      ["announce", { text: "oops", rom: { dialect: "noita", id } }, 400, /unknown field `rom`/],
      ["announce", { text: " " }, 400, /text must be/],
      ["announce", { text: "two\nlines" }, 400, /one line/],
      ["announce", { text: "é".repeat(513) }, 400, /1024 bytes/],
      ["announce", { text: "x".repeat(20_000) }, 413, /16384 bytes/],
      ["close", undefined, 400, /missing field `room`/],
      ["close", { room: { dialect: "native", id } }, 404, /no such room/],
      ["kick", { user: "nobody" }, 404, /no seat/],
      ["ban", { user: 5 }, 400, /expected a string/],
      ["end-run", { room: { dialect: "noita", id } }, 404, /no run/],
      ["unban", { user: bob.id }, 404, /not banned/],
      ["drain", { node: "another" }, 404, /no such node/],
      ["rooms", {}, 405, /GET/],
      ["reboot", {}, 404, /no such route/],
    ];
    for (const [action, body, status, cause] of refusals) {
      const answer = await act(server, action, body);
      assert.deepEqual([answer.status, cause.test(answer.body.error)], [status, true], answer.text);
    }
    assert.deepEqual(await bob.heardFrom(ann), []);
  });

  test("a drain fails readiness, refuses new rooms, and stops the server after its last", async (t) => {
    const server = await host(t, MIXED);
    const { id, ann } = await noitaRoom(server, ["ann"]);
    const readiness = () =>
      Promise.all(["/ready", "/api/ready"].map(async (it) => (await request(server, it)).status));
    assert.deepEqual(await readiness(), [200, 200]);
    assert.equal((await act(server, "drain")).status, 204);
    assert.deepEqual([await readiness(), (await figures(server)).draining], [[503, 503], true]);
    await assert.rejects((await player(t, server, "late")).create("ledger"), { code: "unavailable" });
    ann.send("cRoomDelete", { id });
    assert.equal((await server.exited).code, 0);
  });

  test("a drain with no rooms is answered before the server stops", async (t) => {
    const server = await host(t);
    assert.equal((await act(server, "drain", { node: (await figures(server)).name })).status, 204);
    assert.equal((await server.exited).code, 0);
  });

  test("reports a desync with its difference, and a late input", async (t) => {
    const server = await host(t);
    const [room] = await Promise.all([desync(t, server, "ann", "askew"), lateInput(t, server, "bob")]);
    const { desyncs, events } = await figures(server);
    const [{ game, room: code, report }] = desyncs;
    assert.deepEqual([game, code, report.name, events.movedInputs], ["ledger", room.code, "ann", 1]);
    assert.deepEqual(report.difference, { path: "state.motto", expected: '"fine"', found: '"askew"' });
  });

  test("names a slow client until it catches up", async (t) => {
    const server = await host(t, { ...MIXED, args: ["--stall-timeout-s", "120"] });
    const { ann, bob } = await slowClient(server, "ann", "bob");
    assert.deepEqual((await figures(server)).slowClients, [{ dialect: "noita", id: bob.id, name: "bob" }]);
    bob.socket.resume();
    await bob.heardFrom(ann);
    await until(async () => (await figures(server)).slowCount === 0);
  });

  test("lists recordings and serves them, and no other file", async (t) => {
    const server = await host(t, { args: ["--record"] });
    const room = await (await player(t, server, "ann")).create("ledger");
    await act(server, "close", { room: { dialect: "native", id: room.code } });
    await until(async () => (await list(server, "recordings")).length);
    const again = await server.restart();
    const [{ name, bytes }] = await list(again, "recordings");
    const response = await fetch(`${again.url}/admin/api/recordings/${name}`, { headers: bearer(TOKEN) });
    const file = readFileSync(join(server.data, "recordings", name));
    assert.deepEqual([Buffer.from(await response.arrayBuffer()), bytes], [file, file.length]);
    const outside = await request(again, "/admin/api/recordings/..%2Fthinwire.db", {
      headers: bearer(TOKEN),
    });
    assert.equal(outside.status, 404);
  });
});
