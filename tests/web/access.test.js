// Who may use the dashboard, its API and the metrics.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import jwt from "jsonwebtoken";
import { sign } from "../noita/app.js";
import { run } from "../support/server.js";
import { PASSWORD, TOKEN, act, basic, bearer, host, list, logIn, request, submit, user } from "./site.js";

const LISTS = [
  "rooms",
  "nodes",
  "history",
  "bans",
  "recordings",
  "recordings/any",
  "users?find=ann",
  "",
  "unknown",
  "drain",
];
const ACTIONS = ["kick", "ban", "unban", "close", "announce", "drain", "end-run", "rooms"];
const ROUTES = [
  ...["/admin", "/metrics", ...LISTS.map((name) => `/admin/api/${name}`)].map((path) => ["GET", path]),
  ...ACTIONS.map((name) => ["POST", `/admin/api/${name}`]),
];

const status = async (server, headers, path = "/admin/api/rooms") =>
  (await request(server, path, { headers })).status;

async function signIn(server, fields, headers) {
  const line = (await submit(server, "/admin", fields, headers)).headers.get("set-cookie");
  return { line, headers: { cookie: `other=caf\xe9; ${line?.split(";")[0]}` } };
}

describe("admin access", { concurrency: 2 }, () => {
  for (const env of [{}, { THINWIRE_ADMIN_TOKEN: "" }]) {
    test(`every route answers 401 without credentials, ${"THINWIRE_ADMIN_TOKEN" in env ? "with no" : "with a"} token set`, async (t) => {
      const server = await host(t, { env });
      for (const headers of [{}, bearer(""), bearer("wrong"), { cookie: "thinwire-admin=" }]) {
        for (const [method, path] of ROUTES) {
          const answer = await request(server, path, { method, headers });
          const seen = [answer.status, answer.headers.get("www-authenticate")];
          assert.deepEqual(seen, [401, "Bearer"], `${method} ${path}`);
        }
      }
      assert.equal(await status(server, {}, "/ready"), 200);
    });
  }

  test("the token and an admin account open everything, in each form", async (t) => {
    const server = await host(t);
    await user(server, ["add", "Zoë", "--admin"], "pass: word");
    const account = { action: "account", name: "Zoë", password: "pass: word" };
    const ways = [
      bearer(TOKEN),
      basic("Zoë", "pass: word"),
      bearer((await logIn(server, "account", "Zoë", account)).token),
      (await signIn(server, account)).headers,
      (await signIn(server, { action: "token", token: TOKEN })).headers,
    ];
    for (const headers of ways) {
      for (const path of ["/admin", "/admin/api/rooms", "/metrics"]) {
        assert.equal(await status(server, headers, path), 200, path);
      }
    }
  });

  test("the scheme may be in any case, and a token or password need not be ASCII", async (t) => {
    const secret = `${TOKEN}-é✓`;
    const server = await host(t, { env: { THINWIRE_ADMIN_TOKEN: secret } });
    await user(server, ["add", "root", "--admin"], secret);
    // `fetch` sends each character of a header as one byte.
    const token = Buffer.from(secret).toString("latin1");
    const pair = Buffer.from(`root:${secret}`).toString("base64");
    for (const authorization of [`Bearer ${token}`, `bEARER  ${token}`, `Basic ${pair}`, `bASIC ${pair}`]) {
      assert.equal(await status(server, { authorization }), 200, authorization);
    }
    for (const authorization of [`Bearer${token}`, "Bearer \xff", "Basic \xff", "Basic", `Digest ${pair}`]) {
      assert.equal(await status(server, { authorization }), 401, authorization);
    }
  });

  test("nobody else is an admin, whatever their name or token", async (t) => {
    const server = await host(t, {
      args: ["--guests", "noita", "--accounts", "noita"],
      env: { JWT_SECRET: TOKEN },
    });
    await Promise.all([
      user(server, ["add", "root", "--admin"]),
      user(server, ["add", "ann", "--privileged"]),
    ]);
    const root = await logIn(server, "account", "root");
    const tokens = [
      root.refresh,
      (await logIn(server, "guest", "root")).token,
      sign("root", { id: jwt.decode(root.token).sub, secret: TOKEN }),
      (await run(["token", "admin token"], { env: { JWT_SECRET: TOKEN } })).stdout.trim(),
    ];
    for (const token of tokens) {
      assert.equal(await status(server, bearer(token)), 401);
      assert.equal(await status(server, { cookie: `thinwire-admin=${token}` }), 401);
    }
    assert.equal(await status(server, basic("root", "wrong")), 401);
    assert.equal(await status(server, basic("ann", PASSWORD)), 403);
    assert.equal((await signIn(server, { action: "account", name: "ann", password: PASSWORD })).line, null);
  });

  test("a session ends with the admin's flag, password or token, or with a ban", async (t) => {
    const server = await host(t);
    await user(server, ["add", "root", "--admin"]);
    const { headers } = await signIn(server, { action: "account", name: "root", password: PASSWORD });
    const root = { user: jwt.decode(headers.cookie.split("=").at(-1)).sub };
    assert.equal((await act(server, "ban", root, headers)).body.error, "you cannot ban yourself");
    const steps = [
      [() => user(server, ["set", "root", "--admin=false"]), 403],
      [() => user(server, ["set", "root", "--admin"]), 200],
      [() => act(server, "ban", root), 403],
      [() => act(server, "unban", root), 200],
      [() => user(server, ["passwd", "root"]), 401],
    ];
    for (const [step, expected] of steps) {
      await step();
      assert.equal(await status(server, headers), expected, String(step));
    }
    const byToken = await signIn(server, { action: "token", token: TOKEN });
    const changed = await host(t, { data: server.data, env: { THINWIRE_ADMIN_TOKEN: "another" } });
    assert.deepEqual(
      [await status(server, byToken.headers), await status(changed, byToken.headers)],
      [200, 401],
    );
  });

  test("the cookie is kept from scripts, other sites, other paths and plain HTTP", async (t) => {
    const server = await host(t, { args: ["--public-url", "https://play.example"] });
    const { line } = await signIn(
      server,
      { action: "token", token: TOKEN },
      { origin: "https://play.example" },
    );
    const [pair, ...attributes] = line.split("; ");
    assert.match(pair, /^thinwire-admin=[\w.-]+$/);
    assert.deepEqual(attributes.sort(), [
      "HttpOnly",
      "Max-Age=28800",
      "Path=/admin",
      "SameSite=Strict",
      "Secure",
    ]);
    assert.ok(!line.includes(TOKEN));
  });

  test("requests from other sites are refused, credentials or not", async (t) => {
    const server = await host(t);
    const foreign = [
      { origin: "https://other.example" },
      { origin: "null" },
      { origin: `http://127.0.0.1:${server.port + 1}` },
      { "sec-fetch-site": "cross-site" },
      { "sec-fetch-site": "same-site" },
    ];
    for (const from of foreign) {
      assert.equal((await act(server, "ban", { user: "1" }, { ...bearer(TOKEN), ...from })).status, 403);
      assert.equal((await signIn(server, { action: "token", token: TOKEN }, from)).line, null);
    }
    assert.deepEqual(await list(server, "bans"), []);
    assert.equal(
      (await act(server, "ban", { user: "1" }, { ...bearer(TOKEN), origin: server.url })).status,
      204,
    );
  });

  test("guessing at the token is slowed, and using it is not", async (t) => {
    const server = await host(t);
    const statuses = async (token) =>
      new Set(await Promise.all(Array.from({ length: 150 }, () => status(server, bearer(token)))));
    assert.deepEqual(await statuses(TOKEN), new Set([200]));
    assert.deepEqual(await statuses("wrong"), new Set([401, 429]));
  });

  test("pages cannot be framed, cached or made to run inline scripts", async (t) => {
    const server = await host(t);
    for (const path of ["/admin", "/api/auth/login", "/api/stats/a/b/html"]) {
      const { headers } = await request(server, path);
      assert.match(headers.get("content-security-policy"), /script-src 'self';.*frame-ancestors 'none'/);
      assert.equal(headers.get("x-content-type-options"), "nosniff");
      assert.equal(headers.get("cache-control"), "no-store");
    }
  });
});
