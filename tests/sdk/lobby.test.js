// Logging in, finding rooms, and what an owner can do.

import assert from "node:assert/strict";
import { test } from "node:test";
import jwt from "jsonwebtoken";
import { ThinwireError, connect } from "../../sdk/thinwire.js";
import { run, serve, until } from "../support/server.js";
import { closeCode, guest, host, joiner, listen, sharedServer } from "./harness.js";

const server = await sharedServer();

test("a guest is named by itself or the server, and its token logs the same user in again", async (t) => {
  assert.match((await guest(t, server)).user.name, /^Guest \d+$/);
  const first = await guest(t, server, { name: "Zoë" });
  assert.equal(first.user.name, "Zoë");
  assert.deepEqual((await guest(t, server, { token: first.token })).user, first.user);
  assert.notEqual((await guest(t, server, { name: "Zoë" })).user.id, first.user.id);
  await assert.rejects(guest(t, server, { token: `${first.token}x` }), { code: "login" });
});

test("an account logs in with its password only", async (t) => {
  const added = await run(["user", "add", "grace", "--data", server.data], { input: "correct horse\n" });
  assert.equal(added.code, 0, added.stderr);
  assert.equal((await guest(t, server, { name: "grace", password: "correct horse" })).user.name, "grace");
  await assert.rejects(guest(t, server, { name: "grace", password: "wrong horse" }), { code: "login" });
});

test("a server with an outside issuer takes its tokens, and no guests", async (t) => {
  const secret = "a secret that is long enough for any check";
  const closed = await serve(t, { env: { JWT_SECRET: secret } });
  const token = jwt.sign({ sub: "77", preferred_username: "ada", provider: "local" }, secret, {
    expiresIn: 60,
  });
  assert.deepEqual((await guest(t, closed, { token })).user, { id: "77", name: "ada" });
  await assert.rejects(guest(t, closed), { code: "login" });
});

test("a server that is not there is an error that names it", async (t) => {
  const gone = await serve(t);
  await gone.kill();
  await assert.rejects(connect(gone.url), (error) => {
    assert.ok(error instanceof ThinwireError);
    assert.equal(error.code, "network");
    return error.message.includes(`127.0.0.1:${gone.port}`);
  });
});

test("the list has every game, and the rooms that are listed", async (t) => {
  const shown = await host(t, server, "tally", { title: "Shown", maxPlayers: 4, password: "pw" });
  const hidden = await host(t, server, "tally", { unlisted: true });
  const client = await guest(t, server);
  const find = async (code, game) => (await client.list(game)).rooms.find((room) => room.code === code);
  const { games } = await client.list();
  assert.deepEqual(
    games.map(({ name, title, kind }) => `${name} ${title} ${kind}`),
    [
      "arena Arena rollback",
      "ball Ball rollback",
      "caves Caves relay",
      "dots dots relay",
      "tally Tally rollback",
    ],
  );
  await until(async () => (await find(shown.code))?.players === 1);
  assert.deepEqual(await find(shown.code), { ...shown.info, players: 1, spectators: 0 });
  assert.deepEqual([shown.info.title, shown.info.maxPlayers, shown.info.password], ["Shown", 4, true]);
  assert.equal(await find(hidden.code), undefined);
  assert.equal(await find(shown.code, "dots"), undefined);
});

test("players who ask for a game at the same moment meet, and one client can hold several seats", async (t) => {
  const client = await guest(t, server);
  const rooms = await Promise.all([1, 2, 3].map(() => client.join("arena")));
  assert.equal(new Set(rooms.map(({ code }) => code)).size, 1);
  assert.deepEqual(rooms.map(({ me }) => me).sort(), [1, 2, 3]);
  await until(() => rooms.every(({ members }) => members.size === 3));
  await client.close();
  assert.deepEqual(new Set(rooms.map(({ status }) => status)), new Set(["closed"]));
});

test("each refusal has its code, and the client can go on", async (t) => {
  const room = await host(t, server, "dots", { password: "pw", maxPlayers: 2 });
  const { code } = room;
  const client = await guest(t, server);
  await assert.rejects(client.join("chess"), { code: "noGame" });
  await assert.rejects(client.join({ code: "BBBBBB" }), { code: "noRoom" });
  await assert.rejects(client.join({ code }), { code: "password" });
  await assert.rejects(client.create("dots", { title: "x".repeat(65) }), { code: "invalid" });
  await room.configure({ password: "", locked: true });
  await assert.rejects(client.join({ code }), { code: "locked" });
  await room.configure({ locked: false });
  const second = await client.join({ code: code.toLowerCase() });
  await assert.rejects(client.join({ code }), { code: "full" });
  await assert.rejects(second.configure({ title: "Mine" }), { code: "notOwner" });
  await assert.rejects(second.kick(room.me), { code: "notOwner" });
  await room.configure({ title: "Renamed" });
  await until(() => second.info.title === "Renamed");
});

test("a kicked player may come back, and a banned one may not", async (t) => {
  const room = await host(t, server, "tally");
  const client = await guest(t, server, { name: "bob" });
  for (const [action, code] of [
    ["kick", "kicked"],
    ["ban", "banned"],
  ]) {
    const seat = listen(await client.join({ code: room.code }));
    await room[action](seat.me);
    assert.equal(await closeCode(seat), code);
    await until(() => room.heard.leave.some(([member, reason]) => member.id === seat.me && reason === code));
  }
  await assert.rejects(client.join({ code: room.code }), { code: "banned" });
  assert.deepEqual(
    room.heard.join.map(({ name }) => name),
    ["bob", "bob"],
  );
});

test("the longest seated becomes the owner when the owner leaves", async (t) => {
  const first = await host(t, server, "dots");
  const [second, third] = [await joiner(t, server, first), await joiner(t, server, first)];
  await first.leave();
  assert.equal(await closeCode(first), "left");
  await until(() => second.owner === second.me && third.owner === second.me);
  await second.kick(third.me);
});

test("a spectator sees the game and chats, and cannot play", async (t) => {
  const room = await host(t, server, "tally", { maxPlayers: 1 });
  const watcher = await joiner(t, server, room, { spectate: true });
  room.command("note", "seen");
  await until(() => watcher.state.players[room.me]?.notes[0] === "seen");
  assert.deepEqual(Object.keys(watcher.state.players), [String(room.me)]);
  for (const use of [() => watcher.setInput({}), () => watcher.command("note"), () => watcher.send(1)]) {
    assert.throws(use, { code: "invalid", message: /spectators/ });
  }
  watcher.chat("héllo");
  for (const { heard } of [room, watcher]) {
    assert.deepEqual(await until(() => heard.chat[0]), { from: watcher.me, name: "bob", text: "héllo" });
  }
});

test("each line of a flood of chat is said or reported", async (t) => {
  const room = await host(t, server, "dots");
  const lines = Array.from({ length: 30 }, (_, index) => `line ${index}`);
  lines.forEach((line) => room.chat(line));
  const { chat, refused } = room.heard;
  await until(() => chat.length + refused.length === lines.length);
  assert.deepEqual(new Set(refused.map(({ kind, reason }) => `${kind} ${reason}`)), new Set(["chat flood"]));
  assert.deepEqual(
    new Set([...chat.map(({ text }) => text), ...refused.map(({ value }) => value)]),
    new Set(lines),
  );
});
