// A Caves race in real pages. tests/games/caves.test.js has the race's rules.

/* global race */

import assert from "node:assert/strict";
import { test } from "node:test";
import { sharedServer } from "../sdk/harness.js";
import { until } from "../support/server.js";
import { SMALL, inEachBrowser, seatOf } from "./harness.js";

const server = await sharedServer();

/** Puts the page's runner on each of its next crystals in turn. */
async function take(page, crystals) {
  for (let count = 0; count < crystals; count++) {
    const held = await page.evaluate(
      () => Object.assign(race.runner, race.cave.crystals[race.runner.held]).held,
    );
    await page.waitForFunction((held) => race.runner.held > held, held);
  }
}

const standingsMatch = (page, pattern) =>
  until(
    async () => pattern.test(await page.locator("#standings").textContent()),
    `standings like ${pattern}`,
  );

inEachBrowser((open) => {
  test("a race ends with its winner on top, and reloads lose nothing", async (t) => {
    const owner = await open(t, `${server.url}/games/caves/?new`, SMALL);
    const { code } = await seatOf(owner);
    await owner.getByText("Start race").click();
    await owner.waitForFunction(() => race.clock > 0);
    await take(owner, 2);
    const before = await owner.evaluate(() => race.clock);
    await owner.reload();
    await standingsMatch(owner, /^Guest \d+◆ 2\/6$/);
    assert.ok((await owner.evaluate(() => race.clock)) > before);

    const other = await open(t, `${server.url}/games/caves/?room=${code}`, SMALL);
    await standingsMatch(other, /◆ 2\/6.*◆ 0\/6/);
    const name = await other.evaluate("room.members.get(room.me).name");
    await take(other, 6);
    await owner.getByText(`${name} wins`).waitFor();
    await take(owner, 4);
    const result = new RegExp(`^${name}★ [\\d.]+ sGuest \\d+\\.\\d s$`);
    for (const page of [owner, other]) {
      await page.reload();
      await standingsMatch(page, result);
    }
    await other.getByText("Start race").click();
    await standingsMatch(owner, /◆ 0\/6.*◆ 0\/6/);
  });
});
