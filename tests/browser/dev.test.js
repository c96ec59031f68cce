// `thinwire dev`, on the games that `thinwire new` writes.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { describe, test } from "node:test";
import { BUNDLED_FAULT, bundleGame } from "../games/bundled.js";
import { newGame } from "../games/workshop.js";
import { skip } from "../support/browser.js";
import { until } from "../support/server.js";
import { MINE, THEIRS, inEachBrowser, leftEdge, sharedBrowser } from "./harness.js";

const open = await sharedBrowser();

/** Makes a page's room a global, as a game's author would to try things out. */
const expose = (game) => game.edit("page.js", "const pen", "globalThis.room = room;\nconst pen");

/** Waits until both players of the side-by-side page are in one room, and returns their frames. */
const bothPlayers = (page, isReady = "true") =>
  until(async () => {
    const frames = page.mainFrame().childFrames();
    const probe = `globalThis.room?.members.size === 2 && ${isReady}`;
    const answers = await Promise.all(frames.map((frame) => frame.evaluate(probe).catch(() => false)));
    return answers.length === 2 && answers.every(Boolean) && frames;
  }, `two players with ${isReady}`);

describe("thinwire dev", { skip }, () => {
  for (const flags of [[], ["--relay"]]) {
    test(`${["new", ...flags].join(" ")} is playable: two players side by side see each other move`, async (t) => {
      const game = await newGame("my duel", ...flags);
      const page = await open(t, (await game.dev(t)).url);
      const [first, second] = await until(() => page.frames().length === 3 && page.frames().slice(1));
      for (const [mover, watcher] of [
        [first, second],
        [second, first],
      ]) {
        const start = await until(() => leftEdge(watcher, THEIRS).catch(() => undefined));
        await mover.click("canvas");
        for (const key of ["ArrowUp", "ArrowLeft"]) await page.keyboard.down(key);
        await until(async () => Math.abs((await leftEdge(watcher, THEIRS)) - start) > 40, "a move");
        for (const key of ["ArrowUp", "ArrowLeft"]) await page.keyboard.up(key);
        assert.notEqual(await leftEdge(mover, MINE), undefined);
      }
      assert.deepEqual(readdirSync(game.cwd), ["my duel"]);
    });
  }

  test("each player's link has its own delay, jitter and stalls, and can be cut", async (t) => {
    const game = await newGame();
    expose(game);
    const page = await open(t, (await game.dev(t)).url);
    const [first, second] = await bothPlayers(page);
    const set = (label, ms) => page.getByLabel(label).first().fill(String(ms));
    /** The round trip of a line of chat. */
    const echo = (frame) =>
      frame.evaluate(`new Promise((resolve) => {
        const sentAt = performance.now();
        const text = String(sentAt);
        room.on("chat", (line) => line.text === text && resolve(performance.now() - sentAt));
        room.on("refused", () => resolve(0));
        room.chat(text);
      })`);
    assert.ok((await echo(second)) >= 150);
    await set("Round trip", 600);
    assert.ok((await echo(first)) >= 600);
    await set("Round trip", 0);
    await set("Jitter", 300);
    await until(async () => (await echo(first)) > 250, "jitter");
    await set("Jitter", 0);
    await set("Stalls", 4000);
    await until(async () => (await echo(first)) > 1000, "a stall");
    await set("Stalls", 0);

    await page.getByText("Disconnect").first().click();
    await first.waitForFunction("room.status === 'reconnecting'");
    await first.waitForFunction("room.status === 'connected'");
    await page.getByText("Add player").click();
    await first.waitForFunction("new Set([...room.members.values()].map(({ user }) => user)).size === 3");
    const reason = first.evaluate('new Promise((resolve) => room.on("leave", (_, why) => resolve(why)))');
    await page.getByText("Remove").nth(1).click();
    assert.equal(await reason, "left");
  });

  test("a player's link can lose packets, which its own figures show", async (t) => {
    const game = await newGame();
    expose(game);
    const page = await open(t, (await game.dev(t)).url);
    const [first, second] = await bothPlayers(page, 'room.stats.transport === "webtransport"');
    await page.getByLabel("Loss").first().fill("30");
    await first.evaluate("setInterval(() => room.send(0), 20)");
    await first.waitForFunction("room.stats.loss > 0.1");
    assert.ok((await second.evaluate("room.stats.loss")) < 0.02);
  });

  test("a save reloads every page into a room with the new rules", async (t) => {
    const game = await newGame();
    expose(game);
    const server = await game.dev(t);
    const page = await open(t, server.url);
    await bothPlayers(page);
    game.edit("game.js", "y: 150", "y: 99");
    const [first] = await bothPlayers(page, "room.state.coin.y === 99");

    const alone = await open(t, `${server.url}/games/duel/?room=${await first.evaluate("room.code")}`);
    await alone.waitForFunction("globalThis.room?.members.size === 3");
    game.edit("game.js", "y: 99", "y: 77");
    await alone.waitForFunction("globalThis.room?.state.coin.y === 77 && room.members.size === 3");
    assert.match(server.stderr, /game\.js changed/);
  });

  test("errors show with their file and line in the terminal and the page, until they are fixed", async (t) => {
    const game = await newGame();
    expose(game);
    const firstLine = game.edit("game.js", "runner.score++", "runner.score+++");
    const server = await game.dev(t);
    const page = await open(t, server.url);
    // These errors are meant.
    page.removeAllListeners("pageerror");
    const player = page.frameLocator("iframe").first();
    const expectError = async (place, pattern) => {
      await place.getByRole("alert").filter({ hasText: pattern }).waitFor();
      await until(() => pattern.test(server.stderr), `${pattern} in the terminal`);
    };
    await expectError(page, new RegExp(`duel/game.js:${firstLine}: SyntaxError`));
    game.edit("game.js", "score+++", "score++");

    for (const [file, right, wrong, error, place = player] of [
      ["game.js", "const runner = state.runners[id]", "const runner = state.runers[id]", "TypeError"],
      ["game.js", "x: 400,", "x: crypto.randomUUID(),", "Error: crypto differs"],
      ["page.js", "pen.fillRect(0,", "pen.fillRect((0,", "SyntaxError"],
      ["page.js", "pen.fillRect(0,", "pen.clear(0,", "TypeError: pen.clear"],
      [
        "page.js",
        "pen.fillRect(0,",
        "room.setInput({ port: true }); pen.fillRect(0,",
        "ThinwireError: .*no input named port",
      ],
      ["index.html", "<canvas", "<script>oops()</script><canvas", "ReferenceError: oops"],
    ]) {
      await bothPlayers(page);
      assert.equal(await page.getByRole("alert").count(), 0);
      const line = game.edit(file, right, wrong);
      await expectError(place, new RegExp(`duel/${file}:${line}: ${error}`));
      game.edit(file, wrong, right);
      await place.getByRole("alert").waitFor({ state: "detached" });
    }
  });

  test("NaN in the state is named in the page, until it is fixed", async (t) => {
    const game = await newGame();
    game.edit("game.js", "score: 0", "score: 0, speed: 0 / 0");
    const page = await open(t, (await game.dev(t)).url);
    const alert = page.getByRole("alert");
    await alert.filter({ hasText: /state\.runners\.\d\.speed is NaN/ }).waitFor();
    game.edit("game.js", "0 / 0", "0");
    await alert.waitFor({ state: "detached" });
  });

  test("the game's bot plays beside the players, also after a save", async (t) => {
    const game = await newGame();
    expose(game);
    const page = await open(t, (await game.dev(t)).url);
    await bothPlayers(page);
    assert.equal(await page.getByText("Add bot").isVisible(), false);
    game.edit("game.js", "  leave:", "  bot: () => ({ input: { left: true } }),\n  leave:");
    await page.getByText("Add bot").click();
    const inFirstPane = (probe) =>
      until(
        () =>
          page
            .frames()[1]
            .evaluate(probe)
            .catch(() => false),
        probe,
      );
    const bot = 'Object.values(room.final.state.runners).find(({ name }) => name === "Bot 1")';
    const hasMoved = (axis) => `(globalThis.${axis} ??= ${bot}.${axis}) !== ${bot}.${axis}`;
    await inFirstPane(hasMoved("x"));
    game.edit("game.js", "left: true", "up: true");
    await inFirstPane(hasMoved("y"));
    await page.getByLabel("Remove a bot").click();
    await inFirstPane("room.members.size === 2");
  });
});

