// The example game Ball, played in Chromium.

/* global room */

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { guest, host, sharedServer } from "../sdk/harness.js";
import { PHONE, skip } from "../support/browser.js";
import { serve, until } from "../support/server.js";
import { SMALL, seatOf, sharedBrowser } from "./harness.js";

const server = await sharedServer();
const open = await sharedBrowser();

/** Has a page play by the game's own `bot`, with key events. */
const autoplay = (page) =>
  page.evaluate(async () => {
    const { default: game } = await import("./game.js");
    const CODES = { left: "KeyA", right: "KeyD", up: "KeyW", down: "KeyS", kick: "Space" };
    setInterval(() => {
      const { input = {} } = game.bot(room.state, room.me, { random: Math.random });
      for (const [name, code] of Object.entries(CODES))
        dispatchEvent(new KeyboardEvent(input[name] ? "keydown" : "keyup", { code }));
    }, 33);
  });

/** Counts the effects that a page is told of, and the sounds that it starts. */
const listenTo = (page) =>
  page.evaluate(() => {
    const heard = (globalThis.heard = { effects: [], sounds: 0 });
    room.on("effect", ({ name }) => heard.effects.push(name));
    const { start } = AudioScheduledSourceNode.prototype;
    AudioScheduledSourceNode.prototype.start = function (...args) {
      heard.sounds++;
      start.apply(this, args);
    };
  });

describe("Ball", { skip }, () => {
  test("two pages play a match to its end, and the win is on the leaderboard after a restart", async (t) => {
    const first = await serve(t);
    const ann = await open(t, `${first.url}/games/ball/?new&options={"goals":1}`, SMALL);
    const { code } = await seatOf(ann);
    const bob = await open(t, `${first.url}/games/ball/?room=${code}`, SMALL);
    await seatOf(bob);
    const pages = [ann, bob];
    await ann.getByText("Nobody yet").waitFor();
    await ann.getByText("A win counts on the leaderboard").waitFor();
    await bob.getByLabel("Sound").click();
    for (const page of pages) await Promise.all([listenTo(page), autoplay(page)]);
    await ann.locator("#ready").click();
    await bob.getByText("Starting in").waitFor();
    await bob.keyboard.press("r");

    const result = () => ann.evaluate(() => room.final.state.phase === "lobby" && room.final.state.lastGoal);
    const { team } = await until(result, "the match to end", 400);
    const name = await pages[team].evaluate(() => room.members.get(room.me).name);
    for (const page of pages) {
      await page.getByText(`${["Blue", "Orange"][team]} won`).waitFor();
      await page.locator("#leaders li", { hasText: `1.${name}1` }).waitFor();
    }
    const [loud, muted] = [await ann.evaluate("heard"), await bob.evaluate("heard")];
    assert.ok(loud.effects.includes("kick") && muted.effects.includes("kick") && loud.sounds > 0);
    assert.equal(muted.sounds, 0);

    for (const page of pages) await page.getByText("Rematch").click();
    await ann.waitForFunction(() => room.final.state.match === 2);
    for (const page of pages) await page.evaluate(() => room.leave());
    const second = await first.restart();
    await pages[team].goto(`${second.url}/games/ball/`);
    await pages[team].locator("#leaders .me", { hasText: `1.${name}1` }).waitFor();
    assert.equal(await pages[team].locator("#leaders li").count(), 1);
  });

  test("someone alone plays at once, and the match takes a friend by its link but no stranger", async (t) => {
    const page = await open(t, `${server.url}/games/ball/`, SMALL);
    const { code } = await seatOf(page);
    await page.getByText("Against the computer at level 1").waitFor();
    await page.locator("#ready").click();
    await page.waitForFunction(() => room.final.state.runners[1].vx !== 0);

    const home = await open(t, server.url, SMALL);
    const row = home.locator("#rooms li", { hasText: code });
    await row.getByText(/map: grass.*phase: playing · score: \d–\d/).waitFor();
    assert.notEqual((await (await guest(t, server)).join("ball")).code, code);
    await row.getByText("Join").click();
    const { me } = await seatOf(home);
    await page.waitForFunction((me) => room.final.state.runners[1].person === me, me);
  });

  test("on an upright phone each team plays upwards, with a stick and a button at once", async (t) => {
    const owner = await host(t, server, "ball", { unlisted: true, options: { goals: 10 } });
    const page = await open(t, `${server.url}/games/ball/?room=${owner.code}`, PHONE);
    const { me } = await seatOf(page);
    await page.locator("#ready").tap();
    owner.command("ready", true);
    await page.getByLabel("Stick").waitFor();
    const [stick, kick] = await Promise.all(
      ["Stick", "kick"].map((name) => page.getByLabel(name).boundingBox()),
    );
    const session = await page.context().newCDPSession(page);
    const touch = (type, ...touchPoints) => session.send("Input.dispatchTouchEvent", { type, touchPoints });
    const held = () => {
      const keys = owner.final.state.runners.find(({ person }) => person === me)?.keys ?? {};
      return Object.keys(keys).filter((name) => keys[name]);
    };
    const thumb = { id: 0, x: stick.x + stick.width / 2, y: stick.y + 10 };
    await touch("touchStart", thumb, { id: 1, x: kick.x + 20, y: kick.y + 20 });
    // The second team attacks the goal on the pitch's left.
    await until(() => String(held()) === "left,kick");
    await touch("touchEnd");
    await touch("touchStart", thumb);
    // A thumb that strays onto the button still steers, and does not kick.
    await touch("touchMove", { id: 0, x: kick.x + 20, y: kick.y + kick.height / 2 });
    await until(() => String(held()) === "up");
    await touch("touchEnd");
    await until(() => held().length === 0);
  });

  test("a player picks a map for a new room, and a link with a wrong one says so", async (t) => {
    const page = await open(t, `${server.url}/games/ball/?new`, SMALL);
    const { code } = await seatOf(page);
    await page.getByText("Change map").click();
    await page.getByLabel("Map").selectOption("ice");
    await page.getByLabel("Goals").selectOption("10");
    await page.getByText("New private room").click();
    await page.getByText("First to 10 on ice").waitFor();
    const info = await page.evaluate("room.info");
    assert.deepEqual([info.options, info.unlisted], [{ map: "ice", goals: 10 }, true]);
    assert.notEqual(info.code, code);
    assert.equal(page.url(), `${server.url}/games/ball/?room=${info.code}`);
    await page.evaluate("room.leave()");

    for (const options of ['{"map":"moon"}', "{", "7"]) {
      await page.goto(`${server.url}/games/ball/?options=${options}`);
      await page.getByText("options that the game does not have").waitFor();
    }
    await page.getByText("Find another room").click();
    await seatOf(page);
  });
});
