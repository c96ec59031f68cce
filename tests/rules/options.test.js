// Options, the owner and listings, through the SDK and the real server.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { nats, node, skip } from "../cluster/cluster.js";
import { recordings } from "../recordings/play.js";
import { closeCode, guest, host, joiner, listen, tampering } from "../sdk/harness.js";
import { badLink } from "../support/bad-link.js";
import { run, serve, until } from "../support/server.js";

const GAMES = ["--games", fileURLToPath(new URL("games", import.meta.url))];
const start = (t, ...flags) => serve(t, { args: [...GAMES, ...flags] });

/** A client whose `Hello` lacks `rules2`, as that of release 4c872d6 does. */
const outdated = (t, server) => {
  const sent = (bytes) => bytes[0] === 1 && Buffer.from(`${Buffer.from(bytes)}`.replace(',"rules2"', ""));
  return guest(t, server, { WebSocket: tampering({ sent: (bytes) => sent(bytes) || bytes }) });
};

/** Players take turns to enter through these servers. */
async function checkMatching(t, servers) {
  let turn = 0;
  const next = () => guest(t, servers[turn++ % servers.length]);
  const match = async (options) => (await next()).join("table", { options });
  const big = await match({ map: "big" });
  assert.deepEqual(big.info.options, { map: "big", limit: 1 });
  assert.deepEqual([big.state.map, big.state.limit], ["big", 1]);
  const [same, longer, small] = [
    await match({ limit: 1, map: "big" }),
    await match({ map: "big", limit: 2 }),
    await match({}),
  ];
  assert.equal(same.code, big.code);
  assert.equal(new Set([big.code, longer.code, small.code]).size, 3);
  assert.equal((await match()).code, big.code, "with no options, the oldest room matches");

  big.command("start");
  const lister = await next();
  const entry = async () => (await lister.list("table")).rooms.find(({ code }) => code === big.code);
  await until(async () => (await entry()).listing.phase === "play");
  assert.deepEqual((await entry()).options, big.info.options);
  assert.notEqual((await lister.join("table", { options: { map: "big" } })).code, big.code);
  assert.equal((await (await next()).join({ code: big.code })).state.phase, "play");
}

describe("options, the owner and listings", { concurrency: true }, () => {
  test("a quick match needs equal options and an open room", async (t) => checkMatching(t, [await start(t)]));

  test("the same on two nodes", { skip }, async (t) => {
    const bus = await nats(t);
    await checkMatching(t, [await node(t, bus, GAMES), await node(t, bus, GAMES)]);
  });

  test("a wrong option is refused with what is allowed, and opens no room", async (t) => {
    const client = await guest(t, await start(t));
    for (const [options, message] of [
      [{ map: "huge" }, 'the option map must be one of ["small","big"]'],
      [{ limit: "3" }, "the option limit must be a whole number from 1 to 10"],
      [{ mpa: "big" }, 'the game has no option named "mpa"'],
      ...["big", ["big"], null].map((options) => [options, "options must be a plain object"]),
    ]) {
      await assert.rejects(client.create("table", { options }), { code: "invalid", message });
      await assert.rejects(client.join("table", { options }), { code: "invalid", message });
    }
    assert.deepEqual((await client.list()).rooms, []);
    const room = await client.create("table");
    await assert.rejects(room.configure({ options: { map: "big" } }), { code: "invalid" });
  });

  test("a relay game has options too", async (t) => {
    const room = await host(t, await start(t), "track", { options: { reversed: true } });
    assert.deepEqual(room.info.options, { reversed: true });
  });

  test("a held seat is returned to only if its room has the options asked for", async (t) => {
    const server = await start(t);
    const link = await badLink(t, server);
    const first = await guest(t, link);
    const room = await first.create("table", { options: { map: "big" } });
    const friend = await joiner(t, server, room);
    link.down();
    await until(() => friend.members.get(room.me).away);
    const again = await guest(t, server, { token: first.token });
    assert.notEqual((await again.join("table", { options: {} })).code, room.code);
    assert.equal((await again.join("table", { options: { map: "big" } })).me, room.me);
  });

  test("clients, the save and the recording agree on the options and on a new owner", async (t) => {
    let server = await start(t, "--record");
    const link = await badLink(t, server);
    const ann = await host(t, server, "table", { options: { limit: 7 } });
    const [away, heir] = [await joiner(t, link, ann), await joiner(t, server, ann)];
    link.down();
    await until(() => heir.members.get(away.me).away);
    await ann.leave();
    await until(() => heir.final.state.owner === heir.me);
    const settledAt = heir.final.frame + 60;
    await until(() => heir.final.frame > settledAt);

    server = await server.restart();
    const late = await joiner(t, server, heir);
    assert.deepEqual([late.info.options.limit, late.state.limit, late.state.owner], [7, 7, heir.me]);
    await until(() => late.final.frame > settledAt + 90);
    assert.deepEqual([heir.heard.desync, late.heard.desync, late.final.state.owner], [[], [], heir.me]);
    await server.kill();
    assert.equal(recordings(server).length, 2);
    for (const file of recordings(server)) assert.match((await run(["replay", file])).stdout, /all match/);
  });

  test("an outdated client plays until the rules use what it lacks, and is then told to upgrade", async (t) => {
    const server = await start(t);
    const old = await outdated(t, server);
    const refusal = { code: "unsupported", message: /"rules2"; upgrade/ };
    await assert.rejects(old.create("table"), refusal);
    await assert.rejects(old.join("table"), refusal);
    assert.deepEqual((await old.list()).rooms, []);

    const room = await host(t, server, "boss");
    const seat = listen(await old.join({ code: room.code }));
    const { frame } = seat.final;
    await until(() => seat.final.frame > frame + 30);
    room.command("ask");
    assert.equal(await closeCode(seat), "version");
    await assert.rejects(old.join({ code: room.code }), refusal);
    assert.equal(room.status, "connected");
  });
});
