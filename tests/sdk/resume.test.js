// A seat across lost connections and restarts of the server.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { badLink } from "../support/bad-link.js";
import { launch, serve, until } from "../support/server.js";
import { GAMES, closeCode, host, joiner, settled, sharedServer } from "./harness.js";

const server = await sharedServer();

async function goDown(link, room) {
  link.down();
  await until(() => room.status === "reconnecting");
}

describe("resuming", { concurrency: true }, () => {
  test("a dropped player keeps its seat in a full, locked room, with its keys released meanwhile", async (t) => {
    const link = await badLink(t, server);
    const owner = await host(t, server, "tally", { maxPlayers: 2 });
    const room = await joiner(t, link, owner);
    await owner.configure({ locked: true });
    room.setInput({ run: true });
    await until(() => settled(owner, room.me)?.input.run);

    await goDown(link, room);
    await until(() => owner.members.get(room.me).away && !settled(owner, room.me).input.run);
    room.setInput({ run: true, level: 3 });
    link.up();
    await until(() => !owner.members.get(room.me).away && settled(owner, room.me).input.level === 3);
    assert.deepEqual([room.status, settled(owner, room.me).input.run], ["connected", true]);
    assert.deepEqual([owner.heard.leave, room.heard.desync], [[], []]);
  });

  test("messages in both directions arrive once and in order, whether or not they had got through", async (t) => {
    const link = await badLink(t, server);
    const other = await host(t, server, "dots");
    const room = await joiner(t, link, other);
    const exchange = (value) => [room, other].forEach((seat) => seat.send(value));
    link.stall(60_000, ["down"]);
    exchange("arrived, but not confirmed");
    await until(() => other.heard.message.length === 1);
    link.stall(60_000);
    exchange("lost on the way");
    await goDown(link, room);
    exchange("sent while away");
    link.up();
    await until(() => room.status === "connected");
    exchange("sent after");
    for (const { heard } of [room, other]) {
      await until(() => heard.message.at(-1)?.[0] === "sent after");
      assert.deepEqual(
        heard.message.map(([value]) => value),
        ["arrived, but not confirmed", "lost on the way", "sent while away", "sent after"],
      );
      assert.deepEqual([heard.refused, heard.missed], [[], []]);
    }
  });

  test("on return a client learns who came and went, and sends its latest motion", async (t) => {
    const link = await badLink(t, server);
    const room = await host(t, link, "dots");
    const leaver = await joiner(t, server, room);
    const motion = { x: 1, y: 2, aim: 0, ducks: false, tool: 0 };
    leaver.setMotion(motion);
    await until(() => room.others.size === 1);
    await goDown(link, room);
    await leaver.leave();
    const newcomer = await joiner(t, server, room);
    room.setMotion(motion);
    link.up();
    assert.deepEqual(await until(() => newcomer.others.get(room.me)), motion);
    assert.deepEqual([[...room.members.keys()], room.others.size], [[room.me, newcomer.me], 0]);
    assert.equal(room.heard.leave[0][1], "unknown");
  });

  test("a client that was away for more than the room keeps is told that it missed some", async (t) => {
    const link = await badLink(t, server);
    const other = await host(t, server, "dots");
    const room = await joiner(t, link, other);
    await goDown(link, room);
    for (let count = 0; count < 80; count++) other.send("x".repeat(16_000));
    other.chat("done");
    await until(() => other.heard.chat.length);
    link.up();
    await until(() => room.heard.missed.length === 1);
  });

  test("a client whose seat is gone gives up, and reports what it could not deliver", async (t) => {
    const link = await badLink(t, server);
    const owner = await host(t, server, "dots");
    const room = await joiner(t, link, owner);
    await goDown(link, room);
    room.send("never");
    await owner.kick(room.me);
    link.up();
    assert.equal(await closeCode(room), "noSeat");
    room.send("too late");
    await until(() => room.heard.refused.length === 2);
    assert.deepEqual(
      room.heard.refused.map(({ value, reason }) => `${value}: ${reason}`),
      ["never: unknown", "too late: closed"],
    );
  });

  test("a link that goes silent without closing is given up, and the seat resumed", async (t) => {
    const link = await badLink(t, server);
    const room = await host(t, link, "tally");
    link.stall(60_000);
    room.setInput({ level: 8 });
    await until(() => room.status === "reconnecting");
    link.stall(0);
    await until(() => settled(room)?.input.level === 8);
  });

  test("a client that sleeps stalls nobody, and catches up when it wakes", async (t) => {
    const other = await host(t, server, "tally");
    const script = `
      import { connect } from "${new URL("../../sdk/thinwire.js", import.meta.url)}";
      const room = await (await connect("${server.url}")).join({ code: "${other.code}" });
      room.on("desync", () => console.log("desync"));
      setInterval(() => room.setInput({ level: room.final.state.players[1]?.input.level }), 20);`;
    const sleeper = launch(["--input-type=module", "--eval", script], { program: process.execPath });
    t.after(() => sleeper.kill("SIGKILL"));
    await until(() => settled(other, 2));
    sleeper.child.kill("SIGSTOP");
    other.setInput({ level: 42 });
    await until(() => settled(other).input.level === 42);
    await until(() => other.members.get(2).away);
    sleeper.child.kill("SIGCONT");
    await until(() => settled(other, 2).input.level === 42, "the sleeper to copy what it missed");
    assert.equal(sleeper.stdout + sleeper.stderr, "");
  });

  for (const signal of ["SIGTERM", "SIGKILL"]) {
    test(`across a restart by ${signal}, each command has happened once or is reported`, async (t) => {
      const first = await serve(t, { args: GAMES });
      const room = await host(t, first, "tally");
      let sent = 0;
      const timer = setInterval(() => room.command("note", sent++), 100);
      t.after(() => clearInterval(timer));
      // A killed server has only its last periodic save.
      await until(() => room.final.frame > (signal === "SIGKILL" ? 200 : 20));
      await first.restart(signal);
      await until(() => room.status === "connected" && room.final.frame);
      clearInterval(timer);
      room.command("note", sent++);
      await until(() => settled(room).notes.at(-1) === sent - 1);
      const refused = room.heard.refused.map(({ value }) => value);
      const expected = Array.from({ length: sent }, (_, note) => note).filter(
        (note) => !refused.includes(note),
      );
      assert.deepEqual([settled(room).notes, room.heard.desync], [expected, []]);
      assert.equal(
        room.heard.refused.some(({ reason }) => reason === "undone"),
        signal === "SIGKILL",
      );
    });
  }
});
