// What release 4c872d6 stored comes back whole. Its folder's README says what the fixtures hold.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { copyFileSync, cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import jwt from "jsonwebtoken";
import WebSocket from "ws";
import { decode } from "../../sdk/thinwire/wire.js";
import { Connection, PLAYSETS_FILE, Player, ask } from "../okayworld/client.js";
import { guest, joiner, settled } from "../sdk/harness.js";
import { ROOT, folder, until } from "../support/server.js";
import { JetStreamStore, SqliteStore, logLines, serveOn } from "../support/stores.js";
import { basic, request } from "../web/site.js";

const fixture = (name) => join(ROOT, "tests/released/4c872d6", name);
const readJson = (name) => JSON.parse(readFileSync(fixture(name)));
const [DATA, PLAYED] = [readJson("data.json"), readJson("played.json")];

/** The world in data/ is of a playset that is not ours. One with no rules can open it. */
const SPACEDUEL = 'registerPlayset({ getName: () => "spaceduel", advanceGameState() {} });';
const PLAYSETS = join(folder(), "playsets.js");
writeFileSync(PLAYSETS, readFileSync(PLAYSETS_FILE, "utf8") + SPACEDUEL);

async function dataFolder() {
  const store = await SqliteStore.create();
  cpSync(fixture("data"), store.options.data, { recursive: true });
  return store;
}

async function backup() {
  const store = await SqliteStore.create();
  copyFileSync(fixture("backup.db"), store.file);
  return store;
}

async function jetStream(t) {
  const store = await JetStreamStore.create(t);
  await store.restore(readJson("jetstream.json"));
  return store;
}

/** The server has none of the rooms' games, so their rules can only come from the store. */
async function start(t, store) {
  const args = ["--okayworld-listen", "127.0.0.1:0", "--playsets", PLAYSETS];
  const server = await serveOn(t, store, { args });
  const { url } = await until(() => logLines(server).find(({ message }) => /for okayworld/.test(message)));
  return Object.assign(server, { okayworld: url.replace("http", "ws") });
}

/** The release's tokens have expired, so their claims are signed again with the stored secret. */
const tokenOf = (claims) => jwt.sign({ ...claims, exp: Math.floor(Date.now() / 1000) + 600 }, DATA.secret);

/** Resumes a seat as a client that has heard nothing yet, and returns all that comes before a pong. */
async function resume(t, server, token, ticket) {
  const socket = new WebSocket(`${server.ws}/play`);
  t.after(() => socket.terminate());
  const messages = [];
  socket.on("error", () => {}).on("message", (bytes) => messages.push(decode(bytes)));
  const ofType = (...types) => messages.filter((message) => types.includes(message?.type));
  const send = (head, json) => socket.send(Buffer.concat([Buffer.from(head), Buffer.from(json)]));
  await once(socket, "open");
  send([0x01, 1], JSON.stringify({ token }));
  send([0x02], JSON.stringify({ op: "resume", confirmed: 0, heard: 0, ...ticket }));
  const welcome = await until(() => ofType("welcome", "refusal", "close")[0], "an answer to the resume");
  if (welcome.type !== "welcome") throw new Error(`${welcome.code}: ${welcome.message}`);
  send([0x10, 1], "");
  await until(() => ofType("pong").length);
  return { welcome, log: ofType("chat", "message"), refusals: ofType("refused") };
}

async function checkFirstRoom(t, server) {
  const { code, title, password, player, key, epoch, note } = DATA.room;
  const { token } = await guest(t, server, DATA.account);
  const { welcome } = await resume(t, server, token, { room: code, player, key, epoch });
  assert.deepEqual([welcome.room.title, welcome.owner, welcome.received], [title, player, 1]);
  const newcomer = await joiner(t, server, { code }, { password });
  assert.deepEqual(settled(newcomer, player).notes, [note]);
}

