import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, test } from "node:test";
import { GAMES, guest, host } from "../sdk/harness.js";
import { ROOT, launch, run, serve, until } from "../support/server.js";

function unread(args) {
  const started = launch(args);
  started.child.stdout.destroy();
  return started;
}

describe("commands", { concurrency: 2 }, () => {
  test("a failed check or load fails though nobody reads its output", async (t) => {
    const check = unread(["check", join(ROOT, "games/arena"), "--frames", "30", "--browser=/bin/false"]);
    assert.equal((await check.exited).code, 1);

    const server = await serve(t);
    const load = unread(["load", "relay", "--server", server.url, "--players", "2", "--seconds", "30"]);
    await until(() => load.stderr.includes("seated"));
    server.kill("SIGKILL");
    assert.equal((await load.exited).code, 1);
  });

  test("a server's flag before another command is refused", async () => {
    const { code, stderr } = await run(["--privileged", "ann", "user", "add", "ann"], { input: "sesame" });
    assert.equal(code, 1);
    assert.match(stderr, /--privileged is a server's flag/);
  });

  test("a second server on a data folder gets the first one's rooms only when that has stopped", async (t) => {
    const first = await serve(t, { args: GAMES });
    const { code } = await host(t, first, "tally");
    const client = await guest(t, await serve(t, { args: GAMES, data: first.data }));
    const refusal = () => client.join({ code }).then(assert.fail, (error) => error.code);
    await until(async () => (await refusal()) === "unavailable", "the room to be saved");
    await first.kill();
    await until(async () => (await client.list()).rooms.some((room) => room.code === code));
  });
});
