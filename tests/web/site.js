// A server as its operator and its visitors reach it over HTTP.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "../../sdk/thinwire.js";
import { folder, run, serve } from "../support/server.js";

export const TOKEN = "the-admin-token-of-the-tests";
export const PASSWORD = "correct horse";

/** As long as a name may be, and an element, an attribute and an entity if it is ever read as markup. */
export const markup = (mark) => `"><img src=x onerror=a()>&lt;${mark}`;

/** A rollback game that keeps the argument of every command. */
const LEDGER = `export default {
  maxPlayers: 16,
  input: { on: "flag" },
  commands: { note: { perFrame: 4 } },
  setup: () => ({ notes: [], motto: "fine", held: 0 }),
  step(state, { inputs, commands }) {
    for (const { argument } of commands) state.notes.push(argument);
    for (const { on } of Object.values(inputs)) if (on) state.held++;
  },
};`;

const ledger = join(folder(), "ledger");
mkdirSync(ledger);
writeFileSync(join(ledger, "game.js"), LEDGER);

/** A server with the admin token and the game "ledger". Any `wrapper` is a command that runs it. */
export function host(t, { args = [], env, wrapper = [], ...options } = {}) {
  const [program, ...before] = wrapper;
  return serve(t, {
    ...options,
    program,
    args: [...before, "--games", ledger, ...args],
    env: { THINWIRE_ADMIN_TOKEN: TOKEN, ...env },
  });
}

/** `{status, headers, text, body}`, where `body` is the text as JSON if it is that. */
export async function request(server, path, options) {
  const response = await fetch(server.url + path, { redirect: "manual", ...options });
  const [{ status, headers }, text] = [response, await response.text()];
  const isJson = headers.get("content-type") === "application/json";
  return { status, headers, text, body: isJson ? JSON.parse(text) : undefined };
}

export const bearer = (token) => ({ authorization: `Bearer ${token}` });
export const basic = (name, password) => ({
  authorization: `Basic ${Buffer.from(`${name}:${password}`).toString("base64")}`,
});

export const submit = (server, path, fields, headers) =>
  request(server, path, { method: "POST", body: new URLSearchParams(fields), headers });

/** Submits the login page. The result also has the parameters of a redirect, such as `token` and `refresh`. */
export async function logIn(server, action, name, fields, headers) {
  const answer = await submit(
    server,
    "/api/auth/login",
    { action, name, password: PASSWORD, ...fields },
    headers,
  );
  const location = answer.headers.get("location");
  return { ...answer, ...(location && Object.fromEntries(new URL(location).searchParams)) };
}

export const refresh = (server, token) =>
  request(server, "/api/auth/refresh", { method: "POST", headers: bearer(token) });

export const act = (server, action, body, headers = bearer(TOKEN)) =>
  request(server, `/admin/api/${action}`, { method: "POST", body: JSON.stringify(body), headers });

export async function list(server, what) {
  const { status, text, body } = await request(server, `/admin/api/${what}`, { headers: bearer(TOKEN) });
  assert.equal(status, 200, text);
  return body;
}

export const figures = async (server) => (await list(server, "nodes"))[0];

/** Runs `thinwire user` on the server's data. */
export async function user(server, args, password = PASSWORD) {
  const { code, stderr } = await run(["user", ...args, "--data", server.data], { input: `${password}\n` });
  assert.equal(code, 0, stderr);
}

/** A native client that leaves after the test. */
export async function player(t, server, name, options) {
  const client = await connect({ url: server.url, name, ...options });
  t.after(() => void client.close());
  return client;
}

/** The arguments of each such event from now on. */
export function collect(room, event) {
  const seen = [];
  room.on(event, (first) => seen.push(first));
  return seen;
}