async function checkAccounts(t, server) {
  const { id, name, password } = DATA.account;
  const { user, token } = await guest(t, server, { name, password });
  assert.deepEqual([user, jwt.verify(token, DATA.secret).thinwire.role], [{ id, name }, DATA.account.role]);
  await assert.rejects(guest(t, server, { name, password: "wrong" }), { code: "login" });
  await assert.rejects(guest(t, server, DATA.banned), { code: "banned", message: /spam/ });
  const bans = await request(server, "/admin/api/bans", { headers: basic(name, password) });
  assert.deepEqual(
    bans.body.map(({ id, reason }) => ({ id, reason })),
    [{ id: DATA.banned.id, reason: "spam" }],
  );
  for (const [u, p] of Object.entries(DATA.importedUsers))
    assert.equal((await ask(server.okayworld, { k: "getMyConfig", u, p })).k, "D", u);
}

async function checkStatistics(server) {
  assert.deepEqual((await request(server, DATA.stats.path)).body, DATA.stats.body);
}

async function checkImportedWorld(t, server) {
  const connection = await Connection.open(server.okayworld);
  t.after(() => connection.socket.terminate());
  connection.send({ k: "l", u: "p1", p: DATA.importedUsers.p1, n: "ships" });
  const { p, g, x } = await connection.take("S");
  assert.deepEqual([p, JSON.parse(g).ships[1].x, x[1].u], ["spaceduel", 21400, "p0"]);
}

async function checkSignUps(server) {
  for (const { u, p, d } of PLAYED.signUps)
    assert.deepEqual(await ask(server.okayworld, { k: "getMyConfig", u, p }), { k: "D", d });
  const oneTooMany = await ask(server.okayworld, { k: "selfServeCreateUser", u: "user5", p: "sesame" });
  assert.match(oneTooMany.e, /no more accounts/);
}

async function checkWorld(t, server) {
  const { name, state, frame, controller, user, input } = PLAYED.world;
  const player = await Player.join(server.okayworld, "p0", name);
  t.after(() => player.leave());
  const { g, f, x, c } = player.start;
  assert.deepEqual([g, f, x[controller].u, x[controller].i], [state, frame, user, input]);
  assert.ok(c > controller, "a controller's id was given twice");
  await until(() => player.hashesChecked > 0);
  assert.deepEqual(player.problems, []);
}

/** A hand-over loses nothing. A periodic save has no log, and its clients are told that it went back. */
async function checkSeats(t, server, room, isHandOver) {
  const members = room.seats.map(({ player, claims, spectator }) => [
    player,
    claims.preferred_username,
    claims.sub,
    spectator,
  ]);
  for (const { player, key, claims, received, log, refusals } of room.seats) {
    const ticket = { room: room.info.code, player, key, epoch: room.epoch };
    await assert.rejects(resume(t, server, tokenOf(claims), { ...ticket, key: "0".repeat(32) }), /noSeat/);
    const { welcome, ...replayed } = await resume(t, server, tokenOf(claims), ticket);
    for (const [field, value] of Object.entries(room.info)) assert.equal(welcome.room[field], value, field);
    assert.deepEqual(
      [welcome.owner, welcome.seed, welcome.declaration, welcome.received],
      [room.owner, room.seed, room.declaration, received],
    );
    assert.equal(createHash("sha256").update(welcome.source).digest("hex"), room.sourceSha256);
    assert.deepEqual(
      welcome.members.map(({ player, name, user, spectator }) => [player, name, user, spectator]),
      members,
    );
    assert.deepEqual([welcome.rewound, welcome.missed], [!isHandOver, !isHandOver]);
    assert.deepEqual(replayed, { log: isHandOver ? log : [], refusals });
    assert.ok(welcome.time >= room.time, "the room's clock went back");
  }
}

