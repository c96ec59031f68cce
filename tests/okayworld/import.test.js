import assert from "node:assert/strict";
import { existsSync, readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { nats, node, skip } from "../cluster/cluster.js";
import { ROOT, folder, run } from "../support/server.js";
import { Player, ask } from "./client.js";
import { host, importState, saved, serveOkayworld } from "./host.js";

/** The original server saved this while p0 was playing. */
const SAVED = readFileSync(join(ROOT, "crates/okayworld/tests/okayworld/serverstate.json"), "utf8");

const newData = () => join(folder(), "data");
const still = (state) => ({ playsetName: "still", state });
const getConfig = (url, u, p) => ask(url, { k: "getMyConfig", u, p });
const listUsers = async (data) => (await run(["user", "list", "--data", data])).stdout;

/** How often some text occurs in the files of a data folder. */
function occurrences(data, text) {
  const files = readdirSync(data).map((name) => readFileSync(join(data, name), "latin1"));
  return files.join().split(text).length - 1;
}

describe("thinwire import okayworld", { concurrency: true }, () => {
  test("takes a state that was saved during play, as Windows would save it again", async (t) => {
    const data = newData();
    const text = `\ufeff${SAVED.replace("spaceduel", "still").replaceAll("\n", "\r\n")}`;
    const { stdout, stderr } = await importState(text, data);
    const made = `Made a new data folder, ${data}. If your server has another, name that with --data.\n`;
    assert.deepEqual(
      [stdout, stderr],
      [`Imported 3 users, 1 instance and the settings into ${data}\n`, made],
    );
    assert.match(await listUsers(data), /^admin1\t\d+\tadmin\np0\t\d+\t\np1\t\d+\t\n$/);

    const { url } = await serveOkayworld(t, data);
    const player = await Player.join(url, "p1", "ships");
    const { c, f, g, x, e } = player.start;
    assert.deepEqual([c, g, x], [3, JSON.parse(SAVED).instances.ships.state, { 1: { u: "p0", i: "" } }]);
    assert.deepEqual(e[0], { k: "d", c: 1, f });
    await player.take("F");
    assert.equal((await getConfig(url, "admin1", "changeme")).k, "D");
    assert.equal((await ask(url, { k: "selfServeCreateUser", u: "newcomer", p: "sesame" })).k, "D");
  });

  test("an old hash is upgraded at the next login, and a typed password is never stored", async (t) => {
    const data = newData();
    await importState({ users: { old: { password: saved("sesame") } } }, data);
    const { url } = await serveOkayworld(t, data);
    assert.equal((await getConfig(url, "old", "wrong")).k, "E");
    assert.equal(occurrences(data, "$argon2id$"), 0);
    assert.equal((await getConfig(url, "old", "sesame")).k, "D");
    assert.ok(occurrences(data, "$argon2id$") > 0);
    assert.equal((await getConfig(url, "old", "sesame")).k, "D");

    await importState({ users: { typed: { plaintextPassword: "hunter2" } } }, data);
    assert.equal((await getConfig(url, "typed", "hunter2")).k, "D");
    assert.equal(occurrences(data, "hunter2"), 0);
  });

  test("names need not meet the rules for signing up", async (t) => {
    const names = ["__proto__", "1 é/*", "x"];
    const entries = (make) => Object.fromEntries(names.map((name) => [name, make(name)]));
    const users = entries(() => ({ password: saved("secret") }));
    const { url } = await host(t, { users, instances: entries((name) => still({ name })) });
    for (const name of names) {
      const { start } = await Player.join(url, name, name);
      assert.deepEqual([JSON.parse(start.g).name, start.e.at(-1).u], [name, name]);
    }
  });

  test("a wrong file names its field, and leaves nothing behind", async () => {
    const data = newData();
    const { code, stderr } = await importState(SAVED.replace('"spaceduel"', "7"), data);
    assert.match(stderr, /serverstate\.json: instances\.ships\.playsetName must be a string/);
    assert.deepEqual([code, existsSync(data)], [1, false]);
  });

  test("what is ignored or cannot be entered gets a warning", async () => {
    const config = { instanceList: [], defaultInstance: "gone", instanceDisplayList: ["den"] };
    const { code, stderr } = await importState({ config, instances: { den: still({}) } }, newData());
    assert.equal(code, 0);
    assert.deepEqual(stderr.match(/^warning.*/gm), [
      "warning: config.instanceList is unknown, and ignored",
      'warning: config offers the instance "gone", which does not exist',
    ]);
  });

  test("it overwrites only with --replace, and then not under a running server", async (t) => {
    const server = await host(t);
    const { url, data } = server;
    await run(["user", "set", "p0", "--privileged", "--data", data]);
    const { c } = (await Player.join(url, "p1", "ledger")).start;
    const before = await listUsers(data);
    const state = {
      config: { defaultInstance: "still" },
      users: { p0: { password: saved("other"), config: "red" }, zed: { password: saved("other") } },
      instances: { still: still({ replaced: true }), fresh: still({}) },
    };
    assert.match(
      (await importState(state, data)).stderr,
      /other settings, the instance "still", the user "p0"\./,
    );
    assert.match((await importState(state, data, "--replace")).stderr, /Stop it before --replace/);
    assert.equal(await listUsers(data), before);
    assert.ok(!(await ask(url, { k: "prelogin" })).l.includes("fresh"));

    await server.kill();
    assert.equal((await importState(state, data, "--replace")).code, 0);
    assert.ok((await listUsers(data)).startsWith(before));
    const after = await serveOkayworld(t, data);
    const { start } = await Player.join(after.url, "p0", "still", "other");
    assert.deepEqual([start.g, start.e.at(-1).d], ['{"replaced":true}', "red"]);
    assert.ok(start.c > c);
    assert.equal((await ask(after.url, { k: "prelogin" })).n, "still");
  });

  test("a running server offers a new instance at once, and keeps its settings", async (t) => {
    const server = await host(t, { config: { defaultInstance: "still" } });
    assert.equal((await importState({ instances: { annex: still({ n: 1 }) } }, server.data)).code, 0);
    assert.equal((await Player.join(server.url, "p0", "annex")).start.g, '{"n":1}');
    assert.equal((await ask((await server.restart()).url, { k: "prelogin" })).n, "still");
  });

  test("into a cluster it is all or nothing too", { skip }, async (t) => {
    const bus = await nats(t);
    const into = (state, ...flags) => importState(state, newData(), "--nats", bus.url, ...flags);
    const users = (config, ...names) =>
      Object.fromEntries(names.map((it) => [it, { password: saved("secret"), config }]));
    const first = await into({ users: users("red", "ann"), instances: { den: still({}) } });
    assert.equal(first.stdout, "Imported 1 user and 1 instance into the cluster\n", first.stderr);
    assert.match((await into({ users: users("", "ann") })).stderr, /already has the user "ann"/);

    // The users are stored before this name turns out to be too long for NATS.
    const instances = { ["x".repeat(2000)]: still({}) };
    const failed = await into({ users: users("blue", "ann", "bob"), instances }, "--replace");
    assert.match(failed.stderr, /^error: the store failed/);
    const { okayworld } = await node(t, bus);
    assert.equal((await Player.join(okayworld, "ann", "den")).start.e.at(-1).d, "red");
    assert.equal((await getConfig(okayworld, "bob", "secret")).k, "E");
  });
});
