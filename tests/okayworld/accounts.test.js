import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Player, ask } from "./client.js";
import { host } from "./host.js";

const signUp = (u, p = "sesame", d = "") => ({ k: "selfServeCreateUser", u, p, d });
const getConfig = (u, p) => ({ k: "getMyConfig", u, p });
const kindOf = async (url, message) => (await ask(url, message)).k;

describe("accounts", { concurrency: true }, () => {
  test("a new user's config reaches the game, and can be changed", async (t) => {
    const { url } = await host(t, { config: { selfServeUserLimit: 5 } });
    assert.equal(await kindOf(url, getConfig("constructor", "sesame")), "E");
    assert.equal(await kindOf(url, signUp("constructor", "sesame", "red")), "D");
    const player = await Player.join(url, "constructor", "ledger", "sesame");
    assert.equal(player.start.e.at(-1).d, "red");

    const d = "\0".repeat(10_000);
    assert.deepEqual(await ask(url, { k: "setMyConfig", u: "constructor", p: "sesame", d }), { k: "D", d });
    assert.equal(await kindOf(url, { k: "setMyConfig", u: "constructor", p: "wrong", d: "blue" }), "E");
    assert.deepEqual(await ask(url, getConfig("constructor", "sesame")), { k: "D", d });
  });

  test("signing up with a taken name leaves that account alone, even in a race", async (t) => {
    const { url } = await host(t, { config: { selfServeUserLimit: 5 } });
    assert.equal(await kindOf(url, signUp("admin")), "E");
    assert.equal(await kindOf(url, getConfig("admin", "sesame")), "E");
    assert.equal(await kindOf(url, getConfig("admin", "secret")), "D");

    const passwords = ["one", "two", "three"];
    const answers = await Promise.all(passwords.map((p) => kindOf(url, signUp("rival", p))));
    assert.deepEqual(answers.toSorted(), ["D", "E", "E"]);
    assert.deepEqual(await Promise.all(passwords.map((p) => kindOf(url, getConfig("rival", p)))), answers);
  });

  test("an address may sign up only as often as the setting allows, imported accounts included", async (t) => {
    const users = { old: { plaintextPassword: "x", selfServeAddress: "::ffff:127.0.0.1" } };
    const [closed, open] = await Promise.all([
      host(t),
      host(t, { users, config: { selfServeUserLimit: 2 } }),
    ]);
    assert.equal(await kindOf(closed.url, signUp("first")), "E");
    assert.equal(await kindOf(open.url, signUp("first")), "D");
    assert.equal(await kindOf(open.url, signUp("second")), "E");
    assert.equal(await kindOf(open.url, getConfig("second", "sesame")), "E");
  });

  test("changing a password changes it", async (t) => {
    const { url } = await host(t);
    assert.equal(await kindOf(url, { k: "changeMyPassword", u: "p0", p: "wrong", n: "other" }), "E");
    assert.equal(await kindOf(url, { k: "changeMyPassword", u: "p0", p: "secret", n: "fresh" }), "D");
    const answers = ["secret", "other", "fresh"].map((p) => kindOf(url, getConfig("p0", p)));
    assert.deepEqual(await Promise.all(answers), ["E", "E", "D"]);
  });

  test("failed logins are throttled, for that name only, and do not tell which names exist", async (t) => {
    const { url } = await host(t);
    const login = (u, p) => ask(url, { k: "l", u, p, n: "ledger" });
    const wrong = await login("p0", "guess");
    assert.deepEqual(await login("nobody", "guess"), wrong);
    for (let n = 0; n < 4; n++) assert.deepEqual(await login("p0", "guess"), wrong);
    assert.match((await login("p0", "secret")).e, /too many/);
    await Player.join(url, "p1", "ledger");
  });
});
