// The default data folder depends on the working folder, so commands say which one they used.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { realpathSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BINARY, folder, run, serve } from "../support/server.js";
import { PASSWORD, basic, request } from "../web/site.js";

test("a command says that it has made a data folder, and later ones that they use it", async () => {
  const cwd = realpathSync(folder());
  const data = join(cwd, "thinwire-data");
  const said = async (...args) => (await run(args, { cwd, input: PASSWORD })).stderr;
  assert.ok((await said("user", "list")).includes(`${data} holds no Thinwire data`));
  assert.match((await run(["user", "add", "ann"], { cwd, input: "x" })).stderr, /a password must have/);
  assert.ok((await said("user", "add", "ann")).startsWith(`Made a new data folder, ${data}.`));
  for (const args of [
    ["user", "add", "bob"],
    ["user", "list"],
    ["token", "cat"],
    ["backup", "copy.db"],
  ]) {
    assert.equal(await said(...args), `Using the data folder ${data}\n`);
  }
});

test("the sign-in page's command makes an admin of this server, from any folder", async (t) => {
  const server = await serve(t, { cwd: folder(), data: "the server's data" });
  const [, command] = /<pre>thinwire (.*?)<\/pre>/.exec((await request(server, "/admin")).text);
  const options = { cwd: folder(), input: PASSWORD, stdio: "pipe" };
  execFileSync("sh", ["-c", `"$0" ${command.replace("NAME", "ann")}`, BINARY], options);
  assert.equal((await request(server, "/admin", { headers: basic("ann", PASSWORD) })).status, 200);
});

test("only a visitor on the server's machine sees a data folder that is in the operator's home", async (t) => {
  const home = realpathSync(folder());
  const data = join(home, "data");
  for (const [HOME, isShown] of [
    [home, false],
    [folder(), true],
  ]) {
    const server = await serve(t, { data, env: { HOME } });
    const page = async (headers) => (await request(server, "/admin", { headers })).text;
    assert.equal((await page({ "x-forwarded-for": "192.0.2.1" })).includes(data), isShown);
    await server.kill();
  }
  const server = await serve(t, { data, env: { HOME: home } });
  assert.ok((await request(server, "/admin")).text.includes(data));
});
