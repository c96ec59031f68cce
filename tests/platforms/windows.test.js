// What only the Windows build does. The console's events need the tools that `.ci/windows` builds.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, test } from "node:test";
import { newGame } from "../games/workshop.js";
import { host, joiner } from "../sdk/harness.js";
import { folder, run, serve } from "../support/server.js";
import { IS_WINDOWS, WINE_TOOLS } from "./target.js";

const EVENTS = { "Ctrl-C": 0, "Ctrl-Break": 1, "closing the console": 2, "a logoff": 5, "a shutdown": 6 };

if (WINE_TOOLS) {
  describe("under Wine", () => {
    for (const [name, event] of Object.entries(EVENTS)) {
      test(`${name} saves the rooms and stops in order`, async (t) => {
        const cwd = folder();
        const program = join(WINE_TOOLS, "thinwire-in-console");
        const server = await serve(t, { cwd, program, env: { CONSOLE_EVENT: String(event) } });
        const room = await host(t, server, "arena");
        writeFileSync(join(cwd, "send-event"), "");
        assert.equal((await server.exited).code, 0, server.stderr);
        assert.match(server.stderr, /stopped\n$/);
        assert.deepEqual(readdirSync(server.data).sort(), ["thinwire.db", "thinwire.lock"]);
        const restarted = await serve(t, { data: server.data });
        assert.equal((await joiner(t, restarted, room)).code, room.code);
      });
    }

    test("dev removes its data when the console closes", async (t) => {
      const { cwd } = await newGame();
      const program = join(WINE_TOOLS, "thinwire-in-console");
      // Unlike Node's listing, `find` does not follow the prefix's links to the home folder.
      const search = [join(WINE_TOOLS, "prefix/drive_c/users"), "-name", "thinwire.db"];
      const stores = () => execFileSync("find", search, { encoding: "utf8" }).split("\n").length;
      const before = stores();
      const server = await serve(t, {
        args: ["dev", "duel"],
        data: null,
        cwd,
        program,
        env: { CONSOLE_EVENT: "2" },
      });
      await host(t, server, "duel");
      assert.equal(stores(), before + 1);
      writeFileSync(join(cwd, "send-event"), "");
      assert.deepEqual([(await server.exited).code, stores()], [0, before]);
    });

    // Wine has no browser, so these are empty files, and the error tells which one was found.
    test("check --browser finds Chrome and Edge", async () => {
      const game = await newGame();
      const drive = join(WINE_TOOLS, "prefix/drive_c");
      for (const file of [
        "Program Files (x86)/Microsoft/Edge/Application/msedge.exe",
        "Program Files/Google/Chrome/Application/chrome.exe",
        "windows/chromium.exe",
      ]) {
        mkdirSync(dirname(join(drive, file)), { recursive: true });
        writeFileSync(join(drive, file), "");
        const { stderr } = await run(["check", game.path(), "--frames", "5", "--browser"]);
        rmSync(join(drive, file));
        assert.ok(stderr.includes(`C:\\${file.replaceAll("/", "\\")}`), stderr);
      }
    });
  });
}

if (IS_WINDOWS) {
  test("a unix socket is refused with the reason", async () => {
    const { code, stderr } = await run(["--unix-socket", "socket"]);
    assert.match(stderr, /not supported on Windows; use --listen/);
    assert.equal(code, 1);
  });
}