async function checkRoom(t, server, name) {
  const room = PLAYED.rooms[name];
  const [{ code, locked }, { password }] = [room.info, room];
  await checkSeats(t, server, room, !name.endsWith("periodic"));

  const banned = await guest(t, server, { token: tokenOf(room.banned) });
  await assert.rejects(banned.join({ code, password }), { code: "banned" });
  await assert.rejects(joiner(t, server, { code }, { password: "wrong" }), { code: "password" });
  if (locked) return assert.rejects(joiner(t, server, { code }, { password }), { code: "locked" });
  const newcomer = await joiner(t, server, { code }, { password });
  assert.equal(newcomer.me, room.lastPlayer + 1);
  newcomer.chat("hello again");
  await until(() => newcomer.heard.chat.length);
  if (room.notes) await checkPlay(newcomer, room);
}

/** The game goes on from its state, with the events that were pending and with every key released. */
async function checkPlay(newcomer, { seats, notes, ran }) {
  const joined = await until(() => settled(newcomer) && newcomer.final.frame);
  // A second later, the server has sent a hash of its own state.
  await until(() => newcomer.final.frame > joined + 30);
  const { [newcomer.me]: own, ...players } = newcomer.final.state.players;
  assert.deepEqual(Object.fromEntries(Object.entries(players).map(([id, it]) => [id, it.notes])), notes);
  assert.ok(players[seats[0].player].ran >= ran);
  assert.ok([own, ...Object.values(players)].every(({ input }) => !input.run));
  assert.deepEqual(newcomer.heard.desync, []);
}

/** The checks run side by side, because a restored room holds its seats for only 30 seconds. */
function checkAll(t, checks) {
  return Promise.all(Object.entries(checks).map(([name, check]) => t.test(name, check)));
}

const checksOfData = (server) => ({
  "a room's seat, password and state": (t) => checkFirstRoom(t, server),
  "the secret, accounts and a ban": (t) => checkAccounts(t, server),
  "a Noita run's statistics": () => checkStatistics(server),
  "an imported world": (t) => checkImportedWorld(t, server),
});

const checksOfPlay = (server) => ({
  ...Object.fromEntries(
    Object.keys(PLAYED.rooms).map((name) => [`the ${name} room`, (t) => checkRoom(t, server, name)]),
  ),
  "a world that was being played": (t) => checkWorld(t, server),
  "sign-ups and their limit": () => checkSignUps(server),
});

test("the release's data folder", { concurrency: true }, async (t) => {
  await checkAll(t, checksOfData(await start(t, await dataFolder())));
});

for (const [name, open, skip] of [
  ["backup", backup, false],
  ["JetStream records", jetStream, JetStreamStore.skip],
]) {
  test(`the release's ${name}`, { skip, concurrency: true }, async (t) => {
    const server = await start(t, await open(t));
    await checkAll(t, { ...checksOfPlay(server), ...checksOfData(server) });
  });
}

describe("the fixtures themselves", { skip: JetStreamStore.skip }, () => {
  test("the files in saves/ are the stored records, of which some are in parts", async (t) => {
    const store = await jetStream(t);
    const records = Object.entries(PLAYED.rooms).map(([name, { info }]) => [name, "room", info.code]);
    for (const [name, kind, key] of [...records, ["world", "world", PLAYED.world.name]])
      assert.deepEqual((await store.get(kind, key)).value, readFileSync(fixture(`saves/${name}.json`)));
    assert.ok(
      Object.keys(readJson("jetstream.json").messages).some((subject) => /\.part\.room\./.test(subject)),
    );
  });

  // To the release, a required field that is missing fails the whole save. An optional one is just lost.
  for (const [name, field] of [
    ["relay", "lost_through"],
    ["rollback", "snapshot"],
  ]) {
    test(`the checks fail on a ${name} save whose field ${field} has another name`, async (t) => {
      const store = await jetStream(t);
      const save = readFileSync(fixture(`saves/${name}.json`), "utf8");
      await store.put("room", PLAYED.rooms[name].info.code, save.replace(`"${field}":`, '"renamed":'));
      const server = await start(t, store);
      await assert.rejects(checkRoom(t, server, name), assert.AssertionError);
    });
  }
});
