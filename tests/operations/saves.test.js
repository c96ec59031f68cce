// A native room's save refers to its rules by their hash, and a save of an unknown version is left alone.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { guest, host, joiner } from "../sdk/harness.js";
import { folder, until } from "../support/server.js";
import { JetStreamStore, STORES, logLines, serveOn } from "../support/stores.js";

/** A cluster's node looks for rooms to bring back once a second, so it has looked twice after this long. */
const TWO_ROUNDS_MS = 2500;

const FUTURE_CODE = "BCDFGH";
const FUTURE_SAVE = JSON.stringify({ version: 99, layout: "of a later release" });

/** The game "counter", whose state changes every frame and names the edition of the rules that ran it. */
function counter(paddingBytes = 0) {
  const path = join(folder(), "counter");
  mkdirSync(path);
  const edit = (edition) =>
    writeFileSync(
      join(path, "game.js"),
      `// ${"x".repeat(paddingBytes)}
      export default {
        setup: () => ({}),
        step: (state, { frame }) => void Object.assign(state, { frame, edition: ${edition} }),
      };`,
    );
  edit(1);
  return { edit, options: { args: ["--games", path] } };
}

const saveOf = (store, { code }) => until(() => store.get("room", code), `the save of ${code}`);

/** The hash that a room's save refers to, under which its rules must be stored already. */
async function rulesOf(store, room) {
  const { version, game } = JSON.parse((await saveOf(store, room)).value);
  assert.deepEqual([version, game.name, Object.keys(game)], [2, "counter", ["name", "rules"]]);
  assert.match(game.rules, /^[0-9a-f]{64}$/);
  assert.ok(await store.get("rules", game.rules), "a save refers to rules that are not stored");
  return game.rules;
}

/** The edition that a room plays, once the server has sent another hash of its own state. */
async function editionOf(room) {
  await until(() => room.status === "connected");
  const frame = room.frame + 30;
  await until(() => room.final.frame > frame);
  assert.deepEqual(room.heard.desync, []);
  return room.final.state.edition;
}

/** Opens a room and ends it, and returns the hash of the rules that it leaves behind. */
async function playAndLeave(t, server, store) {
  const room = await host(t, server, "counter");
  const rules = await rulesOf(store, room);
  await room.leave();
  await until(async () => !(await store.get("room", room.code)), "the save to be deleted");
  return rules;
}

const swept = (store, rules) => until(async () => !(await store.get("rules", rules)), "the sweep");

for (const [name, Store] of STORES) {
  describe(`saves in ${name}`, { skip: Store.skip, concurrency: 2 }, () => {
    test("a save of an unknown version is not touched, is logged once, and cannot be joined", async (t) => {
      const store = await Store.create(t);
      await (await serveOn(t, store)).kill();
      await store.put("room", FUTURE_CODE, FUTURE_SAVE);
      const planted = await store.get("room", FUTURE_CODE);

      const server = await serveOn(t, store);
      const join = () => joiner(t, server, { code: FUTURE_CODE }).catch(({ code }) => code);
      const refusals = [await join(), await sleep(TWO_ROUNDS_MS).then(join)];
      await server.kill();
      const logged = logLines(server).filter((line) => JSON.stringify(line).includes(FUTURE_CODE));
      assert.deepEqual(
        { record: await store.get("room", FUTURE_CODE), refusals, lines: logged.length },
        { record: planted, refusals: ["unavailable", "unavailable"], lines: 1 },
      );
    });

    test("ten rooms of a large game write its source once", async (t) => {
      const store = await Store.create(t);
      const server = await serveOn(t, store, counter(300_000).options);
      const rooms = [await host(t, server, "counter")];
      const { length } = (await saveOf(store, rooms[0])).value;
      assert.ok(length < 5000, `a save has ${length} bytes`);
      const rules = await rulesOf(store, rooms[0]);
      const [{ revision }, keys] = [await store.get("rules", rules), await store.keys("rules")];

      while (rooms.length < 10) rooms.push(await host(t, server, "counter"));
      const saves = await Promise.all(rooms.map((room) => saveOf(store, room)));
      for (const [index, room] of rooms.entries()) {
        await until(async () => (await saveOf(store, room)).revision !== saves[index].revision);
        assert.equal(await rulesOf(store, room), rules);
      }
      assert.deepEqual(
        [(await store.get("rules", rules)).revision, await store.keys("rules")],
        [revision, keys],
      );
    });

    test("after a restart a room has its old rules, and quick matches go elsewhere", async (t) => {
      const [store, game] = [await Store.create(t), counter()];
      const server = await serveOn(t, store, game.options);
      const old = await host(t, server, "counter");
      game.edit(2);
      const again = await server.restart();
      assert.deepEqual([await editionOf(old), await editionOf(await joiner(t, again, old))], [1, 1]);

      const matched = await (await guest(t, again)).join("counter");
      assert.notEqual(matched.code, old.code, "a quick match went to the room with the old rules");
      await until(() => matched.state.edition === 2);
    });

    test("the sweep deletes only rules that nothing refers to", async (t) => {
      const [store, game] = [await Store.create(t), counter()];
      const server = await serveOn(t, store, game.options);
      const old = await host(t, server, "counter");
      const ofSave = await rulesOf(store, old);
      game.edit(2);
      const unused = await playAndLeave(t, server, store);
      game.edit(3);
      const current = await playAndLeave(t, server, store);
      assert.equal(new Set([ofSave, unused, current]).size, 3);

      await server.restart();
      await swept(store, unused);
      assert.equal(await editionOf(old), 1);
      for (const rules of [ofSave, current]) assert.ok(await store.get("rules", rules));
    });

    test("the sweep deletes no rules while a save of an unknown version might refer to them", async (t) => {
      const [store, game] = [await Store.create(t), counter()];
      const server = await serveOn(t, store, game.options);
      const unused = await playAndLeave(t, server, store);
      await store.put("room", FUTURE_CODE, FUTURE_SAVE);
      game.edit(2);

      const again = await server.restart();
      await sleep(TWO_ROUNDS_MS);
      assert.ok(await store.get("rules", unused));
      await store.delete("room", FUTURE_CODE);
      await again.restart();
      await swept(store, unused);
    });
  });
}

test(
  "nodes that notice a changed game at different times match players into one room",
  { skip: JetStreamStore.skip },
  async (t) => {
    const [store, game] = [await JetStreamStore.create(t), counter()];
    const nodes = [await serveOn(t, store, game.options), await serveOn(t, store, game.options)];
    const [early, late] = await Promise.all(nodes.map((node) => guest(t, node)));
    game.edit(2);
    // A node reads game.js when it is asked for a room, and not when it is asked for the list.
    const first = await early.join("counter");
    await until(async () => (await late.list()).rooms.some(({ code }) => code === first.code));
    const second = await late.join("counter");
    assert.equal(second.code, first.code, "the nodes split their players");
    await until(() => second.state.edition === 2);
  },
);
