// What the log holds, and what it never does.

import assert from "node:assert/strict";
import { test } from "node:test";
import { App, logged } from "../noita/app.js";
import {
  PASSWORD,
  TOKEN,
  act,
  basic,
  bearer,
  host,
  logIn,
  player,
  refresh,
  request,
  submit,
  user,
} from "../web/site.js";

const SECRETS = {
  JWT_SECRET: "access-signing-secret",
  JWT_REFRESH: "refresh-signing-secret",
  THINWIRE_INVITE_CODE: "the-invite-code",
};
const [WRONG, ROOM_PASSWORD, ADDRESS] = ["a-mistyped-secret", "the-room-password", "203.0.113.77"];

for (const format of ["text", "json"]) {
  test(`a ${format} log at its fullest has no secret, address or forged line`, async (t) => {
    const args = ["--log-level=debug", `--log-format=${format}`, "--trusted-proxy=127.0.0.1"];
    const server = await host(t, { args: [...args, "--accounts=noita", "--accounts=native"], env: SECRETS });
    const headers = { "x-forwarded-for": ADDRESS };
    await logIn(server, "sign-up", "ann", { invite: WRONG }, headers);
    const login = await logIn(server, "sign-up", "ann", { invite: SECRETS.THINWIRE_INVITE_CODE }, headers);
    await logIn(server, "account", "ann", { password: WRONG }, headers);
    const { body } = await refresh(server, login.refresh);
    const app = await App.connect(server, "", { token: body.token, socket: { headers } });
    await app.create({ password: ROOM_PASSWORD });
    await assert.rejects(App.connect(server, "", { token: login.refresh }));
    await App.connect(server, "eve\nFORGED \x1b[31m", { secret: SECRETS.JWT_SECRET });
    const client = await player(t, server, "ann", { password: PASSWORD });
    await client.create("ledger", { password: ROOM_PASSWORD });
    await assert.rejects(player(t, server, "ann", { password: WRONG }));
    for (const given of [bearer(WRONG), basic("ann", PASSWORD)])
      await request(server, "/metrics", { headers: given });
    await submit(server, "/admin", { action: "token", token: TOKEN }, headers);
    await act(server, "announce", { text: "good night" });
    await logged(server, /announced.*good night/);
    await client.close();
    await server.kill();

    const log = server.stdout + server.stderr;
    for (const secret of [
      ...Object.values(SECRETS),
      TOKEN,
      PASSWORD,
      WRONG,
      ROOM_PASSWORD,
      ADDRESS,
      "eyJ",
      "\x1b",
    ]) {
      assert.ok(!log.includes(secret), `${secret} is in:\n${log}`);
    }
    assert.match(log, /eve\\+nFORGED/);
    for (const line of server.stderr.trimEnd().split("\n")) {
      assert.match(format === "json" ? JSON.parse(line).timestamp : line, /^\d{4}-\d\d-\d\dT/);
    }
  });
}

test("at info, the log has one line for each step of a Noita login", async (t) => {
  const server = await host(t, { args: ["--log-format=json"] });
  await logIn(server, "account", "a password in the wrong field");
  const login = await logIn(server, "guest", "ann");
  await refresh(server, login.refresh);
  const app = await App.connect(server, "", login);
  await app.rooms();
  app.socket.close(1000);
  await logged(server, /disconnected/);
  await act(server, "ban", { user: app.id });
  await assert.rejects(App.connect(server, "", login), /403/);
  await server.kill();

  const lines = server.stderr.trimEnd().split("\n").map(JSON.parse);
  const steps = lines.filter(({ message }) => /log(ged )?in|connected/.test(message));
  const told = steps.map(({ span, ...line }) => [line.message, line.id ?? span?.id, line.way ?? line.cause]);
  assert.deepEqual(told, [
    ["refused a login", undefined, "the user name or password is wrong"],
    ["logged in to Noita", app.id, "guest"],
    ["logged in to Noita", app.id, "refresh"],
    ["connected", app.id, undefined],
    ["disconnected", app.id, "closed by the client (1000)"],
    ["refused a login", app.id, "the user is banned"],
  ]);
  assert.equal(steps[1].address, steps[3].span.address);
  assert.doesNotMatch(JSON.stringify(steps), /127\.0\.0\.1|wrong field|eyJ/);
});

test("a wrong password or token for the dashboard is logged", async (t) => {
  const server = await host(t);
  await act(server, "drain", {}, basic("ann", "a guess"));
  await logged(server, /refused a login.*password is wrong/);
  await act(server, "drain", {}, bearer("a guess"));
  await logged(server, /refused a token/);
  await user(server, ["add", "bob"]);
  await act(server, "drain", {}, basic("bob", PASSWORD));
  await logged(server, /refused a login.*not an admin/);
  assert.doesNotMatch(server.stderr, /guess/);
});

test("refused logins cannot fill the log", async (t) => {
  const server = await host(t);
  for (let count = 0; count < 100; count++) await logIn(server, "guest", "[SYSTEM]");
  await server.kill();
  const lines = server.stderr.match(/refused a login/g).length;
  assert.ok(lines >= 10 && lines < 50, `${lines} lines`);
});

test("one address's refreshes and logins cannot fill the log, nor hide another's", async (t) => {
  const server = await host(t, { args: ["--trusted-proxy=127.0.0.1"] });
  const login = await logIn(server, "guest", "ann");
  const cookie = login.headers.get("set-cookie").split(";")[0];
  for (let count = 0; count < 200; count++) {
    assert.equal((await refresh(server, login.refresh)).status, 200);
    assert.equal((await logIn(server, "guest", "ann", {}, { cookie })).status, 303);
  }
  await logIn(server, "guest", "bob", {}, { "x-forwarded-for": ADDRESS });
  await server.kill();
  const lines = server.stderr.match(/logged in to Noita/g).length;
  assert.ok(lines >= 60 && lines < 200, `${lines} lines`);
  assert.match(server.stderr, /logged in to Noita.*bob/);
});