inEachBrowser((open) => {
  const alertOfFirstPane = (page) =>
    until(() =>
      page
        .frames()[1]
        ?.evaluate('document.querySelector("pre[role=alert]")?.textContent')
        .catch(() => {}),
    );

  test("an endless loop in the rules is named, and the page plays on once it is mended", async (t) => {
    const game = await newGame();
    expose(game);
    const server = await game.dev(t);
    const page = await open(t, server.url);
    page.removeAllListeners("pageerror");
    await bothPlayers(page);
    const [right, wrong] = [
      "const runner = state.runners[id]",
      "for (;;) try { while (id); } catch {} const runner = state.runners[id]",
    ];
    const line = game.edit("game.js", right, wrong);
    const message = new RegExp(`duel/game.js:${line}: Error: the rules ran for over 1s`);
    assert.match(await alertOfFirstPane(page), /the rules ran for over 1s/);
    await until(() => message.test(server.stderr));
    game.edit("game.js", wrong, right);
    await bothPlayers(page, "room.status === 'connected' && room.final.frame > 0");
  });

  test("an error in bundled rules follows their source map", async (t) => {
    const game = await newGame();
    await bundleGame(game.path(), "linked");
    const server = await game.dev(t);
    const page = await open(t, server.url);
    page.removeAllListeners("pageerror");
    await until(async () => BUNDLED_FAULT.test(await alertOfFirstPane(page)), "the mapped error");
    await until(() => BUNDLED_FAULT.test(server.stderr));
  });
});
