// The home page, and players' words on every page.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { PHONE, skip } from "../support/browser.js";
import { serve, until } from "../support/server.js";
import { guest, host, sharedServer } from "../sdk/harness.js";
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

  test("a code leads to a room that is not listed, and a wrong one is explained", async (t) => {
    const page = await open(t, server.url);
    const enterCode = async (code) => {
      await page.getByLabel("Room code").fill(code);
      await page.keyboard.press("Enter");
    };
    await enterCode("nope");
    await page.getByText("no room has that code").waitFor();
    const room = await host(t, server, "caves", { unlisted: true });
    await enterCode(room.code.toLowerCase());
    assert.equal((await seatOf(page)).code, room.code);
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
