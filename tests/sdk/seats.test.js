// A seat belongs to its user: it is reclaimed by a join, and outlasts a token.

import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import jwt from "jsonwebtoken";
import { connect } from "../../sdk/thinwire.js";
import { badLink } from "../support/bad-link.js";
import { folder, run, serve, until } from "../support/server.js";
import { GAMES, closeCode, guest, host, joiner, listen, settled, sharedServer } from "./harness.js";

const SECRET = "a secret of the tests";
const server = await sharedServer({ args: GAMES, env: { JWT_SECRET: SECRET, THINWIRE_GUESTS: "native" } });

/** A player whose client is about to die, and `die()`, which resolves to a new client of the same user. */
async function mortal(t, place, enter) {
  const link = await badLink(t, place);
  const client = await guest(t, link, { name: "ada" });
  const room = listen(await enter(client));
  const die = (options) => (link.down(), guest(t, place, { token: client.token, ...options }));
  return { room, link, die };
}

/** The flags of a server whose `tally` also declares `keys`. */
function declaring(keys) {
  const games = folder();
  cpSync(join(GAMES[1], "tally"), join(games, "tally"), { recursive: true });
  const path = join(games, "tally/game.js");
  writeFileSync(path, readFileSync(path, "utf8").replace("title:", `${keys}, title:`));
  return ["--games", games];
}

const listed = async (client, { code }) => (await client.list()).rooms.some((it) => it.code === code);

describe("a new client of the same user", { concurrency: true }, () => {
  test("gets the seat, its state and the room back, although it is full, locked and has a password", async (t) => {
    const { room, link, die } = await mortal(t, server, (it) => it.create("tally", { maxPlayers: 2 }));
    const bob = await joiner(t, server, room);
    await room.configure({ locked: true, password: "sesame" });
    room.command("note", "before");
    await until(() => settled(bob, room.me)?.notes.length);
    const client = await die({ name: "adele" });
    await until(() => bob.members.get(room.me).away);

    const back = listen(await client.join({ code: room.code }));
    assert.deepEqual([back.me, back.owner], [room.me, room.me]);
    back.command("note", "after");
    for (const it of [back, bob]) {
      await until(() => settled(it, room.me).notes.length === 2);
      assert.deepEqual(settled(it, room.me).notes, ["before", "after"]);
      assert.deepEqual([it.heard.join, it.heard.leave, it.heard.refused, it.heard.desync], [[], [], [], []]);
    }
    assert.equal(bob.members.get(room.me).name, "adele");
    link.up();
    assert.equal(await closeCode(room), "noSeat");
    assert.equal(back.status, "connected");
  });

  test("gets a private room back by a quick match, also after a restart", async (t) => {
    const first = await serve(t, { args: GAMES });
    const { room, die } = await mortal(t, first, (it) => it.create("tally", { unlisted: true }));
    const client = await die();
    const second = await first.restart();
    await until(() => second.stderr.includes("brought a room back"));
    const back = await client.join("tally");
    assert.deepEqual([back.code, back.me], [room.code, room.me]);
  });

  test("is announced again in a relay room, and gets what was sent to it meanwhile", async (t) => {
    const bob = await host(t, server, "dots");
    const { room, die } = await mortal(t, server, (it) => it.join({ code: bob.code }));
    const client = await die();
    await until(() => bob.members.get(room.me)?.away);
    bob.send("your turn", room.me);
    const back = listen(await client.join({ code: bob.code }));
    await until(() => back.heard.message.length && bob.heard.join.length === 2);
    assert.deepEqual(back.heard.message, [["your turn", bob.me]]);
    assert.deepEqual([bob.heard.join.map(({ id }) => id), bob.heard.leave], [[room.me, room.me], []]);
  });
});

