// Rollback rooms, against the real server.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { badLink } from "../support/bad-link.js";
import { until } from "../support/server.js";
import { closeCode, host, joiner, settled, sharedServer } from "./harness.js";

const server = await sharedServer();

/** Waits until what was done so far is final. */
async function untilFinal(room) {
  const frame = room.frame + 2;
  await until(() => room.final.frame > frame);
}

describe("a rollback room", { concurrency: true }, () => {
  test("a joiner finds itself in the first state, with all that came before", async (t) => {
    const first = await host(t, server, "tally");
    assert.equal(first.state.players[first.me].name, "ada");
    first.setInput({ run: true, aim: Math.PI, level: 700 });
    first.command("note", { early: true });
    await until(() => settled(first)?.notes.length);

    const late = await joiner(t, server, first);
    const { players } = late.state;
    assert.equal(players[late.me].name, "bob");
    assert.deepEqual(players[first.me].notes, [{ early: true }]);
    assert.deepEqual(players[first.me].input, { run: true, aim: Math.PI, level: 700 });
    await late.leave();
    await until(() => settled(first, late.me) === undefined && !first.state.players[late.me]);
  });

  test("our own input and command show in the next frame, before the server has them", async (t) => {
    const link = await badLink(t, server);
    const room = await host(t, link, "tally");
    await untilFinal(room);
    link.stall(60_000, ["up"]);
    room.setInput({ run: true });
    room.command("note", "mine");
    const frame = room.frame;
    await until(() => room.frame > frame);
    assert.deepEqual(
      [room.state.players[room.me].input.run, room.state.players[room.me].notes],
      [true, ["mine"]],
    );
    assert.ok(!settled(room).input.run);
    link.stall(0);
  });

  test("an unchanged input is never sent, and a change takes at most 4 bytes and its framing", async (t) => {
    const room = await host(t, server, "tally");
    room.setInput({ level: 1 });
    await untilFinal(room);
    const before = room.stats;
    for (let call = 0; call < 100; call++) room.setInput({ run: false, level: 1.2, aim: 0.01 });
    assert.equal(room.stats.packetsSent, before.packetsSent);
    room.setInput({ run: true });
    assert.equal(room.stats.packetsSent, before.packetsSent + 1);
    assert.ok(room.stats.bytesSent - before.bytesSent <= 4 + 6);
  });

  test("a key that is pressed and released within a frame is held for one", async (t) => {
    const room = await host(t, server, "tally");
    room.setInput({ run: true });
    room.setInput({ run: false });
    await untilFinal(room);
    await until(() => settled(room).ran > 0 && !settled(room).input.run);
  });

  test("commands beyond a frame's limit spill into the next frames, in order", async (t) => {
    const room = await host(t, server, "tally");
    const other = await joiner(t, server, room);
    for (const note of [1, 2, 3, 4]) room.command("note", note);
    for (const seat of [room, other]) {
      await until(() => settled(seat, room.me)?.notes.length === 4);
      assert.deepEqual(settled(seat, room.me).notes, [1, 2, 3, 4]);
      assert.deepEqual(seat.heard.desync, []);
    }
  });

  test("after a long stall an input still takes effect, and a command is reported as late", async (t) => {
    const link = await badLink(t, server);
    const room = await host(t, link, "tally");
    const other = await joiner(t, server, room);
    link.stall(3000, ["up"]);
    room.setInput({ level: 5 });
    room.command("note", "stale");
    const refusal = await until(() => room.heard.refused[0]);
    assert.deepEqual(refusal, { kind: "command", name: "note", value: "stale", reason: "late" });
    for (const seat of [room, other]) {
      await until(() => settled(seat, room.me).input.level === 5);
      assert.deepEqual([seat.state.players[room.me].notes, seat.heard.desync], [[], []]);
    }
  });

  test("a final state that was tampered with is reported with its field, and repaired", async (t) => {
    const room = await host(t, server, "tally");
    await until(() => settled(room));
    settled(room).ran = 99;
    const [frame] = await until(() => room.heard.desync[0]);
    await until(() => settled(room).ran === 0);
    await until(() => new RegExp(`${room.code}.*frame=${frame}.*players.*ran`).test(server.stderr));
    await untilFinal(room);
    assert.equal(room.heard.desync.length, 1);
  });

  test("a page that changes the predicted state harms only its next second", async (t) => {
    const room = await host(t, server, "tally");
    room.state.players[room.me].ran = 99;
    await until(() => room.state.players[room.me].ran === 0);
    await untilFinal(room);
    assert.deepEqual(room.heard.desync, []);
  });

  test("rules that throw end their room with the file and line, and no other", async (t) => {
    const [doomed, safe] = [await host(t, server, "tally"), await host(t, server, "tally")];
    doomed.command("crash");
    assert.equal(await closeCode(doomed), "fault");
    assert.match(doomed.heard.close[0].message, /(^|\s)tally\/game\.js:16: .*as asked/);
    await untilFinal(safe);
  });
});
