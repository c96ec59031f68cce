import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { folder, run } from "../support/server.js";
import { ask } from "./client.js";
import { host, importState, saved } from "./host.js";

const usersOf = (data) => (args, input) => run(["user", ...args, "--data", data], { input });

/** The names and flags that `user list` shows. */
async function listed(user) {
  const rows = (await user(["list"])).stdout.split("\n").slice(0, -1);
  return rows.map((row) => row.replace(/\t\d{12}\t/, " ").trim());
}

describe("thinwire user", { concurrency: true }, () => {
  test("manages the accounts of a running server", async (t) => {
    const { url, data } = await host(t);
    const user = usersOf(data);
    const works = async (p) => (await ask(url, { k: "getMyConfig", u: "keeper", p })).k === "D";
    assert.equal((await user(["add", "keeper"], "first\n")).code, 0);
    assert.match((await user(["add", "keeper"], "other\n")).stderr, /exists already/);
    assert.deepEqual([await works("first"), await works("other")], [true, false]);

    assert.equal((await user(["passwd", "keeper"], "\ufeff second \r\nmore\r\n")).code, 0);
    assert.deepEqual([await works("first"), await works(" second ")], [false, true]);

    assert.equal((await user(["remove", "keeper"])).code, 0);
    assert.equal(await works(" second "), false);

    const stop = { k: "cleanShutdown", u: "p0", p: "secret" };
    assert.match((await ask(url, stop)).e, /admin/);
    await user(["set", "p0", "--admin"]);
    assert.equal((await ask(url, stop)).k, "D");
  });

  test("sets each flag by itself, and lists them", async () => {
    const user = usersOf(join(folder(), "data"));
    await user(["add", "--admin", "ann", "--privileged"], "sesame");
    await user(["add", "bob"], "sesame");
    assert.deepEqual(await listed(user), ["ann admin,privileged", "bob"]);
    await user(["set", "ann", "--admin=false"]);
    await user(["set", "bob", "--admin"]);
    await user(["passwd", "bob"], "another");
    assert.deepEqual(await listed(user), ["ann privileged", "bob admin"]);
  });

  test("accounts that differ only in case keep working, and no more can be added", async () => {
    const data = join(folder(), "data");
    const users = { ann: { password: saved("lower") }, Ann: { password: saved("upper") } };
    await importState({ config: {}, users, instances: {} }, data);
    const user = usersOf(data);
    assert.match((await user(["add", "ANN"], "sesame")).stderr, /must differ by more than case/);
    assert.equal((await user(["set", "Ann", "--admin"])).code, 0);
    assert.equal((await user(["passwd", "ann"], "sesame")).code, 0);
    assert.deepEqual((await listed(user)).sort(), ["Ann admin", "ann"]);
  });

  test("refuses what is wrong, and changes nothing", async () => {
    const data = join(folder(), "data");
    const user = usersOf(data);
    assert.match((await user(["list"])).stderr, /holds no Thinwire data/);
    assert.match((await user(["add", "a\nb"], "sesame")).stderr, /printable/);
    assert.ok(!existsSync(data));
    await user(["add", "ann"], "sesame");
    for (const [args, input, error] of [
      [["add", "bob"], "", /standard input is empty/],
      [["add", "bob"], "\n", /3 to 256/],
      [["add", "bob"], "x".repeat(100_000), /3 to 256/],
      [["add", "bob"], Buffer.from("s\xe9same", "latin1"), /cannot read the password/],
      [["passwd", "bob"], "sesame", /no user named "bob"/],
      [["remove", "Ann"], "", /no user named "Ann"/],
      [["set", "ann"], "", /--admin/],
    ]) {
      const { code, stderr } = await user(args, input);
      assert.match(stderr, error);
      assert.notEqual(code, 0);
    }
    assert.deepEqual(await listed(user), ["ann"]);
  });

  test("quotes an imported name that a terminal would act on", async () => {
    const data = join(folder(), "data");
    await importState({ users: { "\x1b[2Ja\tb": { password: saved("x") } } }, data);
    assert.deepEqual(await listed(usersOf(data)), ['"\\u{1b}[2Ja\\tb"']);
  });
});
