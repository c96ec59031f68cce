import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { until } from "../support/server.js";
import { Connection, PLAYSETS_FILE, Player, ask } from "./client.js";
import { host } from "./host.js";

/** Checks that a player still gets notices, and has agreed with all of them. */
async function assertStillPlaying(player) {
  const { frame } = player.replica;
  await player.take("F", ({ f }) => f > frame);
  assert.deepEqual(player.problems, []);
}

/**
 * Sends the player's commands, and from then on only one frame a second, which keeps the connection open.
 * A stuck game stops its instance's clock until it has used three seconds of CPU, which is long on a busy
 * machine. A player who kept pace meanwhile would be closed for running ahead, before the fault is found.
 */
function crawl(player) {
  const send = player.send.bind(player);
  player.send = (messages) => {
    send(messages);
    player.fallSilent();
    let { f } = messages.at(-1);
    const timer = setInterval(() => send({ k: "f", f: ++f, i: "" }), 1000);
    player.closed.then(() => clearInterval(timer));
  };
}

describe("faults", { concurrency: true }, () => {
  test("bad input gets an error that names it, and closes that connection only", async (t) => {
    const { url } = await host(t, { config: { hashSyncInterval: 5 } });
    const bystander = await Player.join(url, "p0", "ledger");
    const login = (n) => JSON.stringify({ k: "l", u: "p1", p: "secret", n });
    for (const [text, error] of [
      ["null", /must be an object/],
      ["[null]", /must be an object/],
      ["{", /not JSON/],
      ["[".repeat(60_000), /not JSON/],
      [JSON.stringify(Array(20_000).fill({})), /at most 256/],
      [JSON.stringify({ k: "g", m: "x".repeat(100_000) }), /65536/],
      ['{"k":"__proto__"}', /no known kind/],
      ['{"k":"f","f":1e300,"i":""}', /`f` must be/],
      ['{"k":"l","u":["p1"],"p":"secret","n":"ledger"}', /arrays or objects/],
      ['{"k":"f","f":20,"i":""}', /log in/],
      ['{"k":"g","m":"hi"}', /log in/],
      ['{"k":"l","u":"__proto__","p":"secret","n":"ledger"}', /password/],
      [login("constructor"), /instance/],
      [login("__proto__"), /instance/],
    ]) {
      const connection = await Connection.open(url);
      connection.socket.send(text);
      await connection.closed;
      assert.match(connection.messages[0]?.e ?? "no error", error, text.slice(0, 60));
    }
    await assertStillPlaying(bystander);
  });

  test("bad input from a player is a disconnect for the others", async (t) => {
    const { url } = await host(t, { players: 5, config: { hashSyncInterval: 5 } });
    const bystander = await Player.join(url, "p0", "ledger");
    const messages = [
      null,
      { k: "f", f: 0, i: "" },
      { k: "f", f: 2 ** 31, i: "" },
      { k: "l", u: "p4", p: "secret", n: "hooks" },
    ];
    for (const [n, message] of messages.entries()) {
      const player = await Player.join(url, `p${n + 1}`, "ledger");
      player.send(message);
      assert.equal((await player.lastWords()).k, "E");
      assert.equal((await bystander.take("d")).c, player.start.c);
    }
    await assertStillPlaying(bystander);
  });

  const lines = readFileSync(PLAYSETS_FILE, "utf8").split("\n");
  for (const [command, error, culprit] of [
    ["throw", /TypeError/, "state.missing.field"],
    ["loop", /ran for over 1s/, "state.turns++"],
    ["hoard", /ran out of its 64 MiB/, "state.hoard.push"],
    ["recurse", /stack/, "faults.recurse"],
    ["search", /stuck in one call/],
  ]) {
    test(`a game that fails by "${command}" closes its own instance, which can start again`, async (t) => {
      const server = await host(t, { config: { hashSyncInterval: 5 } });
      const instances = ["ledger", "faulty", "faulty"];
      const [bystander, ...victims] = await Promise.all(
        instances.map((name, n) => Player.join(server.url, `p${n}`, name)),
      );
      victims[0].commands.push([command, ""]);
      victims.forEach(crawl);
      // A crawling player reaches the frame limit of a stopped clock only after about 120 seconds.
      await until(() => victims.every(({ isOpen }) => !isOpen), "the instance to close", 90);
      for (const victim of victims) assert.match((await victim.lastWords()).e, error);
      await assertStillPlaying(bystander);
      const line = culprit ? `playsets.js:${lines.findIndex((text) => text.includes(culprit)) + 1}` : "stuck";
      await until(() => server.stderr.includes(line), `${line} in the log`);

      const returner = await Player.join(server.url, "p1", "faulty");
      await returner.take("F");
      assert.equal((await ask(server.url, { k: "cleanShutdown", u: "admin", p: "secret" })).k, "D");
      assert.equal((await server.exited).code, 0);
    });
  }

  test("an instance whose playset is missing or cannot read its state refuses logins", async (t) => {
    const instances = {
      orphan: { playsetName: "gone", state: {} },
      garbled: { playsetName: "still", state: "{" },
    };
    const server = await host(t, { instances });
    const { url } = server;
    await until(() => /nobody can enter.*orphan/.test(server.stderr));
    assert.match((await ask(url, { k: "l", u: "p0", p: "secret", n: "orphan" })).e, /playset/);
    assert.match((await ask(url, { k: "l", u: "p0", p: "secret", n: "garbled" })).e, /state cannot be read/);
    await Player.join(url, "p0", "ledger");
  });
});
