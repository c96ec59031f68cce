// One browser for a whole file or suite of tests.

import assert from "node:assert/strict";
import { after, describe } from "node:test";
import { newGame } from "../games/workshop.js";
import { sharedServer } from "../sdk/harness.js";
import { CHROMIUM, FIREFOX, launch, openPage, skip } from "../support/browser.js";

/** Returns `open(t, url, device)`, which opens a page in Chromium. */
export async function sharedBrowser() {
  const browser = skip ? undefined : await launch();
  after(() => browser?.close());
  return (t, url, device) => openPage(t, browser, url, device);
}

/**
 * Makes a suite for Chromium and one for Firefox. `define(open, name)` declares the tests of each, where
 * `open(t, url, device)` opens a page in the browser of that name.
 */
export function inEachBrowser(define) {
  for (const { name, skip, launch } of [CHROMIUM, FIREFOX]) {
    describe(`in ${name}`, { skip }, () => {
      let launched;
      after(async () => (await launched)?.close());
      define(async (t, url, device) => openPage(t, await (launched ??= launch()), url, device), name);
    });
  }
}

/** Drawing in software is slow, and a small page keeps the tests quick. */
export const SMALL = { viewport: { width: 480, height: 360 } };

const ADMIN_TOKEN = "a token for the tests of pages";

/** One server for a whole file, with the examples and `duel` from `thinwire new`, whose room is a global too. */
export async function serverWithTemplate() {
  const game = await newGame("duel");
  game.edit("page.js", "const pen", "globalThis.room = room;\nconst pen");
  return sharedServer({ args: ["--games", game.cwd], env: { THINWIRE_ADMIN_TOKEN: ADMIN_TOKEN } });
}

/** Says a line in every room of such a server, as its operator. */
export async function announce({ url }, text) {
  const headers = { authorization: `Bearer ${ADMIN_TOKEN}`, "content-type": "application/json" };
  const response = await fetch(`${url}/admin/api/announce`, {
    method: "POST",
    headers,
    body: JSON.stringify({ text }),
  });
  assert.ok(response.ok, await response.text());
}

/** Waits until an example game's page has its seat, and returns its `{ code, me }`. */
export async function seatOf(page) {
  await page.waitForSelector("#pad", { state: "attached" });
  return page.evaluate(() => ({ code: globalThis.room.code, me: globalThis.room.me }));
}

/** The left edge of what a page's canvas shows in one colour, or `undefined` if there is none. */
export const leftEdge = (page, [red, green, blue]) =>
  page.evaluate(
    (color) => {
      const { data, width } =
        document.querySelector("canvas")?.getContext("2d").getImageData(0, 0, 800, 600) ?? {};
      let edge;
      for (let at = 0; at < data?.length; at += 4) {
        const isMatch = data[at + 3] === 255 && color.every((value, index) => data[at + index] === value);
        if (isMatch) edge = Math.min(edge ?? Infinity, (at / 4) % width);
      }
      return edge;
    },
    [red, green, blue],
  );

/** The colours of the players in the games that `thinwire new` writes. */
export const MINE = [64, 224, 208];
export const THEIRS = [250, 128, 114];
