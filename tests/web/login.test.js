// The Noita Together app's login and refresh.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import jwt from "jsonwebtoken";
import { App, SECRET, sign } from "../noita/app.js";
import { PASSWORD, act, host, list, logIn, player, refresh, request, submit, user } from "./site.js";

const OPEN = { args: ["--sign-up", "open"] };
const enter = (server, token) => App.connect(server, "", { token });

async function offered(server) {
  const { status, text } = await request(server, "/api/auth/login");
  return [status, ...[...text.matchAll(/name="action" value="(.*?)"/g)].map(([, action]) => action)];
}

describe("logging in", { concurrency: 2 }, () => {
  test("a guest is sent to the app with tokens that it can read, use and refresh", async (t) => {
    const server = await host(t);
    const login = await logIn(server, "guest", " Zoë ");
    assert.equal(login.status, 303);
    const target = /^http:\/\/localhost:25669\/\?token=[\w.-]+&refresh=[\w.-]+&expires_in=28800$/;
    assert.match(login.headers.get("location"), target);
    assert.equal(login.headers.get("cache-control"), "no-store");
    const { sub, preferred_username, provider } = jwt.decode(login.token);
    assert.deepEqual([preferred_username, provider], ["Zoë", "local"]);
    assert.ok(/^\d+$/.test(sub) && Number.isSafeInteger(Number(sub)) && sub > 1e11, sub);

    const { body } = await refresh(await server.restart(), login.refresh);
    assert.deepEqual([Object.keys(body), body.expires_in], [["token", "expires_in"], 28800]);
    const { users } = await (await enter(server, body.token)).create();
    assert.deepEqual([users[0].userId, users[0].name], [sub, "Zoë"]);
  });

  test("neither kind of token passes for the other", async (t) => {
    const server = await host(t, { args: ["--guests", "noita"], env: { JWT_SECRET: SECRET } });
    const login = await logIn(server, "guest", "");
    await assert.rejects(enter(server, login.refresh), /401/);
    for (const token of [login.token, sign("outsider"), "", "a.b.c"]) {
      assert.equal((await refresh(server, token)).status, 401);
    }
  });

  test("with JWT_SECRET every way in is closed", async (t) => {
    const open = await host(t, { args: ["--guests", "noita"], env: { JWT_SECRET: SECRET } });
    const earlier = await logIn(open, "guest", "ann");
    const server = await host(t, { env: { JWT_SECRET: SECRET } });
    await user(server, ["add", "ann"]);
    assert.deepEqual(await offered(server), [403]);
    for (const action of ["guest", "account", "sign-up"]) {
      assert.equal((await logIn(server, action, "ann")).status, 403);
    }
    assert.equal((await refresh(server, earlier.refresh)).status, 403);
  });

  const choices = [
    [[], {}, ["guest", "account"]],
    [["--guests", "none", "--sign-up", "open"], {}, ["account", "sign-up"]],
    [["--guests", "noita"], { JWT_SECRET: SECRET }, ["guest"]],
    [["--accounts", "noita"], { JWT_SECRET: SECRET }, ["account"]],
    [[], { JWT_SECRET: SECRET, THINWIRE_INVITE_CODE: "friend" }, ["account", "sign-up"]],
  ];
  for (const [args, env, ways] of choices) {
    test(`${[...args, ...Object.keys(env)].join(" ") || "no setting"} opens only ${ways}`, async (t) => {
      const server = await host(t, { args, env });
      await user(server, ["add", "account"]);
      assert.deepEqual(await offered(server), [200, ...ways]);
      for (const way of ["guest", "account", "sign-up"]) {
        const { status } = await logIn(server, way, way, { invite: "friend" });
        assert.equal(status, ways.includes(way) ? 303 : 403, way);
      }
    });
  }

  test("an account for native games only can be made here, and gets no way into Noita", async (t) => {
    const server = await host(t, { args: ["--sign-up", "open", "--accounts", "native"] });
    const made = await logIn(server, "sign-up", "ann");
    assert.deepEqual([made.status, made.token], [200, undefined]);
    assert.equal((await player(t, server, "ann", { password: PASSWORD })).user.name, "ann");
  });

  test("a sign-up that is sent twice logs in both times, to one account", async (t) => {
    const server = await host(t, { args: ["--sign-up", "open"] });
    const signUp = () => logIn(server, "sign-up", "ann");
    const answers = [...(await Promise.all([signUp(), signUp()])), await signUp()];
    assert.deepEqual(
      answers.map(({ status }) => status),
      [303, 303, 303],
    );
    assert.equal(new Set(answers.map(({ token }) => jwt.decode(token).sub)).size, 1);
  });

  test("signing up is no way round the limit on guessing a password", async (t) => {
    const server = await host(t, { args: ["--sign-up", "open"] });
    await logIn(server, "sign-up", "ann");
    const guess = async () => (await logIn(server, "sign-up", "ann", { password: "a guess" })).status;
    const statuses = await Promise.all(Array.from({ length: 12 }, guess));
    assert.deepEqual([...new Set(statuses)].sort(), [409, 429]);
  });

  test("new names must differ by more than case, also when they arrive together", async (t) => {
    const server = await host(t, { args: ["--sign-up", "open"] });
    for (const [name, twin] of [
      ["ann", "Ann"],
      ["Straße", "STRASSE"],
      ["ΣΟΦΟΣ", "σοφος"],
    ]) {
      assert.equal((await logIn(server, "sign-up", name)).status, 303);
      assert.equal((await logIn(server, "sign-up", twin)).status, 409);
    }
    const answers = await Promise.all(
      ["bob", "Bob", "BOB", "boB"].map((name) => logIn(server, "sign-up", name)),
    );
    const made = answers.filter(({ status }) => status === 303).length;
    assert.ok(made <= 1);
    assert.equal((await list(server, "users?find=bob")).length, made);
  });

  test("a refusal says why, and makes no account", async (t) => {
    const server = await host(t, { env: { THINWIRE_INVITE_CODE: "friend" } });
    const signUp = (name, fields) => logIn(server, "sign-up", name, { invite: "friend", ...fields });
    await signUp("ann");
    const refusals = [
      [() => signUp("bob", { invite: "foe" }), 403, /invite code is wrong/],
      [() => signUp("bob", { invite: "" }), 403, /invite code is wrong/],
      [() => signUp("bob", { password: "x" }), 400, /password must have/],
      [() => signUp("ann", { password: "another" }), 409, /name is taken/],
      [() => signUp("b".repeat(33)), 400, /1 to 32/],
      [() => logIn(server, "guest", "[SYSTEM]"), 400, /kept for the server/],
      [() => logIn(server, "account", "ann", { password: "another" }), 401, /name or password is wrong/],
      [() => logIn(server, "account", "bob"), 401, /name or password is wrong/],
      [() => logIn(server, "nonsense", "bob"), 400, /form is not/],
      [() => logIn(server, "guest", "bob", {}, { origin: "https://other.example" }), 403, /other sites/],
    ];
    for (const [attempt, status, cause] of refusals) {
      const answer = await attempt();
      assert.deepEqual([answer.status, cause.test(answer.text)], [status, true], String(attempt));
    }
  });

  test("guessing at a password or the invite code is slowed", async (t) => {
    const server = await host(t, { env: { THINWIRE_INVITE_CODE: "friend" } });
    const statuses = async (count, attempt) =>
      new Set((await Promise.all(Array.from({ length: count }, attempt))).map(({ status }) => status));
    assert.deepEqual(await statuses(8, () => logIn(server, "account", "ann")), new Set([401, 429]));
    assert.deepEqual(await statuses(150, () => logIn(server, "sign-up", "ann")), new Set([403, 429]));
  });

  test("privileges come from the operator, and never with a name", async (t) => {
    const server = await host(t, { args: [...OPEN.args, "--privileged", "Streamer"] });
    const logins = [await logIn(server, "guest", "Streamer"), await logIn(server, "sign-up", "Streamer")];
    for (const { e, token } of logins) {
      assert.deepEqual(
        [e, (await (await enter(server, token)).create()).name],
        [undefined, "Streamer's room"],
      );
    }
    assert.notEqual(jwt.decode(logins[0].token).sub, jwt.decode(logins[1].token).sub);
    await user(server, ["set", "Streamer", "--privileged"]);
    const { e, token } = await logIn(server, "account", "Streamer");
    assert.deepEqual([e, (await (await enter(server, token)).create()).name], ["2", "Room"]);
  });

  for (const [most, e] of [
    ["44", undefined],
    ["45", "2"],
  ]) {
    test(`with --noita-max-players ${most} the app is ${e ? "" : "not "}told to offer 45 seats`, async (t) => {
      const server = await host(t, { args: ["--noita-max-players", most] });
      const login = await logIn(server, "guest", "ann");
      assert.deepEqual(
        [login.e, (await (await enter(server, login.token)).create()).name],
        [e, "ann's room"],
      );
    });
  }

  const endings = {
    "a new password": [401, (server) => user(server, ["passwd", "ann"], "another")],
    "a removal": [401, (server) => user(server, ["remove", "ann"])],
    "a new account with the name": [
      401,
      (server) => user(server, ["remove", "ann"]).then(() => user(server, ["add", "ann"])),
    ],
    "a ban": [403, (server, id) => act(server, "ban", { user: id })],
  };
  for (const [what, [status, end]] of Object.entries(endings)) {
    test(`${what} ends an account's tokens`, async (t) => {
      const server = await host(t, OPEN);
      const login = await logIn(server, "sign-up", "ann");
      assert.equal((await refresh(server, login.refresh)).status, 200);
      await end(server, jwt.decode(login.token).sub);
      assert.equal((await refresh(server, login.refresh)).status, status);
      await assert.rejects(enter(server, login.token), new RegExp(status));
    });
  }

  for (const path of ["/v2/lobby", ""]) {
    test(`the routes follow API_PATH=${path || "/"}`, async (t) => {
      const server = await host(t, { env: { API_PATH: path || "/" } });
      assert.equal((await submit(server, `${path}/auth/login`, { action: "guest" })).status, 303);
      assert.equal((await request(server, `${path}/auth/refresh`, { method: "POST" })).status, 401);
      assert.equal((await request(server, `${path}/ready`)).status, 200);
      assert.equal((await request(server, "/api/auth/login")).status, 404);
    });
  }
});
