// Rooms under --keep-runs, on the real binary. The room's own rules are tested in crates/noita.

import assert from "node:assert/strict";
import { test } from "node:test";
import { until } from "../support/server.js";
import { SqliteStore } from "../support/stores.js";
import { TOKEN, act, list, request } from "../web/site.js";
import { App, actions, lobby, logged, run } from "./app.js";
import { Player, keptRun, spells } from "./bank.js";

const keeping = (t, ...args) =>
  lobby(t, { args: ["--keep-runs", "--guests", "noita", ...args], env: { THINWIRE_ADMIN_TOKEN: TOKEN } });

const hostOf = ({ users }) => users.find((user) => user.owner)?.userId;

test("two players ask for the last 100 gold, and one gets it", async (t) => {
  const server = await keeping(t);
  const players = await keptRun([server, server, server]);
  players[0].app.send("cPlayerAddGold", { amount: 100 });
  await until(() => players.every(({ bank }) => bank.gold === 100));
  for (const { app } of players.slice(1)) app.send("cPlayerTakeGold", { amount: 100 });
  await until(() => players.every(({ bank }) => bank.gold === 0) && players.some(({ failed }) => failed));
  const outcomes = players.map(({ taken, failed }) => `${taken.gold} ${failed}`);
  assert.deepEqual(outcomes.sort(), ["0 0", "0 1", "100 0"]);
});

test("a late joiner gets each kind of item as it was deposited, zeros too", async (t) => {
  const server = await keeping(t);
  const { id, 0: host } = await keptRun([server]);
  const spell = { id: "in the wand", gameId: "BOMB", usesRemaining: 0 };
  const deposits = {
    spells: { ...spell, id: "spell" },
    wands: { id: "wand", stats: { reloadTime: 0, named: false }, deck: [spell] },
    flasks: { id: "flask", isChest: false, content: [{ id: 0, amount: 0 }] },
    objects: { id: "object", path: "tablet.xml", sprite: "" },
  };
  for (const [kind, item] of Object.entries(deposits))
    host.app.send("cPlayerAddItem", { [kind]: { list: [item] } });
  await until(() => host.bank.items.size === 4);
  const late = await Player.start(server, "late");
  await late.enter(id);
  assert.deepEqual(JSON.parse(JSON.stringify([...late.bank.items.values()])), Object.values(deposits));
});

for (const signal of ["SIGTERM", "SIGKILL"]) {
  test(`after ${signal} in the middle of takes, none that was answered is undone`, async (t) => {
    let server = await keeping(t);
    let players = await keptRun([server, server]);
    const { id } = players;
    const ids = Array.from({ length: 200 }, (_, index) => `spell ${index}`);
    players[0].app.send("cPlayerAddItem", spells(...ids));
    await until(() => players[1].bank.items.size === ids.length);
    const taken = [];
    for (let round = 0; round < 3; round++) {
      const [, taker] = players;
      const wanted = [...taker.bank.items.keys()].slice(0, 50);
      const takeNext = () => wanted.length && taker.app.send("cPlayerTakeItem", { id: wanted.pop() });
      taker.app.socket.on("message", () => taker.app.inbox.at(-1).action === "sHostUserTake" && takeNext());
      takeNext();
      await until(() => taker.taken.items.length > 3 + round);
      server = await server.restart(signal);
      await taker.app.closed;
      taken.push(...taker.taken.items);

      players = await Promise.all(players.map((before) => Player.start(server, "", before)));
      await players[1].enter(id);
      assert.equal(hostOf(await players[0].enter(id)), players[0].app.id);
      const all = [...taken, ...players[1].bank.items.keys()];
      assert.equal(new Set(all).size, all.length);
      // A crash can cut off the answer to the one take that is under way.
      const mayLose = signal === "SIGKILL" ? round + 1 : 0;
      assert.ok(all.length >= ids.length - mayLose, `${all.length} are left`);
    }
  });
}

test("a take waits for a store that fails, while play goes on", { skip: SqliteStore.skip }, async (t) => {
  const server = await keeping(t);
  const [ann, bob] = await keptRun([server, server]);
  ann.app.send("cPlayerAddGold", { amount: 2 });
  ann.app.send("cPlayerTakeGold", { amount: 1 });
  await until(() => ann.taken.gold === 1);
  const mend = new SqliteStore(server.data).refuseChanges("noita-room");
  ann.app.send("cPlayerTakeGold", { amount: 1 });
  await logged(server, /cannot save/);
  await ann.app.heardFrom(bob.app);
  assert.equal(ann.taken.gold, 1);
  mend();
  await until(() => ann.taken.gold === 2);
});

test(
  "a room comes back once a store that could not be read can be",
  { skip: SqliteStore.skip },
  async (t) => {
    const first = await keeping(t);
    const { id, 0: host } = await keptRun([first]);
    await first.kill();
    const mend = new SqliteStore(first.data).refuseReads("noita-room");
    const server = await first.restart();
    await logged(server, /cannot read a saved room/);
    mend();
    assert.equal((await (await Player.start(server, "", host)).enter(id)).id, id);
  },
);

