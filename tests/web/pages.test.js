// The login, statistics and admin pages in Chromium.

import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import { after, before, describe, test } from "node:test";
import jwt from "jsonwebtoken";
import { App, SECRET, batch, endRun, run } from "../noita/app.js";
import { BareClient, overloadable } from "../overload/visitor.js";
import { PHONE, launch, openPage, skip } from "../support/browser.js";
import { serve, until } from "../support/server.js";
import { DEVICES, fillIn, inspect, shows } from "./forms.js";
import { PASSWORD, TOKEN, bearer, host, list, markup, user } from "./site.js";
import { desync, lateInput, slowClient } from "./trouble.js";

/** The app's port is fixed, so the browser gets a proxy that passes on the server's requests and answers all others. */
async function behindProxy(t, server) {
  const proxy = http.createServer((request, response) => {
    if (!request.url.startsWith(`${server.url}/`)) return response.end("the app");
    const relay = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    const onward = http.request(request.url, { method: request.method, headers: request.headers }, relay);
    request.pipe(onward.on("error", () => response.destroy()));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.after(() => proxy.close().closeAllConnections());
  return { server: `http://127.0.0.1:${proxy.address().port}` };
}

describe("pages", { skip }, () => {
  let browser;
  before(async () => (browser = await launch()));
  after(() => browser.close());

  for (const [size, device] of DEVICES) {
    test(`each way of logging in ends at the app, on a ${size}`, async (t) => {
      const server = await host(t, { env: { THINWIRE_INVITE_CODE: "friend" } });
      const [url, Name] = [`${server.url}/api/auth/login`, markup("a")];
      const page = await openPage(t, browser, url, { ...device, proxy: await behindProxy(t, server) });
      const form = (name) => page.getByRole("form", { name });
      const ids = [];
      const arrival = async () => {
        await shows(page, "the app");
        const { origin, searchParams } = new URL(page.url());
        ids.push(jwt.decode(searchParams.get("token")).sub);
        await page.goto(url);
        return [origin, jwt.decode(searchParams.get("token")).preferred_username.normalize("NFKC")];
      };
      await fillIn(form("With a new account"), { Name, Password: PASSWORD, "Invite code": "foe" }, "Sign up");
      await shows(page, "The invite code is wrong.");
      await inspect(page, `login-${size}`);
      await fillIn(form("With a new account"), { Password: PASSWORD, "Invite code": "friend" }, "Sign up");
      assert.deepEqual(await arrival(), ["http://localhost:25669", Name]);
      await fillIn(form("With an account"), { Name, Password: PASSWORD }, "Log in");
      assert.deepEqual(await arrival(), ["http://localhost:25669", Name]);
      await fillIn(form("As a guest"), { Name: markup("b") }, "Play as a guest");
      assert.deepEqual(await arrival(), ["http://localhost:25669", markup("b")]);
      await inspect(page, `login-again-${size}`);
      await fillIn(form("As someone else"), { Name: "Cat" }, "Play as a guest");
      assert.deepEqual(await arrival(), ["http://localhost:25669", "Cat"]);
      await fillIn(form(`As ${markup("b")} again`), {}, "Continue");
      assert.deepEqual(await arrival(), ["http://localhost:25669", markup("b")]);
      const [first, other, again] = ids.slice(2);
      assert.deepEqual([again === first, other === first], [true, false]);
    });

    test(`a friend finds the steps and the download, on a ${size}`, async (t) => {
      const server = await serve(t, { args: ["noita", "host"] });
      const page = await openPage(t, browser, server.url, device);
      await shows(page, `./thinwire noita connect ${server.url}`);
      await inspect(page, `friends-${size}`);
      const [download] = await Promise.all([
        page.waitForEvent("download"),
        page.getByRole("link", { name: "Download for" }).click(),
      ]);
      assert.match(download.suggestedFilename(), /^thinwire(\.exe)?$/);
      await download.cancel();
    });

    test(`the link in chat shows a run's statistics, on a ${size}`, async (t) => {
      const server = await host(t, { args: ["--guests", "noita"], env: { JWT_SECRET: SECRET } });
      const names = [markup("a"), "</title><b>bob", "Zoë"];
      const made = await run(server, names);
      const [ann, bob] = names.map((name) => made[name]);
      for (const id of [0, 1]) bob.send("cPlayerPickup", { orb: { id } });
      bob.send("cPlayerDeath", { isWin: false });
      await ann.heardFrom(bob);
      ann.send("cPlayerPickup", { orb: { id: 2 } });
      const link = await endRun(ann);
      const page = await openPage(t, browser, link, device);
      assert.equal(await page.title(), `${names[0]}'s room · Thinwire`);
      const rows = await page
        .locator("tr")
        .evaluateAll((all) => all.map((row) => [...row.cells].map((it) => it.textContent).join("|")));
      assert.deepEqual(rows, [
        "Player|Steve kills|Deaths|Wins|Hearts|Orbs",
        `${names[0]}|0|0|0|0|1`,
        `${names[1]}|0|1|0|0|2`,
        "Zoë|0|0|0|0|0",
        "Everyone|0|1|0|0|3",
      ]);
      await inspect(page, `statistics-${size}`);
      assert.equal((await page.goto(link.replace("/html", "0/html"))).status(), 404);
      await shows(page, "There are no such statistics.");
    });
  }

  test("on a phone, a failed sign-up shows its error in the form, and keeps a right invite code", async (t) => {
    const server = await host(t, { env: { THINWIRE_INVITE_CODE: "friend" } });
    await user(server, ["add", "ann", "--admin"]);
    const page = await openPage(t, browser, `${server.url}/api/auth/login`, PHONE);
    const form = page.getByRole("form", { name: "With a new account" });
    const attempts = [
      ["foe", "The invite code is wrong.", ""],
      ["friend", "That name is taken.", "friend"],
    ];
    for (const [invite, error, kept] of attempts) {
      await fillIn(form, { Name: "Ann", Password: PASSWORD, "Invite code": invite }, "Sign up");
      await shows(form, error);
      await until(async () => {
        const { y, height } = await form.getByRole("alert").boundingBox();
        return y >= 0 && y + height <= PHONE.viewport.height;
      });
      assert.equal(await form.getByLabel("Invite code").inputValue(), kept);
    }
  });

  test("the dashboard shows what goes on, on a desktop and a phone", async (t) => {
    const args = ["--guests", "native", "--record", "--stall-timeout-s", "300"];
    const server = await host(t, { args, env: { JWT_SECRET: SECRET } });
    await user(server, ["add", markup("r"), "--admin"]);
    await Promise.all([desync(t, server, markup("d"), markup("m")), lateInput(t, server, "Zoë")]);
    await slowClient(server, markup("o"), markup("s"));
    const { ann, bob } = await run(server, ["ann", "bob"]);
    const walking = setInterval(
      () => [ann, bob].forEach((app, i) => app.send("cPlayerMove", batch(i * 900, i * 900))),
      50,
    );
    t.after(() => clearInterval(walking));
    await until(async () => (await list(server, "recordings")).length);

    for (const [size, device] of DEVICES) {
      const page = await openPage(t, browser, `${server.url}/admin`, device);
      await fillIn(page, { Name: markup("r"), Password: "wrong" }, "Sign in");
      await shows(page, "The user name or password is wrong.");
      await inspect(page, `sign-in-${size}`);
      await fillIn(page, { Password: PASSWORD }, "Sign in");
      await shows(page.locator("header"), markup("r"));
      await page.locator("summary", { hasText: markup("o") }).click();
      await shows(page.locator("#rooms"), markup("s"));
      await shows(page.locator("#slow"), markup("s"));
      await shows(page.locator("#desyncs"), markup("d"));
      await shows(page.locator("#desyncs"), JSON.stringify(markup("m")));
      await shows(page.locator("#late"), "Inputs moved later");
      await shows(page.locator("#nodes"), "serving");
      const line = page.locator(".chart polyline").first();
      await until(
        async () => /,0\.\d+ \S+,0\.\d+$/.test(await line.getAttribute("points")),
        "a graph of packets",
      );
      await inspect(page, `dashboard-${size}`);
      const [download] = await Promise.all([
        page.waitForEvent("download"),
        page.locator("#recordings a").first().click(),
      ]);
      assert.deepEqual([await download.failure(), /\.zst$/.test(download.suggestedFilename())], [null, true]);
      await page.getByLabel("Find a room or player").fill("ZOË");
      assert.equal(await page.locator("summary").count(), 1);
      await page.getByRole("button", { name: "Sign out" }).click();
      await shows(page, "With an admin account");
      await page.close();
    }
  });

  test("the dashboard makes a player the host of a kept room", async (t) => {
    const server = await host(t, { args: ["--keep-runs"], env: { JWT_SECRET: SECRET } });
    const { bob } = await run(server, ["ann", "bob"]);
    const page = await openPage(t, browser, `${server.url}/admin`);
    await fillIn(page, { Token: TOKEN }, "Use the token");
    await page.locator("summary").click();
    assert.equal(await page.getByRole("button", { name: "Make host" }).count(), 1);
    await fillIn(page.locator("tr", { hasText: "bob" }), {}, "Make host");
    await inspect(page, "dialog-Promote");
    await fillIn(page.getByRole("dialog"), {}, "Make host");
    assert.equal((await bob.take("sRoomCreated")).users.find((user) => user.owner).name, "bob");
  });

  test("the dashboard announces, kicks, bans, unbans, closes and drains", async (t) => {
    const server = await host(t, { args: ["--guests", "native"], env: { JWT_SECRET: SECRET } });
    const names = [markup("a"), markup("b"), markup("c")];
    const made = await run(server, names);
    const [ann, bob, cat] = names.map((name) => made[name]);
    const page = await openPage(t, browser, `${server.url}/admin`);
    await fillIn(page, { Token: TOKEN }, "Use the token");
    const [dialog, row] = [page.getByRole("dialog"), (hasText) => page.locator("tr", { hasText })];
    const act = async (scope, button, fields, confirm = button) => {
      await fillIn(scope, {}, button);
      await inspect(page, `dialog-${confirm}`);
      await fillIn(dialog, fields, confirm);
    };
    const hears = (app, text) => app.take("sChat", ({ message }) => message.includes(text));

    await page.locator("summary").click();
    await act(page, "Announce", { Text: " " });
    await dialog.getByText("text must be one line").waitFor();
    await fillIn(dialog, { Text: markup("t") }, "Announce");
    await hears(ann, markup("t"));
    await act(row(names[1]), "Kick", {});
    await hears(bob, "An admin removed you");
    await act(row(names[2]), "Ban", { "Reason (optional)": markup("r") });
    assert.equal((await cat.closed).code, 1008);
    await shows(page.locator("#bans"), markup("r"));
    await act(page.locator("#bans"), "Unban", {});
    await shows(page, "Nobody is banned.");
    await App.connect(server, "", cat);
    await act(page, "Drain", {});
    await shows(page.locator("#nodes"), "draining");
    await act(page, "Close room", { "Reason (optional)": "lights out" }, "Close");
    await hears(ann, "lights out");
    assert.equal((await server.exited).code, 0);
    await page.getByText("the server does not answer").first().waitFor();
  });

  test("the dashboard warns of a room in slow motion", async (t) => {
    const server = await overloadable(t);
    await (await BareClient.connect(server)).ask({ op: "create", game: "slow" });
    const page = await openPage(t, browser, `${server.url}/admin`, { extraHTTPHeaders: bearer(TOKEN) });
    await shows(page, "Rooms in slow motion, because the CPU is overloaded: 1. They play slow.");
    await shows(page.locator("summary"), "slow motion");
    await inspect(page, "slow-motion");
  });

  test("a page of another site cannot act with a signed-in admin's cookie", async (t) => {
    const server = await host(t);
    const other = await host(t);
    const page = await openPage(t, browser, `${server.url}/admin`);
    await fillIn(page, { Token: TOKEN }, "Use the token");
    await shows(page, "No room is open.");
    // Cookies ignore the port, so the browser does send ours from here.
    await page.goto(`${other.url}/`);
    const target = `${server.url}/admin/api/ban`;
    const post = (url) =>
      fetch(url, { method: "POST", mode: "no-cors", credentials: "include", body: '{"user":"1"}' }).catch(
        () => {},
      );
    const [sent] = await Promise.all([page.waitForRequest(target), page.evaluate(post, target)]);
    assert.match(await sent.headerValue("cookie"), /thinwire-admin=/);
    assert.deepEqual(await list(server, "bans"), []);
  });
});
