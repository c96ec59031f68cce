// The server's own tokens in the native protocol: renewing, renaming, and resuming with one that has lapsed.

import assert from "node:assert/strict";
import { test } from "node:test";
import jwt from "jsonwebtoken";
import { run, serve } from "../support/server.js";
import { ADMIN_TOKEN, ban, comeBack, dropOut, logIn, now, visit, why } from "./visit.js";

const SECRET = "the server's secret";
const [HOUR, DAY] = [3600, 24 * 3600];
const OPEN = ["--guests", "native", "--accounts", "native"];
const ACCOUNT = { account: "ann", password: "sesame" };

const start = (t, { args = OPEN, secret = SECRET, data } = {}) =>
  serve(t, { args, data, env: { JWT_SECRET: secret, THINWIRE_ADMIN_TOKEN: ADMIN_TOKEN } });

async function setPassword(server, command, password) {
  const { code, stderr } = await run(["user", command, "ann", "--data", server.data], {
    input: `${password}\n`,
  });
  assert.equal(code, 0, stderr);
}

const altered = (token, changes, secret = SECRET) => jwt.sign({ ...jwt.decode(token), ...changes }, secret);
const aged = (token, age, lifetime) => altered(token, { iat: now() - age, exp: now() - age + lifetime });
const expired = (token) => aged(token, 9 * HOUR, 8 * HOUR);
const lifetime = (token) => jwt.decode(token).exp - jwt.decode(token).iat;

test("a guest's token lasts 180 days, and a login renews one that is old or short", async (t) => {
  const server = await start(t);
  const { token, user } = await logIn(t, server, { guest: "Ann" });
  assert.equal(lifetime(token), 180 * DAY);
  const young = aged(token, HOUR / 2, 180 * DAY);
  assert.equal((await logIn(t, server, { token: young })).token, young);

  for (const due of [
    aged(token, 2 * HOUR, 180 * DAY),
    aged(token, 179 * DAY, 180 * DAY),
    aged(token, 0, 8 * HOUR),
  ]) {
    const renewed = await logIn(t, server, { token: due });
    assert.deepEqual(renewed.user, user);
    assert.ok(jwt.decode(renewed.token).exp >= jwt.decode(token).exp);
  }
  const lapsed = await logIn(t, server, { token: aged(token, 181 * DAY, 180 * DAY) });
  assert.equal(why(lapsed), "login: the token has expired");
});

test("a guest takes another name and stays the same user, at no cost in new guests", async (t) => {
  const server = await start(t, { args: [...OPEN, "--guests-per-address", "1"] });
  const { token, user } = await logIn(t, server, { guest: "Ann" });
  assert.equal((await logIn(t, server, { guest: "Bob" })).code, "login");

  const renamed = await logIn(t, server, { token, name: " Zoë " });
  assert.deepEqual(renamed.user, { id: user.id, name: "Zoë" });
  assert.deepEqual((await logIn(t, server, { token: renamed.token, name: "" })).user, renamed.user);
  assert.match(why(await logIn(t, server, { token, name: "[SYSTEM]" })), /^login: .*square brackets/);
});

test("any other token comes back as it came, and keeps its name", async (t) => {
  const server = await start(t);
  await setPassword(server, "add", "sesame");
  const account = (await logIn(t, server, ACCOUNT)).token;
  assert.equal(lifetime(account), 8 * HOUR);
  const site = jwt.sign({ sub: "77", preferred_username: "ann", provider: "twitch" }, SECRET, {
    expiresIn: 600,
  });
  for (const token of [aged(account, 2 * HOUR, 8 * HOUR), site]) {
    const answer = await logIn(t, server, { token, name: "[SYSTEM]" });
    assert.deepEqual([answer.token, answer.user.name], [token, "ann"]);
  }
});

test("a seat's key resumes with a token that has expired", async (t) => {
  const server = await start(t);
  await setPassword(server, "add", "sesame");
  for (const hello of [{ guest: "Ann" }, ACCOUNT]) {
    const { token, user, welcome } = await dropOut(t, server, hello);
    const lapsed = expired(token);
    assert.equal(why(await logIn(t, server, { token: lapsed })), "login: the token has expired");
    const client = await visit(t, server, { token: lapsed, name: "Eve", resuming: true });
    assert.deepEqual([client.answer.token, client.answer.user], [lapsed, user]);
    assert.equal((await client.resume(welcome)).player, welcome.player);

    await ban(server, user.id);
    assert.match((await client.take("close")).message, /banned/);
  }
});

test("a seat's key resumes after the secret has changed, unless guests are no longer let in", async (t) => {
  const before = await start(t);
  const { token, welcome } = await dropOut(t, before, { guest: "Ann" });
  await before.kill();
  const server = await start(t, { secret: "another", data: before.data });
  assert.equal((await comeBack(t, server, token, welcome)).type, "welcome");
  await server.kill();

  const closed = await start(t, { args: [], secret: "another", data: before.data });
  for (const claim of [token, altered(token, { thinwire: undefined })])
    assert.equal(why(await comeBack(t, closed, claim, welcome)), "login: the token's signature is wrong");
});

test("an unverified token gets nothing without the seat's key, and learns no room's code", async (t) => {
  const server = await start(t);
  const { token, welcome } = await dropOut(t, server, { guest: "Ann" });
  const forged = altered(token, {}, "a guess");
  const { code } = welcome.room;
  for (const request of [
    { op: "list" },
    { op: "create", game: "arena" },
    { op: "match", game: "arena" },
    { op: "join", room: code },
  ]) {
    const client = await visit(t, server, { token: forged, resuming: true });
    assert.equal(why(await client.ask(request)), "login: the token's signature is wrong");
  }
  for (const [claim, seat] of [
    [forged, { ...welcome, key: "0".repeat(welcome.key.length) }],
    [forged, { ...welcome, room: { code: "AAAAAA" } }],
    [altered(token, { sub: "100000000000001" }, "a guess"), welcome],
  ])
    assert.equal(why(await comeBack(t, server, claim, seat)), "noSeat: the seat is no longer held");
  assert.equal(why(await comeBack(t, server, "noise", welcome)), "login: the token is not valid");
});

test("a ban or a new password ends resuming, with the token's own error", async (t) => {
  const server = await start(t);
  const guest = await dropOut(t, server, { guest: "Ann" });
  const waiting = await visit(t, server, { token: expired(guest.token), resuming: true });
  await ban(server, guest.user.id);
  assert.equal(
    why(await comeBack(t, server, expired(guest.token), guest.welcome)),
    "login: the token has expired",
  );
  assert.match(why(await comeBack(t, server, guest.token, guest.welcome)), /^banned: .*a private reason/);
  const late = await waiting.resume(guest.welcome);
  assert.match((late.type === "welcome" ? await waiting.take("close") : late).code, /banned|noSeat/);

  await setPassword(server, "add", "sesame");
  const { token, welcome } = await dropOut(t, server, ACCOUNT);
  await setPassword(server, "passwd", "barley");
  assert.equal(why(await comeBack(t, server, token, welcome)), "login: the token has been revoked");
  assert.equal(why(await comeBack(t, server, expired(token), welcome)), "login: the token has expired");
  const next = { account: jwt.decode(token).thinwire.role.account + 1 };
  for (const role of ["operator", "guest", next]) {
    const forged = altered(token, { thinwire: { kind: "access", role } }, "a guess");
    assert.equal(why(await comeBack(t, server, forged, welcome)), "login: the token's signature is wrong");
  }
});
