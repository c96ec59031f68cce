// Real pages on WebTransport, through a UDP relay that loses packets.

/* global room, sent, received, statuses */

import assert from "node:assert/strict";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { GAMES, guest } from "../sdk/harness.js";
import { badLink } from "../support/bad-link.js";
import { serveWithBadUdp } from "../support/bad-udp.js";
import { folder, serve, until } from "../support/server.js";
import { inEachBrowser } from "./harness.js";

// It keeps sending itself numbered messages: mostly small, some for two datagrams, and some too large for any.
const PAGE = `<!doctype html><script type="module">
import { connect } from "/thinwire.js";
const query = new URLSearchParams(location.search);
if (query.has("without")) delete globalThis.WebTransport;
const own = query.has("own") ? class extends WebSocket {} : undefined;
const room = await (await connect({ WebSocket: own })).join("tally");
const [sent, received, statuses] = [[], [], []];
room.on("message", ([number]) => received.push(number));
room.on("change", () => statuses.push(room.status));
const timer = setInterval(() => {
  room.send([sent.length, "x".repeat({ 8: 1500, 9: 6000 }[sent.length % 10] ?? 0)], room.me);
  sent.push(sent.length);
}, 40);
Object.assign(globalThis, { room, sent, received, statuses, stop: () => clearInterval(timer) });
</script>`;

const games = folder();
cpSync(join(GAMES[1], "tally"), join(games, "tally"), { recursive: true });
writeFileSync(join(games, "tally/index.html"), PAGE);
const args = ["--games", games];

const isOn = (page, transport) => page.waitForFunction(`globalThis.room?.stats.transport === "${transport}"`);

async function assertAllCameBack(page) {
  await page.waitForFunction(() => globalThis.sent?.length >= 20);
  await page.evaluate(() => stop());
  await page.waitForFunction(() => received.length >= sent.length);
  const seen = await page.evaluate(() => ({ sent, received, statuses, status: room.status }));
  assert.deepEqual(seen.received, seen.sent);
  assert.deepEqual(new Set([seen.status, ...seen.statuses]), new Set(["connected"]));
}

inEachBrowser((open, browser) => {
  test("nothing is lost or repeated when UDP is lossy, then cut, then back", async (t) => {
    const { server, udp } = await serveWithBadUdp(t, 10, { args });
    const page = await open(t, `${server.url}/games/tally/`);
    await isOn(page, "webtransport");
    await page.waitForFunction(() => sent.length > 60 && room.stats.loss > 0.02 && room.stats.loss < 0.3);
    udp.dropsEvery = 1;
    await isOn(page, "websocket");
    udp.dropsEvery = 10;
    await isOn(page, "webtransport");
    await assertAllCameBack(page);
    await page.evaluate(() => room.leave());
    assert.equal(await page.evaluate(() => room.stats.transport), "websocket");
  });

  test("a clean link goes back to its WebSocket, until that stalls", async (t) => {
    const { server, udp } = await serveWithBadUdp(t, 0, { args });
    const link = await badLink(t, server);
    const page = await open(t, `${link.url}/games/tally/`);
    await until(() => udp.packetsUp > 100, "the test of the link");
    await page.waitForFunction(() => room.stats.transport === "websocket" && !("loss" in room.stats));
    udp.dropsEvery = 10;
    const stalls = setInterval(() => link.stall(Math.random() * 900), 1000);
    t.after(() => clearInterval(stalls));
    await page.waitForFunction(() => room.stats.transport === "webtransport" && room.stats.loss > 0);
    await assertAllCameBack(page);
  });

  test("what a page sends just before it leaves arrives, although its datagram is lost", async (t) => {
    const { server, udp } = await serveWithBadUdp(t, 0, { args: [...args, "--webtransport", "always"] });
    const other = await (await guest(t, server)).join("tally");
    const heard = [];
    other.on("message", (value) => heard.push(value));
    const page = await open(t, `${server.url}/games/tally/`);
    await isOn(page, "webtransport");
    udp.dropsEvery = 1;
    await page.evaluate(() => (room.send("goodbye"), room.leave()));
    await until(() => heard.includes("goodbye"));
  });

  test("if its module does not load, play goes on", async (t) => {
    const { server, udp } = await serveWithBadUdp(t, 0, { args });
    const page = await open(t);
    let wasAsked = false;
    await page.route("**/play/datagrams.js", (route) => ((wasAsked = true), route.fulfill({ status: 404 })));
    await page.goto(`${server.url}/games/tally/`);
    await until(() => wasAsked);
    await assertAllCameBack(page);
    assert.equal(udp.packetsUp, 0);
  });

  test("with UDP blocked, play goes on", async (t) => {
    const { server, udp } = await serveWithBadUdp(t, 1, { args });
    const page = await open(t, `${server.url}/games/tally/`);
    await until(() => udp.packetsUp > 0, "a handshake");
    await assertAllCameBack(page);
    assert.deepEqual(await page.evaluate(() => [room.stats.transport, "loss" in room.stats]), [
      "websocket",
      false,
    ]);
  });

  test("a browser without WebTransport, or a page with its own WebSocket, is offered none", async (t) => {
    const { server, udp } = await serveWithBadUdp(t, 0, { args });
    for (const query of ["without", "own"]) {
      const page = await open(t, `${server.url}/games/tally/?${query}`);
      await assertAllCameBack(page);
      const loaded = await page.evaluate(() =>
        performance.getEntriesByType("resource").map(({ name }) => name),
      );
      assert.ok(
        loaded.some((it) => it.endsWith("/seat.js")) && !loaded.some((it) => it.includes("datagrams")),
      );
    }
    assert.equal(udp.packetsUp, 0);
  });

  test("a page at localhost has it with no settings, and again after a restart", async (t) => {
    const server = await serve(t, { args: [...args, "--webtransport", "always"] });
    // The tests' Firefox has no DNS.
    const host = browser === "Firefox" ? "127.0.0.1" : "localhost";
    const page = await open(t);
    await page.route(`http://localhost:${server.port}/**`, (route) => route.continue());
    await page.goto(`http://${host}:${server.port}/games/tally/`);
    await isOn(page, "webtransport");
    const restarted = server.restart();
    await isOn(page, "websocket");
    await restarted;
    await isOn(page, "webtransport");
  });
});
