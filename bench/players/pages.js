// Players in real pages, who change their input four times a second. It prints a report of `thinwire load`'s form.
//
// usage: pages.js chromium|firefox URL ROOMS PLAYERS SECONDS

import { setTimeout as sleep } from "node:timers/promises";
import { chromium, firefox } from "playwright-core";
import { UNTIMED_MS, percentiles } from "./ledger.js";

/** @import { JSHandle } from "playwright-core" */
/** @import { Player } from "../games/serial/page.js" */

/** Time for the last page's link to be tested, which `thinwire load` waits for too. */
const LINK_TEST_MS = 4000;

const [name, server, rooms, players, seconds] = process.argv.slice(2);
const browser = await (name === "firefox"
  ? firefox.launch({ executablePath: process.env.FIREFOX ?? "/usr/bin/firefox-esr", channel: "moz-firefox" })
  : chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" }));

/** Only a secure context has WebTransport, so the page itself comes from loopback. */
async function openPage(code = "") {
  const page = await browser.newPage();
  await page.goto(
    `http://127.0.0.1:${new URL(server).port}/games/serial/?${new URLSearchParams({ server, code })}`,
  );
  return /** @type {JSHandle<Player>} */ (await page.waitForFunction("globalThis.player"));
}

const seated = [];
for (let room = 0; room < Number(rooms); room++) {
  const pages = [await openPage()];
  const code = await pages[0].evaluate(({ code }) => code);
  while (pages.length < Number(players)) pages.push(await openPage(code));
  seated.push(pages);
}
await sleep(LINK_TEST_MS);
console.error("Everyone is seated.");
const timedFrom = Date.now() + UNTIMED_MS;
const play = (/** @type {JSHandle<Player>} */ page) =>
  page.evaluate(({ play }, time) => play(time), Number(seconds));
const played = await Promise.all(seated.map((pages) => Promise.all(pages.map(play))));
await browser.close();

const delays = [];
let [lost, wrong] = [0, 0];
for (const room of played) {
  for (const [receiver, sender] of room.flatMap((one) => room.map((other) => [one, other]))) {
    if (receiver === sender) continue;
    const got = receiver.received.filter(({ player }) => player === sender.player);
    lost += sender.sent.length - got.length;
    wrong += got.filter(({ serial }, index) => serial !== index + 1).length;
    const timed = got.filter(({ serial }) => sender.sent[serial - 1] >= timedFrom);
    delays.push(...timed.map(({ serial, at }) => at - sender.sent[serial - 1]));
  }
}
const onWebTransport = played.flat().filter(({ transport }) => transport === "webtransport").length;
console.log(JSON.stringify({ lost, wrong, onWebTransport, delayMs: { input: percentiles(delays) } }));
