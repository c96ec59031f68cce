// Each test is a fault of the original server, which this one must not share.

import assert from "node:assert/strict";
import { test } from "node:test";
import { App, NT, actions, batch, endRun, health, lobby, moves, rawAction, room, run } from "./app.js";

const faults = {
  async "an upgrade to a path that does not decode is only refused"(server) {
    for (const token of ["%", "%zz", "%ff%fe", "%00", ""]) {
      await assert.rejects(App.connect(server, "", { token }), /401/, token);
    }
    assert.equal(typeof (await health(server)).rooms, "number");
  },

  async "joining from inside another room passes the same door"(server) {
    const { id, ann, bob } = await room(server, ["ann", "bob"], { password: "sesame" });
    const { cat, dan } = await room(server, ["cat", "dan"]);
    const update = (change) => (ann.send("cRoomUpdate", change), ann.take("sRoomUpdated"));
    assert.match((await dan.join(id, "wrong")).reason, /password/);
    await update({ locked: true });
    assert.match((await dan.join(id, "sesame")).reason, /locked/);
    await update({ locked: false, maxUsers: 2 });
    assert.match((await dan.join(id, "sesame")).reason, /full/);
    assert.deepEqual(actions(await cat.heardFrom(dan)), [], "a refusal leaves them where they were");

    ann.send("cBanUser", { userId: bob.id });
    await bob.take("sUserBanned");
    await bob.create();
    assert.match((await bob.join(id, "sesame")).reason, /banned/);
  },

  async "a guest who creates a room leaves the old one"(server) {
    const { id, ann, bob } = await room(server, ["ann", "bob"]);
    await bob.create();
    assert.equal((await ann.take("sUserLeftRoom")).userId, bob.id);
    assert.equal((await ann.rooms()).find((listed) => listed.id === id).curUsers, 1);
  },

  async "a user id under a padded tag, and malformed movement, are not relayed"(server) {
    const { ann, bob } = await run(server, ["ann", "bob"]);
    const bytes = (move) => NT.CompactPlayerFrames.encode(move).finish();
    for (const tag of ["7a", "fa00", "fa808000", "fa80808010"]) {
      const spoofed = Buffer.concat([bytes(batch(1)), Buffer.from(`${tag}0137`, "hex")]);
      assert.equal(NT.CompactPlayerFrames.decode(spoofed).userId, "7", "the app would believe it");
      bob.socket.send(rawAction(1, spoofed));
    }
    bob.socket.send(rawAction(1, bytes(batch(1, 2)).subarray(0, -1)));
    for (const flaw of [
      { xInit: NaN },
      { yInit: Infinity },
      { armR: [] },
      { xDeltas: [] },
      { animVal: [] },
    ]) {
      bob.send("cPlayerMove", { ...batch(1, 2), ...flaw });
    }
    bob.send("cPlayerMove", batch(3));
    const arrived = moves(await ann.heardFrom(bob)).map(({ userId, xInit }) => [userId, xInit]);
    assert.deepEqual(arrived, [[bob.id, 3]]);
  },

  async "a slow reader loses no deposit"(server) {
    const { ann, bob } = await run(server, ["ann", "bob"]);
    ann.socket.pause();
    const ids = Array.from({ length: 100 }, (_, index) => String(index));
    for (const id of ids)
      bob.send("cPlayerAddItem", { spells: { list: [{ id, gameId: "x".repeat(100_000) }] } });
    await bob.take("sPlayerAddItem", ({ spells }) => spells.list[0].id === "99");
    ann.socket.resume();
    const deposits = (await ann.heardFrom(bob)).filter(({ action }) => action === "sPlayerAddItem");
    assert.deepEqual(
      deposits.map(({ body }) => body.spells.list[0].id),
      ids,
    );
  },

  async "a kick or ban takes an owner, and reaches only that owner's room"(server) {
    const { ann, bob } = await room(server, ["ann", "bob"]);
    const { id, cat, dan, eve } = await room(server, ["cat", "dan", "eve"]);
    for (const action of ["cKickUser", "cBanUser"]) {
      for (const app of [ann, dan]) app.send(action, { userId: eve.id });
    }
    assert.deepEqual(actions(await bob.heardFrom(ann)), []);
    assert.deepEqual(actions(await eve.heardFrom(dan)), []);
    eve.send("cLeaveRoom");
    await cat.take("sUserLeftRoom");
    assert.equal((await eve.join(id)).id, id);
  },

  async "a password is kept from guests, trimmed both ways, and can be removed"(server) {
    const { id, ann, bob } = await room(server, ["ann", "bob"]);
    const [cat, dan] = await Promise.all(["cat", "dan"].map((name) => App.connect(server, name)));
    ann.send("cRoomUpdate", { password: " sesame " });
    assert.equal(Object.hasOwn(await bob.take("sRoomUpdated"), "password"), false);
    assert.match((await dan.join(id)).reason, /password/);
    assert.equal((await cat.join(id, " sesame ")).id, id);
    ann.send("cRoomUpdate", { password: "" });
    await bob.take("sRoomUpdated");
    assert.equal((await dan.join(id)).id, id);
  },

  async "a dropped player is mute until they rejoin, and their seat ends with the run"(server) {
    const { id, ann, bob } = await run(server, ["ann", "bob"], { maxUsers: 2 });
    bob.socket.terminate();
    await ann.take("sUserLeftRoom");
    const again = await App.connect(server, "bob", { id: bob.id });
    again.send("cPlayerAddGold", { amount: 1 });
    await again.join(id);
    again.send("cPlayerAddGold", { amount: 2 });
    assert.equal((await ann.take("sPlayerAddGold")).amount, 2);

    again.socket.terminate();
    await ann.take("sUserLeftRoom");
    const cat = await App.connect(server, "cat");
    assert.match((await cat.join(id)).reason, /full/);
    ann.send("cRunOver");
    const told = await ann.through("sChat", ({ message }) => /statistics/.test(message));
    assert.deepEqual(new Set(actions(told)), new Set(["sChat"]));
    assert.equal((await cat.join(id)).id, id);
  },

  async "only the privileged rename, and any name or provider may create"(server) {
    const yuki = await App.connect(server, "ゆき🧙", { provider: "local" });
    const { id, name } = await yuki.create();
    assert.equal(name, "ゆき🧙's room");
    yuki.send("cRoomUpdate", { name: "Mine" });
    assert.match((await yuki.take("sRoomUpdateFailed")).reason, /rename/);
    assert.equal((await yuki.rooms()).find((listed) => listed.id === id).name, name);
  },

  async "statistics outlive their room, and unknown ones are not found"(server) {
    const { id, ann } = await run(server, ["ann"]);
    const [, runId] = /([^/]+)\/html$/.exec(await endRun(ann));
    ann.send("cRoomDelete", { id });
    await ann.take("sRoomDeleted", (deleted) => deleted.id === id);
    const status = async (path) => (await fetch(`${server.url}/api/stats/${path}`)).status;
    const paths = [`${id}/${runId}`, `${id}/other`, `other/${runId}`];
    assert.deepEqual(await Promise.all(paths.map(status)), [200, 404, 404]);
  },

  async "users in the lobby hear that a room is gone"(server) {
    const { id, ann } = await room(server, ["ann"]);
    const idler = await App.connect(server, "idler");
    await idler.rooms();
    ann.socket.terminate();
    await idler.take("sRoomDeleted", (deleted) => deleted.id === id);
    assert.ok((await idler.rooms()).every((listed) => listed.id !== id));
  },

  async "chat has a length limit"(server) {
    const { ann, bob } = await room(server, ["ann", "bob"]);
    bob.send("cChat", { message: "x".repeat(2001) });
    assert.match((await bob.take("sChat")).message, /limited to 2000/);
    assert.deepEqual(actions(await ann.heardFrom(bob)), []);
  },
};

test("faults of the original", { concurrency: true }, async (t) => {
  const server = await lobby(t);
  await Promise.all(Object.entries(faults).map(([name, check]) => t.test(name, () => check(server))));
});
