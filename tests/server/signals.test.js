// Stopping and draining.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { App, actions, endRun, lobby, logged, room, run } from "../noita/app.js";

const CLEAN = { code: 0, signal: null };
const isNotice = ({ userId, message }) => userId === "-1" && /stopping/.test(message);

describe("signals", { concurrency: true }, () => {
  for (const signal of ["SIGTERM", "SIGINT"]) {
    test(`${signal} ends the rooms, and closes every client with a reason`, async (t) => {
      const server = await lobby(t);
      const { bob } = await run(server, ["ann", "bob"]);
      assert.deepEqual(await server.kill(signal), CLEAN);
      assert.deepEqual(await bob.closed, { code: 1001, reason: "the server is shutting down" });
      assert.deepEqual(actions(bob.inbox), ["sRoomDeleted", "sJoinRoomFailed"]);
      assert.equal(bob.inbox.at(-1).body.reason, "The server is stopping.");
    });
  }

  test("a second signal forces the stop", async (t) => {
    const server = await lobby(t);
    // A client that does not answer the close keeps the server waiting.
    (await room(server, ["ann"])).ann.socket.pause();
    for (const signal of ["SIGSTOP", "SIGTERM", "SIGINT", "SIGCONT"]) server.kill(signal);
    assert.equal((await server.exited).code, 1);
    assert.match(server.stderr, /second signal/);
  });

  test("SIGHUP without TLS changes nothing", async (t) => {
    const server = await lobby(t);
    server.kill("SIGHUP");
    await logged(server, /no certificate/);
    assert.deepEqual(await (await App.connect(server, "ann")).rooms(), []);
  });

  test("SIGQUIT refuses new rooms and runs, closes idle rooms, and lets a run finish", async (t) => {
    const server = await lobby(t, { env: { DRAIN_GRACE_TIMEOUT_S: "3", DRAIN_NOTIFY_INTERVAL_S: "0.2" } });
    const [{ ann, bob }, { cat }] = [await run(server, ["ann", "bob"]), await room(server, ["cat"])];
    const dan = await App.connect(server, "dan");
    server.kill("SIGQUIT");
    await cat.take("sChat", isNotice);
    cat.send("cStartRun");
    assert.match((await dan.create()).reason, /stop|drain/);
    const told = await cat.through("sRoomDeleted");
    assert.ok(told.filter(({ body }) => isNotice(body)).length > 1 && !actions(told).includes("sHostStart"));

    bob.send("cPlayerAddGold", { amount: 7 });
    assert.equal((await ann.take("sPlayerAddGold")).amount, 7);
    await endRun(ann);
    await bob.take("sRoomDeleted");
    assert.deepEqual(await server.exited, CLEAN);
  });

  test("a run that never ends is closed at the drop-dead time", async (t) => {
    const server = await lobby(t, { env: { DRAIN_DROP_DEAD_TIMEOUT_S: "0.5" } });
    const { ann } = await run(server, ["ann"]);
    assert.deepEqual(await server.kill("SIGQUIT"), CLEAN);
    await ann.closed;
    assert.deepEqual(actions(ann.inbox), ["sChat", "sRoomDeleted", "sRoomCreateFailed"]);
  });

  test("SIGTERM cuts a drain short, and a drain with no rooms ends at once", async (t) => {
    const [busy, empty] = await Promise.all([lobby(t), lobby(t)]);
    const { ann } = await run(busy, ["ann"]);
    busy.kill("SIGQUIT");
    await ann.take("sChat", isNotice);
    assert.deepEqual([await busy.kill("SIGTERM"), await empty.kill("SIGQUIT")], [CLEAN, CLEAN]);
  });
});
