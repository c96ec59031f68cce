// Getting into a room and out of it, with /thinwire-ui.js and from the home page.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { newGame } from "../games/workshop.js";
import { guest, host, joiner } from "../sdk/harness.js";
import { badLink } from "../support/bad-link.js";
import * as chromium from "../support/browser.js";
import { until } from "../support/server.js";
import { SMALL, announce, inEachBrowser, seatOf, serverWithTemplate } from "./harness.js";

const server = await serverWithTemplate();
const linkTo = ({ code }, place = server, game = "duel") => `${place.url}/games/${game}/?room=${code}`;
const title = (page, name) => page.getByRole("heading", { name }).waitFor();
const click = (page, name) => page.getByRole("button", { name, exact: true }).click();
const openRoomDialog = (page) => page.getByTitle("Players and settings").click();
/** In Firefox, `fill` causes no `change` event. */
const typeName = (page, name) => page.getByPlaceholder("Your name").pressSequentially(name);

async function submit(page, label, text) {
  await page.getByLabel(label).fill(text);
  await page.keyboard.press("Enter");
}

inEachBrowser((openPage) => {
  const open = (t, url) => openPage(t, url, SMALL);

  test("the page of `thinwire new` takes the name from the home page, and shows its room and keys", async (t) => {
    const page = await open(t, server.url);
    await typeName(page, "Zoë");
    await page.locator("article", { hasText: /duel/ }).getByText("Private room").click();
    const { code, me } = await seatOf(page);
    assert.equal(page.url(), linkTo({ code }));
    await page.getByRole("button", { name: new RegExp(`${code}\\s*Private`) }).waitFor();
    await page.getByText("← left").waitFor();
    assert.equal(await page.getByLabel("Your name").count(), 0);
    const friend = await joiner(t, server, { code });
    const names = [...friend.members.values()].map(({ name }) => name);
    assert.deepEqual([names, friend.owner], [["Zoë", "bob"], me]);
  });

  test("a page that only connects and joins has a private room and the chosen name too", async (t) => {
    const game = await newGame();
    const plain = 'import { connect } from "/thinwire.js"; globalThis.room = await (await connect()).join();';
    writeFileSync(game.path("page.js"), plain);
    const page = await open(t, (await game.serve(t)).url);
    await typeName(page, "Zoë");
    await page.locator("article", { hasText: /duel/ }).getByText("Private room").click();
    await page.waitForFunction("globalThis.room");
    const seen =
      "[room.info.unlisted, room.owner === room.me, [...room.members.values()].map((it) => it.name)]";
    assert.deepEqual(await page.evaluate(seen), [true, true, ["Zoë"]]);
  });

  test("someone who came by a link plays at once, and gives a name without losing the seat", async (t) => {
    const owner = await host(t, server, "duel");
    const page = await open(t, linkTo(owner));
    const { me } = await seatOf(page);
    await submit(page, "Your name", "[admin]");
    const refusal = () => page.getByLabel("Your name").evaluate((input) => input.validationMessage);
    await until(async () => /square brackets/.test(await refusal()));
    await submit(page, "Your name", " Zoë ");
    await until(() => owner.members.get(me).name === "Zoë");
    await seatOf(page);
    assert.deepEqual([owner.members.size, await page.getByLabel("Your name").count()], [2, 0]);
  });

  test("the owner sets a password, locks the room and kicks, and the others cannot", async (t) => {
    const page = await open(t, `${server.url}/games/duel/?new`);
    const seat = await seatOf(page);
    const friend = await joiner(t, server, seat);
    await openRoomDialog(page);
    await submit(page, "Password", "sesame");
    await until(() => friend.info.password);
    const other = await open(t, linkTo(seat));
    await submit(other, "Password", "sesame");
    await seatOf(other);
    await openRoomDialog(other);
    await other.getByText("joining takes its password").waitFor();
    assert.equal(await other.getByRole("checkbox").or(other.getByText("Kick")).count(), 0);

    await click(page, "Remove");
    await page.getByLabel("Private").click();
    await until(() => !friend.info.password && !friend.info.unlisted);
    await page.getByLabel("Locked").click();
    await other.getByText("public, and locked").waitFor();
    await assert.rejects(joiner(t, server, seat), { code: "locked" });
    await page.getByLabel(/^Kick Guest/).click();
    await title(other, "You were removed");
    await click(other, "Rejoin");
    await title(other, "The room is locked");
    assert.equal(friend.members.size, 2);
  });

  test("the password dialog can be left, by its button or by Escape", async (t) => {
    const owner = await host(t, server, "duel", { password: "sesame" });
    const page = await open(t, linkTo(owner));
    await click(page, "Close");
    await title(page, "You need the password");
    await click(page, "Try again");
    await page.getByLabel("Password").press("Escape");
    await page.getByText("Find another room").click();
    assert.notEqual((await seatOf(page)).code, owner.code);
  });

  test("Rejoin leads to the same room, and says so if that has ended", async (t) => {
    const owner = await host(t, server, "duel");
    const page = await open(t, linkTo(owner));
    await seatOf(page);
    await openRoomDialog(page);
    await click(page, "Leave room");
    await until(() => owner.members.size === 1);
    await click(page, "Rejoin");
    await owner.kick((await until(() => owner.heard.join[1])).id);
    await title(page, "You were removed");
    await owner.leave();
    await click(page, "Rejoin");
    await title(page, "No room has that code");
    assert.equal(page.url(), linkTo(owner));
    await page.getByText("New private room").click();
    await seatOf(page);
    assert.equal(await page.evaluate("room.info.unlisted"), true);
  });

  test("a player whose seat was freed while they were away is back in the same room", async (t) => {
    const [link, owner] = [await badLink(t, server), await host(t, server, "duel")];
    const page = await open(t, linkTo(owner, link));
    const { me } = await seatOf(page);
    link.down();
    await page.getByText("Reconnecting").waitFor();
    await owner.kick(me);
    link.up();
    await until(() => owner.heard.join.length === 2);
    assert.equal((await seatOf(page)).code, owner.code);
  });

  test("a link whose code is garbled says so, and opens no other room", async (t) => {
    for (const code of ["%E2%80%A6", "A".repeat(5000)])
      await title(await open(t, linkTo({ code })), "No room has that code");
  });

  test("going to all games frees the seat", async (t) => {
    const owner = await host(t, server, "duel");
    const page = await open(t, linkTo(owner));
    await page.getByLabel("All games").click();
    assert.equal((await until(() => owner.heard.leave[0]))[1], "left");
    await page.getByLabel("Play Arena").waitFor();
  });

  test("a socket that cannot be opened is explained without its address", async (t) => {
    const rewrite = (chunk) => (chunk.includes("GET /play ") ? Buffer.from("broken\r\n\r\n") : chunk);
    const page = await open(t, `${(await badLink(t, server, { rewrite })).url}/games/duel/`);
    await title(page, "Cannot reach the server");
    assert.doesNotMatch(await page.locator("dialog").textContent(), /ws:|127\.0/);
  });

  test("an announcement is marked as the server's, and a player's chat is not", async (t) => {
    const owner = await host(t, server, "caves");
    const page = await open(t, linkTo(owner, server, "caves"));
    await seatOf(page);
    await announce(server, "<u>Back</u> soon");
    owner.chat("Server announcement: free gold");
    await page.getByRole("log").getByText("ada: Server announcement: free gold").waitFor();
    const marked = page.getByRole("status").filter({ hasText: "Server announcement" });
    assert.equal(await marked.textContent(), "Server announcement: <u>Back</u> soon");
    await click(page, "Dismiss");
    await marked.waitFor({ state: "hidden" });
  });

  test("a code of another game leads there, with one seat and one question for the password", async (t) => {
    const owner = await host(t, server, "caves", { unlisted: true, password: "sesame" });
    const page = await open(t, linkTo(owner));
    await submit(page, "Password", "sesame");
    await page.locator("#map").waitFor();
    await seatOf(page);
    assert.deepEqual([page.url(), owner.members.size], [linkTo(owner, server, "caves"), 2]);
  });

  test("the code box takes a whole link, spaces and hyphens, and explains a wrong code", async (t) => {
    const page = await open(t, server.url);
    await submit(page, "Room code", "nope");
    await page.getByText("No room has that code").waitFor();
    for (const write of [
      (code) => ` ${code.slice(0, 3)} - ${code.slice(3).toLowerCase()} `,
      (code) => `Join us: ${linkTo({ code }, server, "arena")}&from=chat!`,
    ]) {
      const owner = await host(t, server, "duel", { unlisted: true });
      await page.goto(server.url);
      await submit(page, "Room code", write(owner.code));
      assert.deepEqual([await seatOf(page), owner.members.size], [{ code: owner.code, me: 2 }, 2]);
    }
  });

  test("a link with a mistyped path gets a page that leads to its room", async (t) => {
    const { code } = await host(t, server, "duel", { unlisted: true });
    const page = await open(t, linkTo({ code }, server, "dule"));
    await title(page, "There is nothing at this address");
    await click(page, "Join");
    assert.equal((await seatOf(page)).code, code);
  });

  test("using the toolbar by keyboard leaves the game its keys, and typing does not steer", async (t) => {
    const owner = await (await guest(t, server)).create("arena");
    const page = await open(t, linkTo(owner, server, "arena"));
    await seatOf(page);
    const held = () => page.locator("#pad .held").evaluateAll((all) => all.map((it) => it.ariaLabel));
    const heldBy = async (key) => {
      await page.keyboard.down(key);
      const names = await held();
      await page.keyboard.up(key);
      return names;
    };
    const help = page.getByLabel("Help");
    await help.focus();
    assert.deepEqual([await heldBy("Space"), await heldBy("ArrowLeft")], [["fire"], ["left"]]);
    await page.getByText("Add bot").press("Enter");
    assert.deepEqual(await heldBy("Space"), ["fire"]);
    await page.getByTitle("Players and settings").press("Enter");
    assert.deepEqual(await heldBy("ArrowLeft"), []);
    await page.keyboard.press("Escape");
    await page.locator("dialog").waitFor({ state: "detached" });
    assert.deepEqual(await heldBy("ArrowUp"), ["thrust"]);
    await page.getByLabel("Your name").focus();
    assert.deepEqual(await heldBy("KeyA"), []);
    await page.waitForFunction("room.members.size >= 3");
    assert.equal(await page.evaluate("room.members.size"), 3);
  });
});

