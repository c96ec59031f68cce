// A host and a friend get ready to play. tests/noita has the details of both commands.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { App } from "../noita/app.js";
import { addresses, install, snapshot } from "../noita/installed-app.js";
import { run, serve } from "../support/server.js";
import { logIn } from "../web/site.js";
import { IS_WINDOWS, WINE_TOOLS } from "./target.js";

async function connect(...args) {
  const { code, stdout, stderr } = await run(["noita", "connect", ...args]);
  assert.equal(code, 0, stderr);
  return stdout;
}

test("noita host offers its own program, and a guest makes a room", async (t) => {
  const server = await serve(t, { args: ["noita", "host"] });
  const page = await (await fetch(`${server.url}/noita`)).text();
  const path = /href="(\/noita\/.*?)"/.exec(page)[1];
  assert.equal(path.endsWith(".exe"), IS_WINDOWS, path);
  const program = Buffer.from(await (await fetch(server.url + path)).arrayBuffer());
  assert.equal(program.toString("latin1", 0, 2) === "MZ", IS_WINDOWS);
  const app = await App.connect(server, "", await logIn(server, "guest", "ann"));
  assert.equal((await app.create()).name, "ann's room");
});

test("noita connect points the app at one host and then another, and --undo restores it", async (t) => {
  const app = await install();
  const original = snapshot(app);
  for (let count = 0; count < 2; count++) {
    const server = await serve(t, { args: ["noita", "host"] });
    assert.doesNotMatch(await connect(server.url, "--app", app.program), /\\\\\?\\/);
    assert.equal(addresses(app).lobby, `${server.ws}/ws/`);
  }
  await connect("--undo", "--app", app.root);
  assert.deepEqual(snapshot(app), original);
});

// On a real system this would find the player's own app.
if (WINE_TOOLS) {
  test("noita connect finds the app in Program Files, and where the installer's registry key says", async (t) => {
    const server = await serve(t, { args: ["noita", "host"] });
    const drive = join(WINE_TOOLS, "prefix/drive_c");
    const usual = await install({ root: join(drive, "Program Files/Noita Together") });
    assert.ok((await connect(server.url)).includes("C:\\Program Files\\Noita Together\\resources\\app.asar"));
    assert.equal(addresses(usual).lobby, `${server.ws}/ws/`);

    const chosen = await install({ root: join(drive, "Spiele für mich") });
    const key = "HKLM\\Software\\60faefe5-e4c8-564a-b3f2-dcba6e12b7f1";
    execFileSync(join(WINE_TOOLS, "reg"), [
      "add",
      key,
      "/v",
      "InstallLocation",
      "/d",
      "C:\\Spiele für mich",
      "/f",
    ]);
    await connect(server.url);
    assert.equal(addresses(chosen).lobby, `${server.ws}/ws/`);
  });
}
