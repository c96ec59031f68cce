// What a broken client sends harms nobody else.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { until } from "../support/server.js";
import { App, actions, batch, decodeFrames, encode, health, lobby, logged, moves, run } from "./app.js";

const SPELL = { id: "1", gameId: "BOMB", usesRemaining: 0 };
const WAND = { id: "2", stats: { sprite: "w", manaMax: 100, reloadTime: -5 }, deck: [SPELL] };
const FLASK = { id: "3", color: { r: 1 }, content: [{ id: 1, amount: 1000 }] };

describe("bad input", { concurrency: true }, () => {
  test("one who asks for lists and reads none is not read either", async (t) => {
    const server = await lobby(t, { args: ["--messages-per-second=100000", "--stall-timeout-s=1"] });
    for (let index = 0; index < 50; index++)
      await (await App.connect(server, `${index}`.repeat(100))).create();
    const asker = await App.connect(server, "asker");
    asker.socket.pause();
    for (let asked = 0; asked < 3000; asked++) asker.send("cRequestRoomList");
    asker.socket.send("a message that would be counted as ignored");
    await logged(server, /asker.*stopped reading/);
    assert.equal((await health(server)).ignored, 0);
  });

  test("undecodable and out-of-place messages are ignored and counted", async (t) => {
    const server = await lobby(t);
    const { ann, bob } = await run(server, ["ann", "bob"]);
    const idler = await App.connect(server, "idler");
    bob.socket.send(encode({}));
    bob.socket.send("text");
    bob.socket.send(Buffer.from("ffffffff", "hex"));
    bob.send("sHostStart");
    bob.send("cHostItemBank", { gold: 1 });
    idler.send("cPlayerMove", batch(0));
    await idler.rooms();
    assert.deepEqual(actions(await ann.heardFrom(bob)), []);
    assert.equal((await health(server)).ignored, 5);
  });

  test("whatever is relayed of damaged messages decodes in the app, under its true sender", async (t) => {
    const server = await lobby(t, { args: ["--messages-per-second=10000"] });
    const { ann, bob } = await run(server, ["ann", "bob"]);
    const sound = [
      { cPlayerMove: batch(1, 2, 30, 4) },
      { cPlayerUpdate: { curHp: 1, location: "mines", sampo: false } },
      { cPlayerAddItem: { wands: { list: [WAND] } } },
      { cPlayerAddItem: { flasks: { list: [FLASK] } } },
      { cPlayerPickup: { orb: { id: 0 } } },
      { cHostItemBank: { wands: [WAND], items: [FLASK], gold: 0 } },
    ].map(encode);
    let seed = 1;
    const random = (below) => (seed = (seed * 48271) % 0x7fffffff) % below;
    for (let round = 0; round < 6000; round++) {
      const bytes = Buffer.from(sound[round % sound.length]);
      for (let edits = random(3); edits >= 0; edits--) bytes[4 + random(bytes.length)] = random(256);
      ann.socket.send(bytes);
    }
    const heard = await bob.heardFrom(ann);
    const signed = heard.filter(({ action }) => !/Moves|Bank/.test(action)).map(({ body }) => body);
    assert.deepEqual(new Set([...signed, ...moves(heard)].map(({ userId }) => userId)), new Set([ann.id]));
    assert.ok(moves(heard).every((move) => decodeFrames(move).every(({ x, y }) => Number.isFinite(x + y))));
    assert.ok(signed.length > 1000 && (await health(server)).ignored > 1000);
  });

  test("an oversize message, a flood or a broken frame closes its sender with a reason", async (t) => {
    const env = { UWS_MAX_PAYLOAD_LENGTH_BYTES: "100000", WARN_PAYLOAD_LENGTH_BYTES: "50000" };
    const server = await lobby(t, { env });
    const { ann, bob, large, many, broken } = await run(server, ["ann", "bob", "large", "many", "broken"]);
    large.send("cCustomModEvent", { payload: "x".repeat(60_000) });
    await ann.take("sCustomModEvent");
    await logged(server, /WARN.*near the size limit/);

    large.socket.send(Buffer.alloc(100_001));
    for (let count = 0; count < 20_000; count++) many.socket.send(encode({}));
    broken.socket.send(encode({}), { mask: false });
    for (const [app, code, reason] of [
      [large, 1009, "a message may have at most 100000 bytes"],
      [many, 1008, "too many messages"],
      [broken, 1002, "a client's frames must be masked"],
    ]) {
      assert.deepEqual(await app.closed, { code, reason });
      assert.match(await logged(server, RegExp(`"${app.name}".*disconnected`)), RegExp(reason));
    }
    await until(() => actions(bob.inbox).filter((action) => action === "sUserLeftRoom").length === 3);
    await ann.heardFrom(bob);
  });

  test("a sender of many bytes is slowed, and neither it nor its receivers are closed", async (t) => {
    const { ann, bob } = await run(await lobby(t), ["ann", "bob"]);
    bob.socket.pause();
    const payload = "x".repeat(1 << 20);
    for (let count = 0; count < 60; count++)
      ann.socket.send(encode({ cCustomModEvent: { payload } }), { compress: count < 20 });
    await until(() => ann.inbox.length >= 15);
    assert.ok(ann.inbox.length < 60 && ann.socket.bufferedAmount > 0, "the server stops reading it");
    bob.socket.resume();
    assert.deepEqual(actions(await bob.heardFrom(ann)), Array(60).fill("sCustomModEvent"));
  });

  test("a stalled reader is closed with a reason, and the room plays on", async (t) => {
    const server = await lobby(t, { args: ["--stall-timeout-s=3"] });
    const { ann, bob, cat } = await run(server, ["ann", "bob", "cat"]);
    cat.socket.pause();
    const spells = [{ ...SPELL, gameId: "x".repeat(15 << 20) }];
    ann.send("cHostItemBank", { spells });
    assert.equal((await bob.take("sHostItemBank")).spells[0].gameId.length, 15 << 20);
    bob.send("cPlayerMove", batch(1));
    assert.equal(moves(await ann.heardFrom(bob)).length, 1);

    assert.match(await logged(server, /"cat".*disconnected/), /stopped reading/);
    assert.equal((await ann.take("sUserLeftRoom")).userId, cat.id);
    cat.socket.resume();
    assert.deepEqual(await cat.closed, { code: 1013, reason: "the client stopped reading" });
  });

  test("every disconnect is logged with its cause, and with no token or address", async (t) => {
    const server = await lobby(t, { args: ["--log-format=json", "--log-level=debug"] });
    const names = ["polite", "rude\nforged", "first"];
    const [polite, rude, first] = await Promise.all(names.map((name) => App.connect(server, name)));
    await Promise.all([polite, rude, first].map((app) => app.rooms()));
    polite.socket.close(1000);
    rude.socket.terminate();
    await App.connect(server, "second", { id: first.id });
    for (const [app, cause] of [
      [polite, /by the client/],
      [rude, /lost/],
      [first, /somewhere else/],
    ]) {
      assert.match(
        JSON.parse(await logged(server, RegExp(`disconnected.*${app.name.slice(0, 4)}`))).cause,
        cause,
      );
      assert.ok(!server.stderr.includes(app.token.split(".")[2]));
    }
    assert.deepEqual(
      server.stderr.split("\n").filter((line) => /127\.0\.0\.1/.test(line) && !/listening/.test(line)),
      [],
    );
  });
});
