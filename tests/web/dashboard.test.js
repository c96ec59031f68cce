// The dashboard must not mislead: rows stay put, and each dialog says whom it concerns and what will happen.

import assert from "node:assert/strict";
import { mkdirSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { SECRET, run } from "../noita/app.js";
import { DESKTOP, PHONE, launch, openPage, skip } from "../support/browser.js";
import { until } from "../support/server.js";
import { DEVICES, fillIn, inspect, shows } from "./forms.js";
import { PASSWORD, TOKEN, act, host, list, logIn, player, user } from "./site.js";

const NOITA = { env: { JWT_SECRET: SECRET } };

/** Rooms with one title, whose owners are "player 0" and so on. */
async function openRooms(t, server, count) {
  const rooms = [];
  while (rooms.length < count) {
    const client = await player(t, server, `player ${rooms.length}`);
    rooms.push(await client.create("caves", { title: "Caves" }));
  }
  return rooms;
}

const closeRoom = (server, { code }) => act(server, "close", { room: { dialect: "native", id: code } });
const rowOf = (page, { code }) => page.locator("details", { hasText: code });
const topOf = async (locator) => Math.round((await locator.boundingBox()).y);
const says = (scope, text) => scope.getByText(text).first().waitFor();

/** Waits until the page has drawn a list that it asked for after this call. */
async function refreshed(page) {
  const next = () => new Promise((resolve) => addEventListener("refreshed", () => resolve(), { once: true }));
  for (let n = 0; n < 2; n++) await page.evaluate(next);
}

describe("the dashboard", { skip, concurrency: 2 }, () => {
  let browser;
  before(async () => (browser = await launch()));
  after(() => browser.close());

  async function signIn(t, server, device = DESKTOP) {
    const page = await openPage(t, browser, `${server.url}/admin`, device);
    await fillIn(page, { Token: TOKEN }, "Use the token");
    await shows(page, "serving");
    return [page, page.getByRole("dialog")];
  }

  test("a click lands on the room that it was aimed at, whatever happens above it", async (t) => {
    const server = await host(t);
    const rooms = await openRooms(t, server, 4);
    const [page, dialog] = await signIn(t, server, { viewport: { width: 1280, height: 1400 } });
    for (const room of rooms.slice(1)) await rowOf(page, room).locator("summary").click();
    const close = rowOf(page, rooms[2]).getByRole("button", { name: "Close room" });
    await close.focus();
    await close.hover();
    const { x, y } = await close.boundingBox();

    await closeRoom(server, rooms[0]);
    await shows(rowOf(page, rooms[0]), "ended");
    await (await player(t, server, "newcomer")).join({ code: rooms[1].code });
    await (await player(t, server, "friend")).join({ code: rooms[2].code });
    await shows(page, "friend");
    assert.ok(Math.abs((await topOf(close)) - y) <= 1);
    assert.ok(await close.evaluate((it) => it === document.activeElement));

    await page.mouse.click(x + 10, y + 10);
    await says(dialog, `In Caves (${rooms[2].code}): player 2 (owner), friend.`);
    await fillIn(dialog, {}, "Close");
    await until(async () => (await list(server, "rooms")).length === 2);
    assert.deepEqual(
      (await list(server, "rooms")).map(({ id }) => id),
      [rooms[1].code, rooms[3].code],
    );

    // The row of a room that has ended goes once the operator is elsewhere.
    await page.mouse.move(0, 0);
    await rowOf(page, rooms[0]).waitFor({ state: "detached" });
  });

  test("on a phone it stays where it was scrolled to, and links lead past a long list", async (t) => {
    const server = await host(t);
    const rooms = await openRooms(t, server, 25);
    const [page] = await signIn(t, server, PHONE);
    assert.match(
      await rowOf(page, rooms[3]).locator("summary").innerText(),
      /1 of \d+\s*· owner player 3\s*· (just opened|\d+ min old)/,
    );
    await says(page, "20 of 25 are shown.");
    await fillIn(page, {}, "Show more");
    await rowOf(page, rooms[24]).waitFor();
    await page.getByRole("link", { name: "Bans" }).tap();
    const bans = page.getByRole("heading", { name: "Bans" });
    const top = await topOf(bans);
    assert.ok(top > 0 && top < PHONE.viewport.height, `${top}`);
    for (const room of rooms.slice(0, 10)) await closeRoom(server, room);
    await rowOf(page, rooms[9]).waitFor({ state: "detached" });
    assert.ok(Math.abs((await topOf(bans)) - top) <= 2);
    assert.ok((await topOf(page.getByRole("link", { name: "Rooms" }))) >= 0);

    const again = await page.context().newPage();
    await again.goto(page.url());
    await rowOf(again, rooms[24]).waitFor();
    await refreshed(again);
    assert.ok((await topOf(again.getByRole("heading", { name: "Bans" }))) < PHONE.viewport.height);
    await again.getByLabel("Find a room").fill("player 1");
    assert.equal(await again.locator("details").count(), 10);
  });

  test("an open dialog follows its room, and cannot act once that has ended", async (t) => {
    const server = await host(t);
    const [room] = await openRooms(t, server, 1);
    const [page, dialog] = await signIn(t, server);
    await page.locator("summary").click();
    await fillIn(page, {}, "Kick");
    await says(dialog, "Nobody else is in the room");
    await dialog.getByLabel("Reason").fill("half a sen");
    await (await player(t, server, "friend")).join({ code: room.code });
    await says(dialog, "They are the owner. The room stays open");
    await closeRoom(server, room);
    await says(dialog, "This room has ended.");
    assert.ok(await dialog.getByRole("button", { name: "Kick" }).isDisabled());
    assert.equal(await dialog.getByLabel("Reason").inputValue(), "half a sen");
  });

  for (const [size, device] of DEVICES) {
    test(`it marks a Noita host, ends a run, and warns that a kick closes the room, on a ${size}`, async (t) => {
      const server = await host(t, NOITA);
      const { id, bob } = await run(server, ["ann", "bob"]);
      const [page, dialog] = await signIn(t, server, device);
      await page.locator("summary", { hasText: "run in progress" }).click();
      await fillIn(page.locator("tr", { hasText: "bob" }), {}, "Kick");
      await says(dialog, "They can join again.");
      await fillIn(dialog, {}, "Cancel");
      await fillIn(page.locator("tr", { hasText: "ann host" }), {}, "Ban");
      await says(dialog, "this closes the room for everyone and ends its run");
      await inspect(page, `ban-host-${size}`);
      await fillIn(dialog, {}, "Cancel");

      await fillIn(page, {}, "End run");
      await says(dialog, `(${id.slice(0, 8)}): ann (host), bob.`);
      await fillIn(dialog, {}, "End run");
      await bob.take("sChat", ({ message }) => message === "An admin has ended the run.");
      await bob.take("sChat", ({ message }) => /statistics are at/.test(message));
      await shows(page, "no run");

      await fillIn(page.locator("tr", { hasText: "ann host" }), {}, "Kick");
      await says(dialog, "this closes the room for everyone.");
      assert.doesNotMatch(await dialog.innerText(), /join again/);
      await fillIn(dialog, {}, "Kick");
      await bob.take("sRoomDeleted");
    });
  }

  test("kicking the host of a kept room passes the role on, as its dialog says", async (t) => {
    const server = await host(t, { ...NOITA, args: ["--keep-runs"] });
    await run(server, ["ann", "bob"]);
    const [page, dialog] = await signIn(t, server);
    await page.locator("summary").click();
    await fillIn(page.locator("tr", { hasText: "ann host" }), {}, "Kick");
    await says(dialog, "The room stays open, and gets another host.");
    await fillIn(dialog, {}, "Kick");
    await says(page.locator("summary"), "host bob");
    await shows(page.locator("tr", { hasText: "ann" }), "left");
  });

  test("it bans by name, asks which of two is meant, and refuses a name that nobody has", async (t) => {
    const server = await host(t);
    await user(server, ["add", "mallory"]);
    await (await player(t, server, "Mallory")).create("caves");
    const [page, dialog] = await signIn(t, server, PHONE);
    await fillIn(page, {}, "Ban a user");
    await fillIn(dialog, { "Name or id": "malory" }, "Find");
    await says(dialog.getByRole("alert"), "No account, connected player or banned user has that name.");
    await fillIn(dialog, { "Name or id": " mallory " }, "Find");
    await shows(dialog, "guest, connected");
    await inspect(page, "find-user");
    await fillIn(dialog.locator("tr", { hasText: "account, offline" }), {}, "Choose");
    await fillIn(dialog, {}, "Ban");
    await shows(page.locator("#bans"), "mallory");
    assert.equal((await logIn(server, "account", "mallory")).status, 403);

    await fillIn(page, {}, "Ban a user");
    await fillIn(dialog, { "Name or id": "12345" }, "Find");
    await says(dialog, "The server knows nobody with this id.");
  });

  test("a dialog cannot be confirmed by a double tap, and a ban names a guest who has just left", async (t) => {
    const server = await host(t);
    const [room] = await openRooms(t, server, 1);
    const troll = await player(t, server, "troll");
    await troll.join({ code: room.code });
    const [page, dialog] = await signIn(t, server, PHONE);
    await page.locator("summary").click();
    const wasDisabled = await page
      .locator("tr", { hasText: "troll" })
      .getByRole("button", { name: "Ban" })
      .evaluate((ban) => {
        ban.click();
        return document.querySelector("dialog .primary").disabled;
      });
    assert.ok(wasDisabled);
    await act(server, "kick", { user: troll.user.id });
    troll.close();
    await until(async () => (await list(server, "users?find=troll")).length === 0);
    await fillIn(dialog, {}, "Ban");
    await shows(page.locator("#bans"), "troll");

    await fillIn(page, {}, "Ban a user");
    await fillIn(dialog, { "Name or id": "troll" }, "Find");
    await says(dialog, "They are banned already.");
  });

  test("it bans an unseen id of any form where a site shares its secret, and searches many bans", async (t) => {
    const server = await host(t, NOITA);
    for (let id = 100; id < 130; id++) await act(server, "ban", { user: `${id}` });
    await user(server, ["add", "user_abc"]);
    const [page, dialog] = await signIn(t, server, PHONE);
    await says(page, "20 of 30 are shown.");
    await fillIn(page, {}, "Ban a user");
    await fillIn(dialog, { "Name or id": "user_abc" }, "Find");
    await shows(dialog, "account, offline");
    await inspect(page, "unseen-id");
    await fillIn(dialog, {}, "Use it as an id");
    await says(dialog, "The server knows nobody with this id.");
    await fillIn(dialog, {}, "Ban");
    await says(page, "20 of 31 are shown.");
    await page.getByLabel("Find a ban").fill("abc");
    await shows(page.locator("#bans"), "user_abc");
    await inspect(page, "bans");
  });

  test("it searches recordings, and advises --record only while that is off", async (t) => {
    const [off, on] = [await host(t), await host(t, { args: ["--record"] })];
    await says((await signIn(t, off))[0], "Start the server with --record");
    const [page] = await signIn(t, on);
    await says(page, "Recording is on");
    assert.doesNotMatch(await page.innerText("#recordings"), /--record/);

    mkdirSync(join(on.data, "recordings"), { recursive: true });
    for (let n = 100; n < 250; n++) writeFileSync(join(on.data, `recordings/caves-R${n}-1.ndjson.zst`), "");
    await page.reload();
    await says(page, "20 of 150 are shown.");
    await page.getByLabel("Find a recording").fill("caves r101");
    await refreshed(page);
    assert.deepEqual(await page.locator("#recordings a").allInnerTexts(), ["caves-R101-1.ndjson.zst"]);

    utimesSync(join(on.data, "recordings/caves-R200-1.ndjson.zst"), 0, new Date(2021, 0, 3, 12));
    await page.reload();
    await says(page, "20 of 150 are shown.");
    for (const [date, count] of [
      ["2021-01-03", 1],
      ["Jan 3, 2021", 1],
      ["Jan 2 2021", 0],
    ]) {
      await page.getByLabel("Find a recording").fill(date);
      assert.equal(await page.locator("#recordings a").count(), count, date);
    }
  });

  test("it says when a session has expired, and not after signing out", async (t) => {
    const server = await host(t);
    await user(server, ["add", "ann", "--admin"]);
    const [page] = await signIn(t, server);
    const expired = "Your session has expired; sign in again.";
    // As the browser does after eight hours.
    await page.context().clearCookies();
    await shows(page, expired);
    await fillIn(page, { Name: "ann", Password: PASSWORD }, "Sign in");
    await shows(page, "serving");
    await fillIn(page, {}, "Sign out");
    await shows(page, "With an admin account");
    assert.equal(await page.getByRole("alert").count(), 0);
  });
});
