// The games' pages on small touch screens.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { guest, host } from "../sdk/harness.js";
import { badLink } from "../support/bad-link.js";
import { PHONE, skip } from "../support/browser.js";
import { until } from "../support/server.js";
import { announce, seatOf, serverWithTemplate, sharedBrowser } from "./harness.js";

const server = await serverWithTemplate();
const open = await sharedBrowser();

const SIZES = [
  [320, 568],
  [568, 320],
  [390, 760],
  [760, 390],
];
const TOOLBAR = "nav > :not(slot), thinwire-toolbar > button";
const PANELS = `${TOOLBAR}, #pad > div, #standings, #map, #banner:not(:empty), #chat, #overlay`;

/** Turns the screen to each size, and checks that what matches `selector` is on it, whole and apart. */
async function assertApart(page, selector) {
  for (const [width, height] of SIZES) {
    await page.setViewportSize({ width, height });
    const boxes = await page.locator(selector).evaluateAll((all) =>
      all
        .filter((it) => it.checkVisibility())
        .map((it) => ({
          name: it.id || it.textContent || it.tagName,
          ...it.getBoundingClientRect().toJSON(),
        })),
    );
    assert.ok(boxes.length >= 8, `only ${boxes.length} things show`);
    const faults = boxes.flatMap((a, index) => {
      const covers = (b) =>
        Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0.5 &&
        Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 0.5;
      const isCut = a.left < 0 || a.top < 0 || a.right > width || a.bottom > height || a.height < 16;
      const covered = boxes.slice(index + 1).filter(covers);
      return [
        ...(isCut ? [`${a.name} is cut off`] : []),
        ...covered.map((b) => `${a.name} covers ${b.name}`),
      ];
    });
    assert.deepEqual(faults, [], `at ${width}x${height}: ${faults}`);
  }
}

describe("on phones", { skip }, () => {
  for (const game of ["arena", "caves", "duel"]) {
    test(`in ${game}, nothing covers anything else, with every panel open`, async (t) => {
      const isExample = game !== "duel";
      const selector = isExample ? PANELS : `${PANELS}, canvas`;
      const [link, first] = [await badLink(t, server), await host(t, server, game)];
      const page = await open(t, `${link.url}/games/${game}/?room=${first.code}`, PHONE);
      await seatOf(page);
      const others = [];
      for (let count = 0; count < 9; count++)
        others.push(await (await guest(t, server, { name: "W".repeat(32) })).join({ code: first.code }));
      await first.leave();
      await page.waitForFunction("room.owner === room.me");
      if (isExample) {
        await page.getByText("Network").tap();
        await page.getByText("round trip").waitFor();
        await page.getByText("Add bot").tap();
        others[0].chat("long ".repeat(40));
        await page.getByText("long long").waitFor();
      }
      await assertApart(page, selector);

      if (game === "caves") {
        const winner = { id: others[0].me, name: "", time: 50 };
        others[0].send({ number: 0, clock: 50, held: 6, time: 50, winner });
        await page.getByText("W wins").waitFor();
      }
      await announce(server, "The server restarts in five minutes. ".repeat(8));
      await page.getByText("Server announcement").waitFor();
      await assertApart(page, selector);

      link.down();
      await page.getByText("Reconnecting").waitFor();
      await assertApart(page, selector);
    });
  }

  test("in ball, nothing covers anything else, in the lobby or in play", async (t) => {
    const selector = `${TOOLBAR}, #pad > div, #score, #sound, #lobby, #pitch, #chat, #overlay`;
    const first = await host(t, server, "ball", { options: { goals: 10 } });
    const page = await open(t, `${server.url}/games/ball/?room=${first.code}`, PHONE);
    await seatOf(page);
    const other = await (await guest(t, server, { name: "W".repeat(32) })).join({ code: first.code });
    other.chat("long ".repeat(40));
    await page.getByText("long long").waitFor();
    await assertApart(page, selector);
    for (const [width, height] of SIZES) {
      await page.setViewportSize({ width, height });
      assert.ok(await page.locator("#lobby").evaluate((it) => it.scrollWidth === it.clientWidth));
      await page.locator("#ready").tap({ trial: true });
    }

    for (const room of [first, other]) room.command("ready", true);
    await page.locator("#ready").tap();
    await page.getByLabel("Stick").waitFor();
    await assertApart(page, selector);
    await announce(server, "The server restarts in five minutes. ".repeat(8));
    await page.getByText("Server announcement").waitFor();
    await assertApart(page, selector);
  });

  test("the network panel starts folded, and help folds by itself and can be brought back", async (t) => {
    const page = await open(t, `${server.url}/games/arena/?new`, PHONE);
    await seatOf(page);
    const [help, figures] = [page.getByText("First to seven wins"), page.getByText("round trip")];
    await figures.waitFor({ state: "attached" });
    assert.equal(await figures.isVisible(), false);
    for (const state of ["visible", "hidden"]) {
      await page.getByText("Network").tap();
      await figures.waitFor({ state });
    }
    await help.waitFor({ state: "hidden" });
    await page.getByLabel("Help").tap();
    await help.waitFor();
  });

  test("the page of `thinwire new` is played by touch", async (t) => {
    const owner = await host(t, server, "duel");
    const page = await open(t, `${server.url}/games/duel/?room=${owner.code}`, PHONE);
    const { me } = await seatOf(page);
    const { y } = await until(() => owner.final.state.runners[me]);
    await page.getByLabel("up", { exact: true }).tap();
    await until(() => owner.final.state.runners[me].y < y);
  });

  test("the home page and the room's dialog fit the screen", async (t) => {
    const [home, game] = [
      await open(t, server.url, PHONE),
      await open(t, `${server.url}/games/duel/?new`, PHONE),
    ];
    await home.getByLabel("Play Arena").waitFor();
    await game.getByTitle("Players and settings").tap();
    for (const [width, height] of SIZES) {
      for (const page of [home, game]) await page.setViewportSize({ width, height });
      assert.equal(await home.evaluate("document.documentElement.scrollWidth"), width);
      const box = await game.locator("dialog").boundingBox();
      assert.ok(box.x >= 0 && box.y >= 0 && box.x + box.width <= width && box.y + box.height <= height);
      await game.getByText("Leave room").tap({ trial: true });
    }
  });
});
