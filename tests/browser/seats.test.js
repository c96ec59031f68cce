// A page that only calls `connect()` and `join()` keeps its user and its seat.

/* global client, room, connect */

import assert from "node:assert/strict";
import { once } from "node:events";
import { cpSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { GAMES, guest, host, settled, sharedServer } from "../sdk/harness.js";
import { badLink } from "../support/bad-link.js";
import { openTab } from "../support/browser.js";
import { folder, serve, until } from "../support/server.js";
import { inEachBrowser } from "./harness.js";

const PAGE = `<!doctype html><script type="module">
import { connect } from "/thinwire.js";
const client = await connect();
Object.assign(globalThis, { connect, client, room: await client.join() });
</script>`;

const games = folder();
cpSync(join(GAMES[1], "tally"), join(games, "tally"), { recursive: true });
writeFileSync(join(games, "tally/index.html"), PAGE);
const args = ["--games", games];
const server = await sharedServer({ args });

const address = ({ url }, { code } = {}) => `${url}/games/tally/${code ? `?room=${code}` : ""}`;

async function seatOf(page) {
  await page.waitForFunction(() => globalThis.room);
  return page.evaluate(() => ({ user: client.user, code: room.code, me: room.me, owner: room.owner }));
}

const reload = async (page) => (await page.reload(), seatOf(page));

/** A reverse proxy for `upstream` that answers 502 while it is down, and counts the handshakes that it refused. */
async function gateway(t, upstream) {
  const badGateway = createServer((_, response) => response.writeHead(502).end());
  const way = { refusedHandshakes: 0 };
  badGateway.on("upgrade", (_, socket) => {
    way.refusedHandshakes++;
    socket.on("error", () => {}).end("HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n");
  });
  await once(badGateway.listen(0, "127.0.0.1"), "listening");
  t.after(() => (badGateway.close(), badGateway.closeAllConnections()));
  const target = { port: upstream.port };
  const link = await badLink(t, target);
  const route = (port) => ((target.port = port), link.cut());
  return Object.assign(way, {
    url: link.url,
    down: () => route(badGateway.address().port),
    up: () => route(upstream.port),
  });
}

inEachBrowser((open, browser) => {
  test("a lone player who reloads is the same user, in the same room and seat, with the same state", async (t) => {
    const page = await open(t, address(await serve(t, { args })));
    const before = await seatOf(page);
    await page.evaluate(() => room.command("note", "scored"));
    await page.waitForFunction(() => room.final.state.players[room.me]?.notes.length);
    assert.deepEqual(await reload(page), before);
    assert.deepEqual(await page.evaluate(() => room.state.players[room.me].notes), ["scored"]);
  });

  test("a reload takes its seat from a connection that the server still thinks alive", async (t) => {
    const owner = await host(t, server, "tally", { maxPlayers: 2 });
    const link = await badLink(t, server);
    const page = await open(t, address(link, owner));
    const before = await seatOf(page);
    link.freezeWebSockets();
    assert.deepEqual(await reload(page), before);
    assert.equal(owner.members.size, 2);
  });

  test("two tabs are one user in two seats, and each reloads into its own", async (t) => {
    const owner = await host(t, server, "tally");
    const first = await open(t, address(server, owner));
    const firstSeat = await seatOf(first);
    // A window that a page opens starts with a copy of its sessionStorage, as a duplicated tab does.
    assert.deepEqual(await reload(first), firstSeat);
    const copied = await first.evaluate(() => Object.entries(sessionStorage));
    const second = await openTab(first, `${server.url}/assets/icon.svg`);
    await second.evaluate((entries) => entries.forEach((entry) => sessionStorage.setItem(...entry)), copied);
    await second.goto(address(server, owner));
    const secondSeat = await seatOf(second);
    assert.deepEqual(secondSeat.user, firstSeat.user);
    assert.notEqual(secondSeat.me, firstSeat.me);
    assert.deepEqual(await Promise.all([reload(first), reload(second)]), [firstSeat, secondSeat]);
  });

  test("a closed tab shows as away, and the user's next tab has its seat", async (t) => {
    const owner = await host(t, server, "tally");
    const blank = await open(t);
    const tab = await openTab(blank, address(server, owner));
    const before = await seatOf(tab);
    await tab.close();
    await until(() => owner.members.get(before.me)?.away, "the seat to be away", 8);
    await blank.goto(address(server, owner));
    assert.deepEqual(await seatOf(blank), before);
  });

  test("a second connect is another guest, and a guest keeps their id under a new name", async (t) => {
    const page = await open(t, address(server, await host(t, server, "tally")));
    const { user } = await seatOf(page);
    const another = (options) => page.evaluate(async (it) => (await connect(it)).user, options);
    const [second, bot] = [await another({}), await another({ remember: false })];
    assert.equal(new Set([user.id, second.id, bot.id]).size, 3);

    await page.evaluate(() => client.close());
    assert.equal(await page.evaluate(() => connect({ name: "a\nb" }).catch(({ code }) => code)), "login");
    assert.deepEqual(await another({ name: "Ada" }), { id: user.id, name: "Ada" });
    assert.deepEqual((await reload(page)).user, { id: user.id, name: "Ada" });
    assert.deepEqual(await another({}), second);
  });

  test("a guest whose token is refused starts again under the same name", async (t) => {
    const first = await serve(t, { args });
    const page = await open(t, address(first));
    const { user } = await seatOf(page);
    await first.kill();
    await serve(t, { args, listen: `127.0.0.1:${first.port}` });
    const after = (await reload(page)).user;
    assert.notEqual(after.id, user.id);
    assert.equal(after.name, user.name);
  });

  test("a page plays where the browser blocks storage", async (t) => {
    const page = await open(t);
    await page.addInitScript(() => {
      const get = () => JSON.parse("denied");
      for (const area of ["localStorage", "sessionStorage"]) Object.defineProperty(globalThis, area, { get });
    });
    await page.goto(address(server, await host(t, server, "tally")));
    assert.notEqual((await seatOf(page)).user.id, (await reload(page)).user.id);
  });

  if (browser !== "Firefox") return;
  test("a seat is resumed after 25 seconds behind a proxy that answers 502", async (t) => {
    const owner = await (await guest(t, server)).create("tally");
    const proxy = await gateway(t, server);
    const page = await open(t);
    const probed = page.waitForResponse((response) => response.request().method() === "HEAD");
    await page.goto(address(proxy, owner));
    const { me } = await seatOf(page);
    await probed;
    proxy.down();
    await sleep(25_000);
    proxy.up();
    await page.waitForFunction(() => room.status !== "reconnecting");
    assert.equal(proxy.refusedHandshakes, 1);
    await page.evaluate(() => room.command("note", "back"));
    await until(() => settled(owner, me)?.notes.length);
  });
});
