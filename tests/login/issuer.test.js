// Which of an outside issuer's tokens are accepted, and as whom.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, test } from "node:test";
import jwt from "jsonwebtoken";
import { node, nats, skip } from "../cluster/cluster.js";
import { App, SECRET as SITE_SECRET } from "../noita/app.js";
import { guest } from "../sdk/harness.js";
import { badLink } from "../support/bad-link.js";
import { run, serve, until } from "../support/server.js";
import { AUDIENCE, ISSUER, newKey, secretKey, sha256, sign, startIssuer } from "./issuer.js";
import { ADMIN_TOKEN, ban, comeBack, dropOut, logIn, now, why } from "./visit.js";

const PREFIX = sha256(ISSUER).slice(0, 8);
const SECRET = "a secret of thirty-two bytes, or more";
const KEY = newKey();

async function start(t, { keys = [KEY], args = [], env } = {}) {
  const issuer = await startIssuer(t, keys);
  return { issuer, server: await serve(t, { args: [...issuer.flags, ...args], env }) };
}

const userOf = async (t, server, claims, name) =>
  (await logIn(t, server, { token: sign(KEY, claims), name })).user;

const SUPABASE = {
  iss: "https://project.supabase.co/auth/v1",
  aud: "authenticated",
  sub: randomUUID(),
  name: undefined,
  email: "ann@example.com",
  app_metadata: { provider: "google" },
  user_metadata: { full_name: "Ann" },
};

/** Tokens and keys in the forms that these services publish. */
const SERVICES = {
  "Auth0's ID token": {
    key: newKey("RS256", { x5t: "bm90IHJlYWQ", x5c: ["bm90IHJlYWQ="] }),
    claims: {
      iss: "https://tenant.auth0.com/",
      aud: "client-id",
      sub: "google-oauth2|103547991597142817347",
    },
  },
  "Auth0's access token": {
    key: newKey("RS256"),
    header: { typ: "at+jwt" },
    claims: {
      iss: "https://tenant.auth0.com/",
      aud: ["https://api.example.com", "https://tenant.auth0.com/userinfo"],
      name: undefined,
      "https://example.com/name": "Ann",
      sub: "auth0|6553da60a54af58e29493993",
    },
    flags: ["--name-claim", "https://example.com/name"],
  },
  "Firebase's ID token": {
    key: newKey("RS256"),
    claims: {
      iss: "https://securetoken.google.com/project",
      aud: "project",
      sub: "kX3vQ9mZp2TbL7cWn4RyHd8sJf61",
      firebase: { sign_in_provider: "password" },
    },
  },
  "Supabase's token": {
    key: newKey("ES256", { ext: true, key_ops: ["verify"] }),
    claims: SUPABASE,
    flags: ["--name-claim", "user_metadata.full_name"],
  },
  "Supabase's legacy token": {
    key: secretKey(SECRET),
    header: { kid: "legacy" },
    claims: SUPABASE,
    flags: ["--name-claim", "user_metadata.full_name"],
  },
  "Clerk's session token": {
    key: newKey("RS256"),
    header: { cat: "cl_B7d4PD111AAA" },
    claims: {
      iss: "https://clerk.example.com",
      aud: undefined,
      azp: "https://example.com",
      name: undefined,
      sub: "user_2NNEqL2nrIRdJ194ndJqAHwEfxC",
      nbf: now() - 10,
      fva: [7, -1],
    },
  },
};

