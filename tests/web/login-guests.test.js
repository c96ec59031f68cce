// A guest who logs in to the Noita Together app again from the same browser.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import jwt from "jsonwebtoken";
import { App } from "../noita/app.js";
import { act, host, logIn, refresh, request } from "./site.js";

/** Keeps the login page's cookies. As in a real browser, all ports of a host share them. */
class Browser {
  jar = new Map();

  get cookie() {
    return [...this.jar].map((pair) => pair.join("=")).join("; ");
  }

  /** The answer, with the user's `id` and `name` if it has a token. */
  async logIn(server, typed, fields) {
    const answer = await logIn(server, "guest", typed, fields, { cookie: `theirs=1; ${this.cookie}` });
    for (const line of answer.headers.getSetCookie()) this.jar.set(...line.split(";")[0].split("="));
    const { sub: id, preferred_username: name } = jwt.decode(answer.token) ?? {};
    return { ...answer, id, name };
  }

  async headings(server) {
    const { text } = await request(server, "/api/auth/login", { headers: { cookie: this.cookie } });
    return [...text.matchAll(/<h2>(As .*?)<\/h2>/g)].map(([, heading]) => heading);
  }
}

const SOMEONE_ELSE = { guest: "new" };

describe("a returning guest", { concurrency: 2 }, () => {
  test("is the same user after a restart and under another name", async (t) => {
    const [first, browser] = [await host(t), new Browser()];
    const { id } = await browser.logIn(first, "Ann");
    const server = await first.restart("SIGKILL");
    for (const [typed, name] of [
      ["Ann", "Ann"],
      ["Annie", "Annie"],
      [" ", "Annie"],
    ]) {
      const again = await browser.logIn(server, typed, { guest: id });
      assert.deepEqual([again.id, again.name], [id, name]);
    }
    assert.equal((await browser.logIn(server, "[SYSTEM]")).status, 400);
    assert.deepEqual(await browser.headings(server), ["As Annie again", "As someone else"]);
    assert.notEqual((await new Browser().logIn(server, "Annie")).id, id);
  });

  test("is still known after a login at a server with another secret", async (t) => {
    const [server, other, browser] = [await host(t), await host(t), new Browser()];
    const { id } = await browser.logIn(server, "Ann");
    assert.notEqual((await browser.logIn(other, "Ann")).id, id);
    assert.equal((await browser.logIn(server, "Ann")).id, id);
  });

  test("is not taken over from a tab that was opened before the first login", async (t) => {
    const [server, browser] = [await host(t), new Browser()];
    const [ann, bob] = [await browser.logIn(server, "Ann"), await browser.logIn(server, "Bob")];
    assert.notEqual(bob.id, ann.id);
    for (const typed of [" Ann ", ""]) assert.equal((await browser.logIn(server, typed)).id, ann.id);
    assert.deepEqual(await browser.headings(server), ["As Ann again", "As Bob again", "As someone else"]);
  });

  test("shares a browser with three others, and the one away longest makes room", async (t) => {
    const [server, browser] = [await host(t), new Browser()];
    const ids = {};
    for (const name of "abcd") ids[name] = (await browser.logIn(server, name, SOMEONE_ELSE)).id;
    assert.equal(new Set(Object.values(ids)).size, 4);
    assert.equal((await browser.logIn(server, "", { guest: ids.a })).id, ids.a);
    await browser.logIn(server, "e", SOMEONE_ELSE);
    const again = [..."eadc"].map((name) => `As ${name} again`);
    assert.deepEqual(await browser.headings(server), [...again, "As someone else"]);
  });

  test("has a cookie that browsers keep, even with the longest names", async (t) => {
    const [server, browser] = [await host(t), new Browser()];
    let answer;
    for (let count = 0; count < 6; count++)
      answer = await browser.logIn(server, "🐸".repeat(32), SOMEONE_ELSE);
    const [value, ...attributes] = answer.headers.get("set-cookie").split("; ");
    assert.ok(value.length < 4096, `${value.length}`);
    assert.deepEqual(attributes.sort(), [
      "HttpOnly",
      "Max-Age=15552000",
      "Path=/api/auth/login",
      "SameSite=Lax",
    ]);
  });

  test("is known by nothing but that cookie, which is good for nothing else", async (t) => {
    const [server, browser] = [await host(t), new Browser()];
    const ann = await browser.logIn(server, "Ann");
    const [name, token] = browser.cookie.split("=");
    assert.equal((await refresh(server, token)).status, 401);
    await assert.rejects(App.connect(server, "", { token }), /401/);
    const forged = jwt.sign(jwt.decode(token), "another secret");
    for (const value of ["", "~~~", "rubbish", token.slice(0, -4), forged, ann.token, ann.refresh]) {
      const other = Object.assign(new Browser(), { jar: new Map([[name, value]]) });
      const { status, id } = await other.logIn(server, "Ann", { guest: ann.id });
      assert.deepEqual([status, id === ann.id], [303, false], value);
    }
  });

  test("does not count as a new guest of their address", async (t) => {
    const [server, browser] = [await host(t, { args: ["--guests-per-address", "1"] }), new Browser()];
    const statuses = [];
    for (const fields of [{}, {}, SOMEONE_ELSE])
      statuses.push((await browser.logIn(server, "", fields)).status);
    assert.deepEqual(statuses, [303, 303, 429]);
  });

  test("reads a ban's reason on the page", async (t) => {
    const [server, browser] = [await host(t), new Browser()];
    const { id } = await browser.logIn(server, "Ann");
    await act(server, "ban", { user: id, reason: "took all the gold" });
    const { status, text } = await browser.logIn(server, "Annie", { guest: id });
    assert.deepEqual([status, /took all the gold/.test(text)], [403, true]);
  });
});
