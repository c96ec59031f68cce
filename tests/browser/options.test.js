// A game's options and listing in the page's interface and on the home page.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { newGame } from "../games/workshop.js";
import { host } from "../sdk/harness.js";
import { skip } from "../support/browser.js";
import { SMALL, seatOf, sharedBrowser } from "./harness.js";

const open = await sharedBrowser();

/** The template, with each kind of option and a listing that has markup. Its page asks for five laps. */
async function serveGame(t) {
  const game = await newGame();
  const options = 'options: { track: ["<u>oval</u>", 8], laps: { range: [2, 9] }, fog: "flag" }';
  const listing = 'listing: () => ({ open: true, leader: "<u>ann</u>", nested: { a: 1 } })';
  game.edit("game.js", "export default {", `export default { ${options}, ${listing},`);
  game.edit("page.js", "enter({", "enter({ options: { laps: 5 },");
  game.edit("page.js", "const pen", "globalThis.room = room;\nconst pen");
  return game.serve(t);
}

describe("options", { skip }, () => {
  test("the room's dialog shows them, and finds the room that has those chosen", async (t) => {
    const server = await serveGame(t);
    const wanted = await host(t, server, "duel", { options: { track: 8, laps: 9, fog: true } });
    const page = await open(t, `${server.url}/games/duel/`, SMALL);
    await seatOf(page);
    await page.getByTitle("Players and settings").click();
    for (const text of ["track: <u>oval</u>", "laps: 5", "fog: no"]) await page.getByText(text).waitFor();
    await page.getByText("Play with other options").click();
    await page.getByLabel("Track").selectOption("8");
    await page.getByLabel("Fog").selectOption("yes");
    await page.getByLabel("Laps").fill("10");
    await page.getByText("Find a room").click();
    assert.equal(await page.evaluate("room.status"), "connected");
    await page.getByLabel("Laps").fill("9");
    await page.getByText("Find a room").click();
    await page.waitForURL(`${server.url}/games/duel/?room=${wanted.code}`);
  });

  test("a room's row on the home page has them and its listing, as text", async (t) => {
    const server = await serveGame(t);
    await host(t, server, "duel");
    const page = await open(t, server.url, SMALL);
    const details = await page.locator("#rooms .details", { hasText: "leader" }).textContent();
    assert.deepEqual(details.split(" · ").sort(), [
      "fog: no",
      "laps: 2",
      "leader: <u>ann</u>",
      "track: <u>oval</u>",
    ]);
  });
});
