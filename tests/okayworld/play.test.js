import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Connection, Player, ask } from "./client.js";
import { host } from "./host.js";

// Lone surrogates, characters that JSON escapes, and repeats.
const TEXTS = ["", "up", "up", '"\\\n', "😀", "\ud83d", "\ude00x"];

/** Plays at random, leaves, and comes straight back. Returns each login. */
async function churn(url, instance, number) {
  let seed = 7919 * (number + 1);
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const logins = [];
  while (logins.length < 2) {
    const player = await Player.join(url, `p${number}`, instance);
    logins.push(player);
    player.lead = below(30) - 20;
    for (let turns = 30 + below(60); turns > 0 || !player.hashesChecked; turns--) {
      assert.ok(player.isOpen, JSON.stringify(player.messages.at(-1)));
      player.input = TEXTS[below(TEXTS.length)];
      for (let n = below(3); n > 0; n--) player.commands.push(["note", TEXTS[below(TEXTS.length)]]);
      await sleep(30);
    }
    await player.leave();
    await sleep(50);
  }
  return logins;
}

describe("playing", { concurrency: true }, () => {
  for (const instance of ["ledger", "hooks"]) {
    test(`twelve players who come and go agree with the server on "${instance}"`, async (t) => {
      const { url } = await host(t, { players: 12, config: { hashSyncInterval: 5 } });
      const numbers = Array.from({ length: 12 }, (_, n) => n);
      const logins = (await Promise.all(numbers.map((n) => churn(url, instance, n)))).flat();
      assert.equal(new Set(logins.map(({ start }) => start.c)).size, 24);
      for (const { problems, messages } of logins) {
        assert.deepEqual([...problems, ...messages.filter(({ k }) => k === "E")], []);
      }
    });
  }

  test("a client that is told of a command too few notices", async (t) => {
    const { url } = await host(t, { config: { hashSyncInterval: 5 } });
    const ann = await Player.join(url, "p0", "ledger");
    ann.commands.push(["note", "lost"]);
    const { f } = await ann.take("o");
    ann.replica.events = ann.replica.events.filter(({ k }) => k !== "o");
    await ann.take("F", (notice) => notice.f > f);
    assert.match(ann.problems[0], /differs/);
  });

  test("the default hash is the original's, and chat crosses instances", async (t) => {
    const { url } = await host(t, { config: { hashSyncInterval: 5 } });
    const [ann, bob] = await Promise.all([Player.join(url, "p0", "still"), Player.join(url, "p1", "ledger")]);
    assert.equal(ann.start.g, '{"ships":{},"shots":[]}');
    assert.equal((await ann.take("F")).h, 1559386632);
    ann.send({ k: "g", m: "half \ud83d" });
    const line = { k: "g", c: ann.start.c, u: "p0", m: "half \ud83d" };
    assert.deepEqual([await ann.take("g"), await bob.take("g")], [line, line]);
    await ann.take("G");
  });

  test("the login page is offered the instances", async (t) => {
    const { url } = await host(t, { config: { defaultInstance: "still" } });
    const l = ["faulty", "hooks", "ledger", "still"];
    assert.deepEqual(await ask(url, { k: "prelogin" }), { k: "U", l, n: "still" });
  });

  test("a user has one login, and the next waits until the last has left the game", async (t) => {
    const { url } = await host(t);
    const watcher = await Player.join(url, "p1", "ledger");
    const first = await Player.join(url, "p0", "ledger");
    const again = { k: "l", u: "p0", p: "secret", n: "hooks" };
    assert.match((await ask(url, again)).e, /already/);

    first.fallSilent();
    const { f } = await watcher.take("F", (notice) => notice.f > first.start.f);
    first.send({ k: "f", f: f + 58, i: "ahead" });
    await first.leave();
    assert.equal((await watcher.take("d")).f, f + 59);
    const second = await Player.knock(url, "p0", "hooks");
    await second.take("W");
    assert.match((await ask(url, again)).e, /already/);
    assert.equal(second.messages.length, 1);
    await second.take("S");
    assert.ok(watcher.replica.frame >= f + 30, "the wait lasted until about the frame of the `d`");
  });

  test("five seconds of silence end a connection, logged in or not", async (t) => {
    const { url } = await host(t);
    const [ann, bob] = await Promise.all(["p0", "p1"].map((user) => Player.join(url, user, "ledger")));
    const stranger = await Connection.open(url);
    ann.fallSilent();
    for (const quiet of [ann, stranger]) assert.equal((await quiet.lastWords()).k, "E");
    assert.equal((await bob.take("d")).c, ann.start.c);
    assert.ok(bob.replica.frame - bob.start.f > 120);
  });
});
