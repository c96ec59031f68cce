// A server with our own playsets, a few users and an instance of each playset.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { folder, run, serve, until } from "../support/server.js";
import { PLAYSETS_FILE } from "./client.js";

const INSTANCES = {
  ledger: { playsetName: "ledger", state: { frames: 0, digest: 0, present: 0, notes: [] } },
  hooks: { playsetName: "hooks", state: "digest=0" },
  still: { playsetName: "still", state: { ships: {}, shots: [] } },
  faulty: { playsetName: "faulty", state: {} },
};

/** A password as the original server saves it. */
export const saved = (password) => `pepper#${createHash("sha256").update(`pepper${password}`).digest("hex")}`;

/** Runs `thinwire import` on a state, or on a file's text. */
export function importState(state, data, ...flags) {
  const file = join(folder(), "serverstate.json");
  writeFileSync(file, typeof state === "string" ? state : JSON.stringify(state));
  return run(["import", "okayworld", file, "--data", data, ...flags]);
}

/** Serves a data folder. The result is the server, with the okayworld listener as its `url`. */
export async function serveOkayworld(t, data, args = []) {
  const flags = ["--okayworld-listen", "127.0.0.1:0", "--playsets", PLAYSETS_FILE, "--log-format", "json"];
  const server = await serve(t, { data, args: [...flags, ...args] });
  const line = await until(() => server.stderr.split("\n").find((text) => text.includes("for okayworld")));
  const url = `${server.ws.split(":")[0]}://${/127\.0\.0\.1:\d+/.exec(line)}`;
  const restart = (signal) => server.kill(signal).then(() => serveOkayworld(t, data, args));
  return Object.assign(server, { url, restart });
}

/** The users are `admin`, `p0`, `p1` and so on, all with the password "secret". */
export async function host(t, { players = 3, users = {}, instances = {}, config = {}, args } = {}) {
  const password = saved("secret");
  const numbered = Object.fromEntries(Array.from({ length: players }, (_, n) => [`p${n}`, { password }]));
  const state = {
    config,
    users: { admin: { password, admin: true }, ...numbered, ...users },
    instances: { ...INSTANCES, ...instances },
  };
  const data = join(folder(), "data");
  const { code, stderr } = await importState(state, data);
  assert.equal(code, 0, stderr);
  return serveOkayworld(t, data, args);
}
