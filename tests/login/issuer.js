// An outside issuer on loopback: it publishes keys, signs tokens, and can be made to fail.

import { createHash, generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import jwt from "jsonwebtoken";
import { now } from "./visit.js";

export const ISSUER = "https://login.example.com/";
export const AUDIENCE = "my-game";

export const sha256 = (text) => createHash("sha256").update(text).digest("hex");

/** A signing key, whose `jwk` also has these `fields`. */
export function newKey(algorithm = "ES256", fields = {}) {
  const { publicKey, privateKey } =
    algorithm === "RS256"
      ? generateKeyPairSync("rsa", { modulusLength: 2048 })
      : generateKeyPairSync("ec", { namedCurve: "P-256" });
  const jwk = {
    ...publicKey.export({ format: "jwk" }),
    kid: randomUUID(),
    alg: algorithm,
    use: "sig",
    ...fields,
  };
  return { algorithm, publicKey, privateKey, jwk };
}

export const secretKey = (secret) => ({ algorithm: "HS256", privateKey: secret, jwk: {} });

/** A token that is good unless `claims` spoils it. A claim that is undefined is left out. */
export function sign({ algorithm, privateKey, jwk }, claims = {}, header = {}) {
  const payload = { iss: ISSUER, aud: AUDIENCE, sub: "auth0|42", name: "Ann", exp: now() + 3600, ...claims };
  return jwt.sign(JSON.stringify(payload), privateKey, { algorithm, header: { kid: jwk.kid, ...header } });
}

/** Publishes `keys`, unless `fault` is set to another request handler. `flags` make a server trust it. */
export async function startIssuer(t, keys, tls) {
  const issuer = { keys, fetches: 0, fault: undefined };
  const server = (tls ? https : http).createServer(tls ?? {}, (request, response) => {
    issuer.fetches++;
    if (issuer.fault) issuer.fault(request, response);
    else response.end(JSON.stringify({ keys: issuer.keys.map(({ jwk }) => jwk) }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const url = `${tls ? "https" : "http"}://127.0.0.1:${server.address().port}/.well-known/jwks.json`;
  return Object.assign(issuer, {
    url,
    flags: ["--issuer", ISSUER, "--audience", AUDIENCE, "--jwks-url", url],
  });
}

export const hangUp = (request) => request.socket.destroy();