describe("a room whose players have all dropped", { concurrency: true }, () => {
  test("leaves the lists after holdSeat, and its code still lets everyone in", async (t) => {
    const place = await serve(t, { args: declaring("holdSeat: 2") });
    const { room, link } = await mortal(t, place, (it) => it.join("tally"));
    const stranger = await guest(t, place);
    link.down();
    await until(async () => !(await listed(stranger, room)));
    assert.notEqual((await stranger.join("tally")).code, room.code);
    link.up();
    await until(() => room.status === "connected");
    assert.equal((await joiner(t, place, room)).owner, room.me);
  });

  test("ends after keepEmpty, which the operator can shorten", async (t) => {
    const limits = ["--max-hold-seat-s", "0", "--max-keep-empty-s", "1"];
    const place = await serve(t, { args: [...declaring("keepEmpty: 86400"), ...limits] });
    assert.match(await until(() => place.stderr), /tally.*--max-keep-empty-s/);
    const { room, link } = await mortal(t, place, (it) => it.create("tally"));
    const visitor = await guest(t, place);
    await room.configure({ password: "sesame" });
    link.down();
    await until(() => visitor.join({ code: room.code }).catch(({ code }) => code === "noRoom"));
  });

  test("a hold that is not a number of seconds is refused by name", async () => {
    for (const keys of ['holdSeat: "10m"', "keepEmpty: -1", "keepEmpty: Infinity"]) {
      const { code, stdout, stderr } = await run(["check", join(declaring(keys)[1], "tally")]);
      assert.notEqual(code, 0);
      assert.match(stdout + stderr, new RegExp(`${keys.split(":")[0]} must be a whole number from 0 to`));
    }
  });
});

describe("close", { concurrency: true }, () => {
  for (const [when, wait] of [
    ["at once", () => {}],
    ["when the server has given the seat", (owner) => until(() => owner.heard.join.length)],
  ]) {
    test(`cancels a join ${when}, and the next join has the only seat`, async (t) => {
      const owner = await host(t, server, "tally", { maxPlayers: 2 });
      const link = await badLink(t, server);
      const client = await guest(t, link);
      link.stall(60_000, ["down"]);
      const first = client.join({ code: owner.code });
      await wait(owner);
      const closed = client.close();
      const second = client.join({ code: owner.code });
      await assert.rejects(first, { code: "closed" });
      link.stall(0);
      const { me } = await second;
      await closed;
      await until(() => owner.members.has(me));
      assert.deepEqual([...owner.members.keys()], [owner.me, me]);
    });
  }

  test("during a join that reclaims a seat leaves it held", async (t) => {
    const owner = await host(t, server, "tally");
    const { room, die } = await mortal(t, server, (it) => it.join({ code: owner.code }));
    const link = await badLink(t, server);
    const client = await guest(t, link, { token: (await die()).token });
    await until(() => owner.members.get(room.me)?.away);
    link.stall(60_000, ["down"]);
    const first = assert.rejects(client.join({ code: owner.code }), { code: "closed" });
    await until(() => !owner.members.get(room.me).away);
    client.close();
    link.stall(0);
    await first;
    assert.equal((await client.join({ code: owner.code })).me, room.me);
  });

  test("cancels a list and a create, and no room is left behind", async (t) => {
    const place = await serve(t, { args: GAMES });
    const link = await badLink(t, place);
    const [client, other] = [await guest(t, link), await guest(t, place)];
    link.stall(60_000, ["down"]);
    const pending = [client.create("tally"), client.list()].map((it) =>
      assert.rejects(it, { code: "closed" }),
    );
    await until(async () => (await other.list()).rooms.length);
    const closed = client.close();
    await Promise.all(pending);
    link.stall(0);
    await closed;
    assert.deepEqual((await other.list()).rooms, []);
  });
});

describe("a token function", { concurrency: true }, () => {
  const sign = (expiresIn) =>
    jwt.sign({ sub: "7", preferred_username: "ada", provider: "local" }, SECRET, { expiresIn });

  test("is asked for each login, and a seat resumes with a token that has expired", async (t) => {
    const link = await badLink(t, server);
    // The server allows five seconds for a difference between clocks.
    const tokens = [sign(3)];
    const client = await guest(t, link, { token: async () => tokens.at(-1) });
    const room = listen(await client.create("tally"));
    await until(() => connect({ url: server.url, token: tokens[0] }).then((it) => it.close(), Boolean));
    link.cut();
    await until(() => room.status === "reconnecting");
    await until(() => room.status === "connected");
    await assert.rejects(client.list(), { code: "login" });
    tokens.push(sign(60));
    assert.ok(await listed(client, room));
  });

  test("that fails, or gives no token, fails the login with its cause", async () => {
    const refusal = (message) => ({ name: "ThinwireError", code: "login", message });
    const signedOut = () => Promise.reject(new Error("signed out"));
    await assert.rejects(connect({ url: server.url, token: signedOut }), refusal(/signed out/));
    await assert.rejects(connect({ url: server.url, token: () => null }), refusal(/no string/));
  });
});
