// What the data folder keeps: the generated secret, and run statistics.

import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import jwt from "jsonwebtoken";
import { App, SECRET, endRun, lobby, run as startRun } from "../noita/app.js";
import { folder, run, serve } from "../support/server.js";

const token = async (args, env) => (await run(["token", ...args], { env })).stdout.trim();

describe("thinwire token", { concurrency: true }, () => {
  test("prints what the app reads, signed with the configured secret", async () => {
    const claims = async (name) => jwt.verify(await token([name], { JWT_SECRET: SECRET }), SECRET);
    const [zoe, again, other] = await Promise.all(["Zoë", "Zoë", "Ann"].map(claims));
    assert.match(zoe.sub, /^[1-9]\d*$/);
    assert.deepEqual([zoe.preferred_username, zoe.provider, zoe.exp - zoe.iat], ["Zoë", "local", 28800]);
    assert.deepEqual([again.sub === zoe.sub, other.sub === zoe.sub], [true, false]);
  });

  test("shares the generated secret with its data folder's server, across a restart", async (t) => {
    const data = join(folder(), "data");
    const early = await token(["Ann", "--data", data]);
    const first = await serve(t, { data, args: ["--privileged", "Ann"] });
    const late = await token(["Bob", "--data", data]);
    const server = await first.restart();
    assert.equal((await (await App.connect(server, "", { token: early })).create()).name, "Room");
    assert.equal((await (await App.connect(server, "", { token: late })).create()).name, "Bob's room");
    await assert.rejects(App.connect(server, "", { token: await token(["Ann"]) }), /401/);
  });

  test("refuses a name that nobody could read", async () => {
    for (const name of ["", " ", "a\nb", "x".repeat(300)]) {
      const { code, stdout, stderr } = await run(["token", name]);
      assert.deepEqual([code, stdout, /name/.test(stderr)], [1, "", true], stderr);
    }
  });
});

test("run statistics outlive a server that is killed as soon as it has told their link", async (t) => {
  const first = await lobby(t);
  const { ann, bob } = await startRun(first, ["ann", "bob"]);
  bob.send("cPlayerPickup", { orb: { id: 0 } });
  await ann.take("sPlayerPickup");
  const path = new URL(await endRun(ann)).pathname.replace(/\/html$/, "");
  const { url } = await first.restart("SIGKILL");
  const { name, rows } = await (await fetch(url + path)).json();
  assert.deepEqual([name, ...rows], ["ann's room", ["ann", 0, 0, 0, 0, 0], ["bob", 0, 0, 0, 0, 1]]);
});

test("after a command or a clean stop, a copy of thinwire.db alone is whole", async (t) => {
  const usersInCopyOf = async (data) => {
    const copy = folder();
    copyFileSync(join(data, "thinwire.db"), join(copy, "thinwire.db"));
    return (await run(["user", "list", "--data", copy])).stdout.match(/^\w+/gm);
  };
  const data = folder();
  const addUser = (name) => run(["user", "add", name, "--data", data], { input: "sesame\n" });
  await addUser("ann");
  assert.deepEqual(await usersInCopyOf(data), ["ann"]);
  const server = await serve(t, { data });
  await addUser("bob");
  await server.kill();
  assert.deepEqual(await usersInCopyOf(data), ["ann", "bob"]);
});
