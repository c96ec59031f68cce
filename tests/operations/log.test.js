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