describe("an outside issuer", { concurrency: 2 }, () => {
  for (const [form, { key, header, claims, flags = [] }] of Object.entries(SERVICES)) {
    test(`a token like ${form} plays, and comes back as it came`, async (t) => {
      const isShared = key.algorithm === "HS256";
      const keys = isShared ? [] : ["--jwks-url", (await startIssuer(t, [newKey(), key])).url];
      const audience = claims.aud ? ["--audience", [claims.aud].flat()[0]] : [];
      const args = ["--issuer", claims.iss, ...audience, ...keys, ...flags];
      const server = await serve(t, { args, env: isShared ? { THINWIRE_ISSUER_SECRET: SECRET } : {} });
      const token = sign(key, claims, header);
      const client = await guest(t, server, { token });
      assert.equal(client.token, token);
      assert.equal(client.user.id, `${sha256(claims.iss).slice(0, 8)}:${claims.sub}`);
      assert.match(client.user.name, claims.aud ? /^Ann$/ : /^Player \d{4}$/);
      assert.ok((await client.join("arena")).code);
    });
  }

  test("a refusal names its cause to the client and in the log, which never has the token", async (t) => {
    const rsa = newKey("RS256");
    const { server } = await start(t, { keys: [KEY, rsa], args: ["--log-level", "debug"] });
    const publicAsSecret = {
      ...secretKey(rsa.publicKey.export({ type: "spki", format: "der" }).toString("base64")),
      jwk: rsa.jwk,
    };
    const refused = [
      [sign(KEY, { iss: ISSUER.slice(0, -1) }), `issuer (\`iss\`) is not ${ISSUER}`],
      [sign(KEY, { iss: undefined }), "issuer (`iss`) is not"],
      [sign(KEY, { aud: "another-project" }), `audience (\`aud\`) is not ${AUDIENCE}`],
      [sign(KEY, { aud: undefined }), "audience (`aud`) is not"],
      [sign(KEY, { aud: 7 }), "`aud` claim"],
      [sign(KEY, { exp: now() - 60 }), "has expired"],
      [sign(KEY, { exp: undefined }), "`exp` claim"],
      [sign(KEY, { nbf: now() + 3000 }), "not valid yet"],
      [sign(KEY, { sub: undefined }), "`sub` claim"],
      [sign(KEY, { sub: "x".repeat(256) }), "`sub` claim"],
      [sign({ ...newKey(), jwk: KEY.jwk }), "signature is wrong"],
      [sign(newKey()), "key is not one of the issuer's"],
      [sign(publicAsSecret), "algorithm for which the server has no key"],
      [sign({ ...rsa, algorithm: "PS256" }), "algorithm for which the server has no key"],
      [sign({ ...KEY, algorithm: "none", privateKey: null }), "the token is not valid"],
      ["an opaque access token", "the token is not valid"],
    ];
    const logged = () => server.stderr.split("\n").filter((line) => line.includes("refused a token"));
    for (const [index, [token, cause]] of refused.entries()) {
      const { code, message } = await logIn(t, server, { token });
      assert.ok(code === "login" && message.includes(cause), `${cause}: got ${code}: ${message}`);
      assert.ok((await until(() => logged()[index])).includes(cause), cause);
      for (const part of token.split(".").filter(Boolean)) assert.ok(!server.stderr.includes(part));
    }
  });

  test("a flood of one refusal is not all logged, and hides no other", async (t) => {
    const started = Date.now();
    const { server } = await start(t);
    for (let count = 0; count < 40; count++) await logIn(t, server, { token: "noise" });
    await logIn(t, server, { token: sign(KEY, { aud: "other" }) });
    await until(() => /refused a token.*audience/.test(server.stderr));
    const lines = server.stderr.match(/refused a token.*not valid/g).length;
    assert.ok(lines >= 10 && lines <= 10 + (Date.now() - started) / 6000, `${lines} lines`);
  });

  test("without --audience, a token that is meant for some service is refused", async (t) => {
    const server = await serve(t, { args: ["--issuer", ISSUER], env: { THINWIRE_ISSUER_SECRET: SECRET } });
    assert.match(why(await logIn(t, server, { token: sign(secretKey(SECRET)) })), /^login: .*no --audience/);
  });

  test("ids are no other user's, and hide a subject that may be an email address", async (t) => {
    const { server } = await start(t, { args: ["--guests", "native"], env: { JWT_SECRET: SITE_SECRET } });
    const { id } = (await logIn(t, server, { guest: "" })).user;
    for (const sub of [id, "x".repeat(55)])
      assert.equal((await userOf(t, server, { sub })).id, `${PREFIX}:${sub}`);
    for (const sub of ["x".repeat(56), "x".repeat(255), "samlp|corp|ann@example.com", "<b>\n"])
      assert.equal((await userOf(t, server, { sub })).id, `${PREFIX}~${sha256(sub).slice(0, 32)}`);

    const ownForm = {
      preferred_username: "root",
      provider: "local",
      thinwire: { kind: "access", role: "operator" },
    };
    assert.deepEqual(await userOf(t, server, { ...ownForm, sub: "77" }), { id: `${PREFIX}:77`, name: "Ann" });
    const ofSite = (sub) =>
      jwt.sign({ sub, preferred_username: "bob", provider: "twitch" }, SITE_SECRET, { expiresIn: 600 });
    assert.equal((await logIn(t, server, { token: ofSite("77") })).user.id, "77");
    assert.match(why(await logIn(t, server, { token: ofSite(`${PREFIX}:77`) })), /^login: .*`sub`/);
  });

  test("a name is the token's, else the client's, else made up, and never an email address unasked", async (t) => {
    const { server } = await start(t);
    const nameOf = async (name, asked) =>
      (await userOf(t, server, { name, email: "ann@example.com" }, asked)).name;
    assert.equal(await nameOf("Ann", "Eve"), "Ann");
    assert.equal(await nameOf(` ${"é".repeat(31)} and more`), "é".repeat(31));
    const madeUp = await nameOf(undefined);
    assert.match(madeUp, /^Player \d{4}$/);
    for (const unusable of [
      undefined,
      "",
      7,
      "ann@example.com",
      `${"a".repeat(40)}@example.com`,
      "[SYSTEM]",
      "a\u202eb",
    ])
      assert.deepEqual([await nameOf(unusable), await nameOf(unusable, "Zoë")], [madeUp, "Zoë"]);
    const token = sign(KEY, { name: undefined });
    assert.match(why(await logIn(t, server, { token, name: "[SYSTEM]" })), /^login: .*square brackets/);

    const asking = await start(t, { args: ["--name-claim", "email"] });
    assert.equal((await userOf(t, asking.server, { email: "ann@example.com" })).name, "ann@example.com");
  });

  test("it changes no other default, and its tokens open neither Noita nor the dashboard", async (t) => {
    const env = { THINWIRE_ISSUER_SECRET: SECRET };
    const issuer = await startIssuer(t, [KEY]);
    const args = [...issuer.flags, "--listen-port", "0", "--privileged", "Ann"];
    const server = await serve(t, { listen: null, args, env });
    assert.match(await until(() => /on=\S+/.exec(server.stderr)?.[0]), /127\.0\.0\.1/);
    assert.equal((await logIn(t, server, { guest: "Bob" })).type, "accepted");
    assert.match(await (await fetch(`${server.url}/api/auth/login`)).text(), /Play as a guest/);

    for (const key of [KEY, secretKey(SECRET)]) {
      const token = sign(key, { preferred_username: "Ann", provider: "twitch" });
      assert.equal((await logIn(t, server, { token })).type, "accepted");
      await assert.rejects(App.connect(server, "Ann", { token }), /401/);
      const bans = await fetch(`${server.url}/admin/api/bans`, {
        headers: { authorization: `Bearer ${token}` },
      });
      assert.equal(bans.status, 401);
    }
  });

  test("its users get in where guests do not, resume with an expired token, and can be banned", async (t) => {
    const args = ["--guests", "none", "--accounts", "none"];
    const { server } = await start(t, { args, env: { THINWIRE_ADMIN_TOKEN: ADMIN_TOKEN } });
    const { token, user, welcome } = await dropOut(t, server, { token: sign(KEY) });
    const expired = sign(KEY, { exp: now() - 60 });
    assert.equal((await comeBack(t, server, expired, welcome)).player, welcome.player);
    assert.equal((await comeBack(t, server, sign(KEY, { exp: 1, sub: "auth0|43" }), welcome)).code, "noSeat");
    assert.match(why(await comeBack(t, server, sign(KEY, { aud: "other" }), welcome)), /^login: .*audience/);
    await ban(server, user.id);
    assert.equal((await logIn(t, server, { token })).code, "banned");
    assert.equal(why(await comeBack(t, server, expired, welcome)), "login: the token has expired");
  });

  test("a client keeps the name that it gave beside its token when it resumes", async (t) => {
    const link = await badLink(t, (await start(t)).server);
    const client = await guest(t, link, { token: sign(KEY, { name: undefined }), name: "Zoë" });
    const room = await client.join("caves");
    link.down();
    await until(() => room.status === "reconnecting");
    link.up();
    await until(() => room.status === "connected");
    assert.deepEqual([client.user.name, room.members.get(room.me).name], ["Zoë", "Zoë"]);
  });

  test("a user is the same on every node of a cluster", { skip }, async (t) => {
    const [issuer, bus] = [await startIssuer(t, [KEY]), await nats(t)];
    const [first, second] = [await node(t, bus, issuer.flags), await node(t, bus, issuer.flags)];
    const { token, user, welcome } = await dropOut(t, first, { token: sign(KEY) });
    assert.equal((await comeBack(t, second, sign(KEY, { exp: 1 }), welcome)).player, welcome.player);
    await ban(first, user.id);
    assert.equal((await logIn(t, second, { token })).code, "banned");
  });

  test("settings that are incomplete or unsafe stop the start, and no secret is shown", async () => {
    const url = "http://127.0.0.1:1/jwks.json";
    for (const [args, env, cause] of [
      [["--jwks-url", url], {}, /--jwks-url.* needs .*--issuer/],
      [["--audience", AUDIENCE], {}, /--audience.* needs .*--issuer/],
      [[], { THINWIRE_ISSUER_SECRET: `sesame ${SECRET}` }, /needs .*--issuer/],
      [["--issuer", ISSUER], {}, /needs .*--jwks-url.*THINWIRE_ISSUER_SECRET/],
      [["--issuer", ISSUER], { THINWIRE_ISSUER_SECRET: "sesame" }, /at least 32 bytes/],
      [["--issuer", "thinwire", "--jwks-url", url], {}, /own tokens/],
      [["--issuer", ISSUER, "--jwks-url", url.replace("http", "ftp")], {}, /expected an https URL/],
      [["--issuer", ISSUER, "--jwks-url", url.replace("//", "//ann:sesame@")], {}, /no user or password/],
    ]) {
      const { code, stderr } = await run([...args, "--listen", "127.0.0.1:0"], { env });
      assert.notEqual(code, 0);
      assert.match(stderr, cause);
      assert.doesNotMatch(stderr, /sesame/);
    }
  });
});