test(
  "saves are left alone if unreadable or not wanted, and go with their room",
  { skip: SqliteStore.skip },
  async (t) => {
    const first = await keeping(t);
    const { id, 0: host } = await keptRun([first]);
    await first.kill();
    const store = new SqliteStore(first.data);
    await store.put("noita-room", "later", Buffer.from([8, 2]));
    const plain = await lobby(t, { data: first.data });
    assert.deepEqual(await (await App.connect(plain, "visitor")).rooms(), []);
    await plain.kill();

    const server = await first.restart();
    await logged(server, /did not come back.*later.*version 2/);
    const again = await Player.start(server, "", host);
    await again.enter(id);
    again.app.send("cRoomDelete", { id });
    await until(async () => `${await store.keys("noita-room")}` === "later");
  },
);

test("the role passes after the grace time, and a rejoin with the game open brings buttons and bank", async (t) => {
  const server = await keeping(t, "--host-grace-s", "1");
  const { id, 0: host, 1: next } = await keptRun([server, server]);
  host.app.send("cPlayerAddItem", spells("kept"));
  await until(() => next.bank.items.size);
  host.app.socket.terminate();
  assert.equal(hostOf(await next.app.take("sRoomCreated")), next.app.id);
  await logged(server, /INFO.*has a new host.*user1/);

  next.app.send("cLeaveRoom");
  await next.app.take("sUserLeftRoom", ({ userId }) => userId === next.app.id);
  next.bank.items.clear();
  next.app.send("cPlayerAddItem", spells("from the lobby"));
  await until(() => `${next.taken.items}` === "from the lobby");

  assert.equal(hostOf(await next.app.join(id)), next.app.id);
  await next.app.take("sHostStart");
  assert.deepEqual([...next.bank.items.keys()], ["kept"]);
});

test("what is on its way when its sender is removed goes back, or is answered", async (t) => {
  const server = await keeping(t);
  const [host] = await keptRun([server, server]);
  // In one write, so that the server reads all three before the room has acted on the first.
  host.app.socket._socket.cork();
  host.app.send("cChat", { message: "/host user1" });
  host.app.send("cPlayerAddItem", spells("crossing"));
  host.app.send("cRoomUpdate", { locked: true });
  host.app.socket._socket.uncork();
  await host.app.take("sRoomUpdateFailed");
  assert.deepEqual(host.taken.items, ["crossing"]);
});

test("an admin hands the role over, to a member of a kept room only", async (t) => {
  const server = await keeping(t);
  const { id, 0: host, 1: next } = await keptRun([server, server]);
  const room = { dialect: "noita", id };
  assert.equal((await act(server, "promote", { user: "nobody", room })).status, 404);
  assert.equal((await act(server, "promote", { user: next.app.id, room })).status, 204);
  await next.app.take("sRoomCreated");
  assert.match((await host.app.take("sRoomCreateFailed")).reason, /user1 is the host now/);
  const [{ owner, keepsRuns }] = await list(server, "rooms");
  assert.deepEqual([owner, keepsRuns], ["user1", true]);

  const plain = await lobby(t, { env: { THINWIRE_ADMIN_TOKEN: TOKEN } });
  const made = await run(plain, ["ann", "bob"]);
  const refused = await act(plain, "promote", { user: made.bob.id, room: { ...room, id: made.id } });
  assert.deepEqual([refused.status, /--keep-runs/.test(refused.text)], [400, true]);
});

test("a run that goes on through a restart and ends with the host's death has statistics", async (t) => {
  const before = await keeping(t);
  const { id, 0: host } = await keptRun([before]);
  host.app.send("cPlayerPickup", { orb: { id: 0 } });
  await host.app.rooms();
  const server = await before.restart();
  const again = await Player.start(server, "", host);
  await again.enter(id);
  again.app.send("cPlayerDeath", { isWin: false });
  const { message } = await again.app.take("sChat", ({ message }) => /statistics/.test(message));
  const link = /http\S+/.exec(message)[0];
  assert.ok(link.startsWith(server.url), link);
  const { body } = await request(server, new URL(link).pathname.replace(/\/html$/, ""));
  assert.deepEqual(body.rows, [["user0", 0, 1, 0, 0, 1]]);
  await logged(server, /INFO.*run ended.*a player died/);
});

test("a deposit beyond --bank-max-kib comes back", async (t) => {
  const server = await keeping(t, "--bank-max-kib", "1");
  const [ann, bob] = await keptRun([server, server]);
  ann.app.send("cPlayerAddItem", spells(..."abcdefghij"));
  await ann.app.take("sChat", ({ message }) => /bank is full/.test(message));
  assert.ok(!actions(await bob.app.heardFrom(ann.app)).includes("sHostUserTake"));
  assert.deepEqual([[...bob.bank.items.keys()].join(""), ann.taken.items.join("")], ["abcdefg", "hij"]);
});
