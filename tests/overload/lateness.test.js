// A server that is paused or short of CPU, and a game that is too slow.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { logged, run } from "../noita/app.js";
import { Player } from "../okayworld/client.js";
import { host as okayworld } from "../okayworld/host.js";
import { until } from "../support/server.js";
import { collect, figures, list, player } from "../web/site.js";
import { BareClient, ONE_CORE, OTHER, overloadable, times } from "./visitor.js";

const lacksProc = process.platform !== "linux" && "only Linux has /proc";

async function pause(server, ms) {
  server.child.kill("SIGSTOP");
  await sleep(ms);
  server.child.kill("SIGCONT");
}

const gameThreads = ({ pid }) =>
  readdirSync(`/proc/${pid}/task`).filter((id) => {
    try {
      return readFileSync(`/proc/${pid}/task/${id}/comm`, "utf8") === "game\n";
    } catch {
      return false; // The thread has just ended.
    }
  }).length;

describe("lateness", { concurrency: 2 }, () => {
  test("rooms play on after the server is paused for nine seconds", async (t) => {
    const server = await overloadable(t, { ...ONE_CORE, args: ["--max-cpu-percent", "0"] });
    const rooms = await times(10, async () => (await player(t, server, "ann")).create("busy"));
    const troubles = rooms.flatMap((room) => [collect(room, "close"), collect(room, "desync")]);
    let on = false;
    const timer = setInterval(() => rooms[0].setInput({ on: (on = !on) }), 200);
    t.after(() => clearInterval(timer));
    await pause(server, 9000);

    const frames = rooms.map((room) => room.final.frame);
    const playsOn = (room, index) => room.status === "connected" && room.final.frame > frames[index] + 90;
    await until(() => rooms.every(playsOn) || troubles.flat().length > 0);
    assert.deepEqual([troubles.flat(), (await figures(server)).gameFaults], [[], 0]);
  });

  test("a pause is not taken for a Noita player's silence", async (t) => {
    const server = await overloadable(t, { args: ["--idle-timeout-s", "3"] });
    const { ann, bob } = await run(server, ["ann", "bob"]);
    await pause(server, 4000);
    await sleep(500);
    await ann.heardFrom(bob);
  });

  test("an okayworld instance plays on after a pause that is longer than its limit on silence", async (t) => {
    const server = await okayworld(t, { config: { hashSyncInterval: 5 } });
    const ann = await Player.join(server.url, "p0", "ledger");
    await pause(server, 12_000);
    const { frame } = ann.replica;
    await until(() => ann.replica.frame > frame + 13 * 30);
    assert.deepEqual([ann.problems, ann.socket.readyState], [[], ann.socket.OPEN]);
  });

  test("a game that is too slow runs in slow motion, and the operator is told", async (t) => {
    const server = await overloadable(t);
    const client = await BareClient.connect(server, OTHER);
    const { room } = await client.ask({ op: "create", game: "slow" });
    assert.match(await logged(server, /WARN.*slow motion/), new RegExp(`${room.code}.*slow`));
    const [{ slowMotion, members }] = await list(server, "rooms");
    assert.deepEqual([slowMotion, members[0].present], [true, true]);
    client.inbox.length = 0;
    await client.take("notice");
    assert.equal((await (await player(t, server, "bob")).create("busy")).status, "connected");
  });

  test("saved rooms run no rules until someone comes for them", { skip: lacksProc }, async (t) => {
    const first = await overloadable(t);
    const clients = await times(20, () => BareClient.connect(first));
    const seats = await Promise.all(clients.map((it) => it.ask({ op: "create", game: "arena" })));
    await until(() => gameThreads(first) === 20);

    const server = await first.restart();
    await until(async () => (await list(server, "rooms")).length === 20);
    assert.equal(gameThreads(server), 0);
    const back = await BareClient.connect(server, undefined, clients[7].token);
    assert.equal((await back.resume(seats[7])).rewound, false);
    await back.take("notice");
    assert.equal(gameThreads(server), 1);
    back.hangUp();
    await until(() => gameThreads(server) === 0);
    assert.equal((await list(server, "rooms")).length, 20);
  });
});
