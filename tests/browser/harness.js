// One Chromium for a whole file of tests.

import { after } from "node:test";
import { launch, openPage, skip } from "../support/browser.js";

/** Returns `open(t, url, device)`. */
export async function sharedBrowser() {
  const browser = skip ? undefined : await launch();
  after(() => browser?.close());
  return (t, url, device) => openPage(t, browser, url, device);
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
