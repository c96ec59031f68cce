// The home page, and players' words on every page.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { describe, test } from "node:test";
import { newGame } from "../games/workshop.js";
import { badLink } from "../support/bad-link.js";
import { PHONE, skip } from "../support/browser.js";
import { serve, until } from "../support/server.js";
import { guest, sharedServer } from "../sdk/harness.js";
import { seatOf, sharedBrowser } from "./harness.js";

const server = await sharedServer();
const open = await sharedBrowser();

describe("the home page", { skip }, () => {
  test("a visitor picks a name and a game, and a friend finds the room and follows its link", async (t) => {
    const first = await open(t, server.url);
    await first.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    await first.getByText("Nobody is playing yet").waitFor();
    await first.getByPlaceholder("Your name").fill("Zoë");
    await first.getByLabel("Play Arena").click();
    const { code } = await seatOf(first);
    await first.locator("#standings").getByText("Zoë").waitFor();
    await first.getByText("Invite").click();
    await first.getByText("Link copied").waitFor();
    const link = await first.evaluate(() => navigator.clipboard.readText());

    const friend = await open(t, server.url, PHONE);
    const row = friend.locator("#rooms li", { hasText: `1 of 16 players · ${code}` });
    await row.waitFor();
    assert.equal(await friend.evaluate(() => document.documentElement.scrollWidth), PHONE.viewport.width);
    await row.getByText("Join").tap();
    assert.deepEqual([await seatOf(friend), friend.url()], [{ code, me: 2 }, link]);
  });

  test("any game has its page's description and picture", async (t) => {
    const game = await newGame();
    game.edit(
      "index.html",
      /content="A small.*"/,
      'content="<u>Coins</u> &amp; more" /><meta property="og:image" content="a b.svg"',
    );
    writeFileSync(game.path("a b.svg"), '<svg xmlns="http://www.w3.org/2000/svg" />');
    const { url } = await game.serve(t);
    const page = await open(t);
    const picture = page.waitForResponse(`${url}/games/duel/a%20b.svg`);
    await page.goto(url);
    assert.equal((await picture).status(), 200);
    assert.equal(
      await page.locator("article", { hasText: /duel/ }).locator("p").textContent(),
      "<u>Coins</u> & more",
    );
    await page.locator("article", { hasText: "Arena" }).getByText("Duel round a star").waitFor();
  });

  test("a name that is typed just before Play reaches a page that only connects, on a slow link", async (t) => {
    const game = await newGame();
    writeFileSync(
      game.path("page.js"),
      'import { connect } from "/thinwire.js"; globalThis.client = await connect();',
    );
    const page = await open(t, (await badLink(t, await game.serve(t), { delayMs: 100 })).url);
    await page.getByLabel("Play duel").waitFor();
    await page.getByPlaceholder("Your name").fill("Zoë");
    await page.getByLabel("Play duel").click();
    await page.waitForFunction("globalThis.client");
    assert.equal(await page.evaluate("client.user.name"), "Zoë");
  });

  test("a name that the server refuses is explained, and is not kept", async (t) => {
    const page = await open(t, server.url);
    const name = page.getByPlaceholder("Your name");
    await name.fill("[admin]");
    await name.press("Enter");
    await until(async () => /square brackets/.test(await name.evaluate((it) => it.validationMessage)));
    await page.getByLabel("Play Caves").click();
    await seatOf(page);
    assert.match(await page.evaluate("room.members.get(room.me).name"), /^Guest/);
  });

  test("a server that is out of reach is said to be, without its socket's address", async (t) => {
    const link = await badLink(t, server);
    const page = await open(t, link.url);
    await page.getByLabel("Play Arena").waitFor();
    link.down();
    assert.match(await page.locator("#problem:visible").textContent(), /^Cannot reach the server[^:]*$/);
    link.up();
    await page.locator("#problem").waitFor({ state: "hidden" });
  });

  test("a server that takes no guests says so", async (t) => {
    const page = await open(t, (await serve(t, { args: ["--guests", "none"] })).url);
    assert.match(await page.locator("#problem:visible").textContent(), /guests/);
  });

  for (const game of ["arena", "caves"]) {
    test(`a name, a title and chat stay text, at home and in ${game}`, async (t) => {
      const [name, title, line] = ["<u>ada</u>&amp;", '"><u>room</u>', "<u>hi</u><img src=x>"];
      const room = await (await guest(t, server, { name })).create(game, { title });
      const page = await open(t, server.url);
      const row = page.locator("#rooms li", { hasText: room.code });
      assert.equal(await row.locator("strong").textContent(), title);
      assert.equal(await page.locator("u").count(), 0);
      await row.getByText("Join").click();
      await seatOf(page);
      room.chat(line);
      await page.getByRole("log").getByText(`${name}: ${line}`).waitFor();
      await page.locator("#standings").getByText(name).waitFor();
      assert.equal(await page.locator("u, img").count(), 0);

      const heard = [];
      room.on("chat", ({ text }) => heard.push(text));
      await page.keyboard.press("Enter");
      await page.keyboard.type("a w d");
      await page.keyboard.press("Enter");
      await until(() => heard.includes("a w d"));
    });
  }
});