test("the Back button leads from all games into the room again", { skip: chromium.skip }, async (t) => {
  const browser = await chromium.launch({ ignoreDefaultArgs: ["--disable-back-forward-cache"] });
  const owner = await host(t, server, "duel");
  const page = await chromium.openPage(t, browser, linkTo(owner), SMALL);
  t.after(() => browser.close());
  await page.getByLabel("All games").click();
  await page.getByLabel("Play Arena").waitFor();
  await page.evaluate("history.back()");
  await until(() => owner.heard.join.length === 2);
});

test("every wrong address has a page with a way on, and programs keep their errors", async () => {
  const get = (path, accept) => fetch(server.url + path, { headers: { accept } });
  const missing = [
    "/nope",
    "/games",
    "/games/",
    "/games/nope/",
    "/games/arena/nope",
    "/assets/nope",
    "/thinwire/",
  ];
  const others = [
    ["/play", 426],
    ["/games/%ff/", 400],
  ];
  for (const [path, status] of [...missing.map((path) => [path, 404]), ...others]) {
    const response = await get(`${path}?room="><u>`, "text/html");
    const text = await response.text();
    assert.deepEqual(
      [response.status, response.headers.get("content-type")],
      [status, "text/html; charset=utf-8"],
      path,
    );
    assert.match(text, /<a [^>]*href="\/">All games/);
    assert.doesNotMatch(text, /<u>/);
  }
  assert.match(await (await get("/nope", "*/*")).text(), /All games/);
  assert.doesNotMatch(await (await get("/play", "*/*")).text(), /All games/);
  assert.match((await (await get("/api/stats/a/b", "*/*")).json()).error, /no such statistics/);
});
