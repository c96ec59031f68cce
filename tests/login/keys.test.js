// Fetching an outside issuer's keys: caching, rotation, outages and limits.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { folder, serve, until } from "../support/server.js";
import { hangUp, newKey, secretKey, sign, startIssuer } from "./issuer.js";
import { comeBack, dropOut, logIn, why } from "./visit.js";

const KEY = newKey();
const UNKNOWN = "login: the token's key is not one of the issuer's";
const UNAVAILABLE = "restart: the token's key is unknown, and the issuer cannot be asked for it just now";

/** A server that has fetched its issuer's keys. */
async function start(t, keys = [KEY]) {
  const issuer = await startIssuer(t, keys);
  const server = await serve(t, { args: issuer.flags });
  await until(() => server.stderr.includes("fetched the issuer's keys"));
  return { issuer, server };
}

async function outcome(t, server, key) {
  const answer = await logIn(t, server, { token: sign(key) });
  return answer.type === "accepted" ? "accepted" : why(answer);
}

function certificate() {
  const [key, file] = ["key.pem", "cert.pem"].map((name) => join(folder(), name));
  const request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=issuer";
  const extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
  execFileSync("openssl", [...`${request} ${extensions}`.split(" "), "-keyout", key, "-out", file], {
    stdio: "pipe",
  });
  return { file, tls: { key: readFileSync(key), cert: readFileSync(file) } };
}

describe("an issuer's keys", { concurrency: 2 }, () => {
  test("a new key works at once, and a withdrawn one still resumes a seat but logs nobody in", async (t) => {
    const { issuer, server } = await start(t);
    const { token, welcome } = await dropOut(t, server, { token: sign(KEY) });
    assert.equal(issuer.fetches, 1);

    const next = newKey("RS256");
    issuer.keys = [next];
    const crowd = await Promise.all(Array.from({ length: 10 }, () => outcome(t, server, next)));
    assert.deepEqual([new Set(crowd), issuer.fetches], [new Set(["accepted"]), 2]);
    assert.equal(await outcome(t, server, KEY), UNKNOWN);
    assert.equal((await comeBack(t, server, token, welcome)).type, "welcome");
  });

  test("made-up key ids cause few fetches", async (t) => {
    const started = Date.now();
    const { issuer, server } = await start(t);
    for (let count = 0; count < 30; count++)
      assert.ok([UNKNOWN, UNAVAILABLE].includes(await outcome(t, server, newKey())));
    assert.ok(issuer.fetches <= 4 + (Date.now() - started) / 10_000, `${issuer.fetches} fetches`);
    assert.equal(await outcome(t, server, KEY), "accepted");
  });

  test("a server that restarts while its issuer is down resumes seats, and logs users in once it is back", async (t) => {
    const { issuer, server: before } = await start(t);
    const { token, welcome } = await dropOut(t, before, { token: sign(KEY) });
    issuer.fault = hangUp;
    const server = await before.restart();
    await until(() => server.stderr.includes("cannot fetch the issuer's keys"));
    assert.equal(await outcome(t, server, KEY), UNAVAILABLE);
    assert.equal((await comeBack(t, server, token, welcome)).type, "welcome");
    assert.equal((await logIn(t, server, { guest: "" })).type, "accepted");
    issuer.fault = undefined;
    assert.equal(await outcome(t, server, KEY), "accepted");
  });

  const FAULTS = {
    "answers 503": [(_, response) => response.writeHead(503).end('{"keys":[]}'), /503/],
    redirects: [(_, response) => response.writeHead(302, { location: "/elsewhere" }).end(), /302/],
    "sends a page": [(_, response) => response.end("<html>"), /not a JSON Web Key Set/],
    "sends too much": [
      (_, response) => response.end(`{"keys":[]}${" ".repeat(256 << 10)}`),
      /over 262144 bytes/,
    ],
    "never finishes": [(_, response) => response.write('{"keys":'), /no whole answer came in 5s/],
  };
  for (const [what, [fault, cause]] of Object.entries(FAULTS)) {
    test(`known keys go on working while the issuer ${what}`, async (t) => {
      const { issuer, server } = await start(t);
      issuer.fault = fault;
      const stranger = outcome(t, server, newKey());
      await until(() => issuer.fetches === 2);
      assert.equal(await outcome(t, server, KEY), "accepted");
      assert.equal(await stranger, UNAVAILABLE);
      assert.match(await until(() => /cannot fetch the issuer's keys.*\n/.exec(server.stderr)?.[0]), cause);
      assert.equal(await outcome(t, server, KEY), "accepted");
    });
  }

  test("keys of other types and uses are skipped, and a lone key needs no id", async (t) => {
    const secret = "a secret that is published by mistake";
    const shared = {
      ...secretKey(secret),
      jwk: { kty: "oct", kid: "shared", k: Buffer.from(secret).toString("base64url") },
    };
    const [encrypting, bare] = [
      newKey("ES256", { use: "enc" }),
      newKey("RS256", { kid: undefined, alg: undefined, use: undefined }),
    ];
    const offCurve = newKey("ES256", { x: "AQAB" });
    const { server } = await start(t, [
      { jwk: { kty: "future" } },
      { jwk: 7 },
      shared,
      encrypting,
      offCurve,
      bare,
      KEY,
    ]);
    for (const key of [KEY, bare]) assert.equal(await outcome(t, server, key), "accepted");
    for (const key of [shared, encrypting, offCurve]) assert.match(await outcome(t, server, key), /^login: /);
  });

  test("over https, the issuer's certificate must be trusted", async (t) => {
    const { file, tls } = certificate();
    const issuer = await startIssuer(t, [KEY], tls);
    const trusting = await serve(t, { args: issuer.flags, env: { SSL_CERT_FILE: file } });
    assert.equal(await outcome(t, trusting, KEY), "accepted");
    const wary = await serve(t, { args: issuer.flags, env: { SSL_CERT_FILE: certificate().file } });
    assert.equal(await outcome(t, wary, KEY), UNAVAILABLE);
    await until(() => /cannot fetch the issuer's keys.*certificate/.test(wary.stderr));
  });
});
