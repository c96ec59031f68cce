// The example games, played in Chromium.

/* global room */

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { badLink } from "../support/bad-link.js";
import { PHONE, skip } from "../support/browser.js";
import { ROOT, until } from "../support/server.js";
import { guest, host, sharedServer } from "../sdk/harness.js";
import { SMALL, seatOf, sharedBrowser } from "./harness.js";

const server = await sharedServer();
const open = await sharedBrowser();

/** Opens a page on a private room, or else on the room with `code`. */
async function enter(t, game, { place = server, code, device = SMALL } = {}) {
  const page = await open(t, `${place.url}/games/${game}/?${code ? `room=${code}` : "new"}`, device);
  return Object.assign(page, await seatOf(page));
}

/** Puts a finger on one of a phone's buttons, and leaves it there. */
async function touch(page, name) {
  const { x, y, width, height } = await page.getByLabel(name, { exact: true }).boundingBox();
  const session = await page.context().newCDPSession(page);
  const touchPoints = [{ x: x + width / 2, y: y + height / 2 }];
  await session.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints });
}

/** Waits until `watcher` sees player `id` somewhere, does `act`, and waits until it sees them elsewhere. */
async function seeMove(watcher, id, act) {
  const place = () =>
    watcher.evaluate((id) => (room.declaration.motion ? room.others.get(id) : room.state.ships[id]), id);
  // A runner first falls to the floor, and a ship waits where it is.
  const start = await until(async () => {
    const body = await place();
    return (body?.anim ?? 0) === 0 && body;
  });
  await act();
  await until(async () => {
    const { x, y } = await place();
    return Math.hypot(x - start.x, y - start.y) > 30;
  }, "the player to move");
}

describe("the example games", { skip }, () => {
  for (const [game, button] of [
    ["arena", "thrust"],
    ["caves", "fly"],
  ]) {
    test(`in ${game}, a page with keys and one with touch see each other move`, async (t) => {
      const desk = await enter(t, game);
      assert.equal(desk.url(), `${server.url}/games/${game}/?room=${desk.code}`);
      const phone = await enter(t, game, { code: desk.code, device: PHONE });
      await seeMove(phone, desk.me, () => desk.keyboard.down("ArrowUp"));
      await seeMove(desk, phone.me, () => touch(phone, button));
      assert.equal(await desk.locator("#standings li").count(), 2);
      const overlay = () => desk.locator("#overlay").textContent();
      await until(async () => /round trip\d+ ms.*packets.*↓[1-9].*bytes.*↓[1-9]/.test(await overlay()));
      await until(async () => /transportWebSocket|WebTransport\d+\.\d% lost/.test(await overlay()));
      assert.equal(/rollback\d+ frames/.test(await overlay()), game === "arena");
    });

    test(`in ${game}, a bot is a client of the server that plays, until it is removed`, async (t) => {
      const page = await enter(t, game);
      const watcher = await (await guest(t, server)).join({ code: page.code, spectate: true });
      await page.getByText("Add bot").click();
      const bot = await until(() => [...watcher.members.values()].find(({ name }) => name.endsWith("(bot)")));
      assert.notEqual(bot.user, watcher.members.get(page.me).user);
      await until(() =>
        game === "arena" ? watcher.final.state.ships[bot.id]?.thrust : watcher.others.get(bot.id)?.anim === 3,
      );
      await page.getByLabel("Remove a bot").click();
      await until(() => !watcher.members.has(bot.id));
    });
  }

  test("a bot gets into a room with a password, and leaves with its page", async (t) => {
    const owner = await host(t, server, "arena", { password: "sesame" });
    const page = await open(t, `${server.url}/games/arena/?room=${owner.code}`, SMALL);
    await page.getByLabel("Password").fill("sesame");
    await page.keyboard.press("Enter");
    await page.getByText("Add bot").click();
    const bot = await until(() => owner.heard.join[1]);
    await until(() => owner.final.state.ships[bot.id]?.thrust);
    await page.reload();
    const [{ id }, reason] = await until(() => owner.heard.leave[0]);
    assert.deepEqual([id, reason], [bot.id, "left"]);
  });

  test("at 200 ms round trip, a player's own key shows on the next frame", async (t) => {
    const page = await enter(t, "arena", { place: await badLink(t, server, { delayMs: 100 }) });
    await page.waitForFunction(() => room.stats.roundTripMs >= 195);
    await page.evaluate(() => {
      const { angle } = room.state.ships[room.me];
      // This runs straight after the game's own listener. Nothing can arrive while it waits for the next frame.
      addEventListener("keydown", () => {
        const pressedIn = room.frame;
        while (room.frame === pressedIn);
        const { state, frame } = { frame: room.frame, state: room.state };
        globalThis.outcome = { frames: frame - pressedIn, turned: state.ships[room.me].angle - angle };
      });
    });
    await page.keyboard.down("ArrowRight");
    const { frames, turned } = await page.evaluate("outcome");
    assert.ok(frames >= 1 && turned >= frames * 0.15 - 1e-9, `turned ${turned} in ${frames} frames`);
  });

  test("a page that is cut off for five seconds resumes its seat", async (t) => {
    const link = await badLink(t, server);
    const owner = await host(t, server, "arena");
    const page = await enter(t, "arena", { place: link, code: owner.code });
    link.down();
    await page.getByText("Reconnecting").waitFor();
    await page.keyboard.down("ArrowLeft");
    await sleep(5000);
    assert.ok(owner.members.get(page.me).away);
    link.up();
    await page.getByText("Reconnecting").waitFor({ state: "hidden" });
    await until(() => owner.final.state.ships[page.me].spin < 0, "the key that was pressed meanwhile");
    await page.waitForFunction((frame) => room.final.frame > frame, owner.frame);
    assert.deepEqual([owner.heard.join.length, owner.heard.leave], [1, []]);
  });

  test("a page whose state is corrupted is repaired, and the server names the field", async (t) => {
    const page = await enter(t, "arena");
    await page.waitForFunction(() => room.final.state.ships[room.me]);
    const frame = await page.evaluate(() => {
      room.final.state.ships[room.me].score = 5;
      return new Promise((resolve) => room.on("desync", resolve));
    });
    await page.waitForFunction(() => room.final.state.ships[room.me].score === 0);
    await page.locator("#standings span", { hasText: "0" }).waitFor();
    await until(() => new RegExp(`${page.code}.*frame=${frame}.*ships.*score`).test(server.stderr));
  });

  test("a room with a password asks for it, and a room that is gone says so", async (t) => {
    const owner = await host(t, server, "caves", { password: "sesame" });
    const page = await open(t, `${server.url}/games/caves/?room=${owner.code}`, SMALL);
    for (const [title, password] of [
      ["This room has a password", "barley"],
      ["Wrong password", "sesame"],
    ]) {
      await page.getByText(title).waitFor();
      await page.getByLabel("Password").fill(password);
      await page.keyboard.press("Enter");
    }
    await owner.kick((await seatOf(page)).me);
    await page.getByText("Rejoin").waitFor();
    await page.goto(`${server.url}/games/caves/?room=BBBBBB`);
    await page.getByText("No room has that code").waitFor();
  });

  test("a page that is closed while it joins leaves no seat behind", async (t) => {
    const link = await badLink(t, server, { delayMs: 100 });
    const owner = await host(t, server, "arena");
    owner.on("join", () => link.stall(60_000, ["down"]));
    const page = await open(t, `${link.url}/games/arena/?room=${owner.code}`, SMALL);
    await until(() => owner.heard.join.length);
    await page.goto("about:blank");
    assert.equal((await until(() => owner.heard.leave[0], "a leave", 60))[1], "left");
  });

  test("a lone player who reloads is in a private room again", async (t) => {
    const page = await enter(t, "arena");
    await page.reload();
    await seatOf(page);
    assert.deepEqual(await page.evaluate(() => [room.info.unlisted, room.status]), [true, "connected"]);
  });

  // The tests of crates/script hold QuickJS to the same file.
  test("Chromium reaches QuickJS's state after 10,000 frames that use every function of Math", async (t) => {
    const data = (kind) => readFileSync(`${ROOT}/crates/script/tests/data/every-function.${kind}`, "utf8");
    const expected = JSON.parse(data("json"));
    const page = await open(t, `${server.url}/assets/icon.svg`);
    const reached = await page.evaluate(
      async ([source, seed]) => {
        const { hash, loadRules } = await import("/thinwire/sandbox.js");
        const rules = await loadRules(source);
        const state = rules.setup(seed);
        const nobody = { frameRate: 30, players: [], joiners: [], leavers: [], inputs: {}, commands: [] };
        for (let frame = 0; frame < 10_000; frame++) rules.advance(state, { ...nobody, seed, frame });
        const unused = Object.getOwnPropertyNames(Math).filter(
          (name) => typeof Math[name] === "function" && !(name in state.sums),
        );
        return { hash: hash(state), state, unused };
      },
      [data("js"), expected.seed],
    );
    assert.deepEqual([reached.hash, reached.state], [expected.hash, expected.state]);
    const absentFromRules = ["random", "f16round", "sumPrecise"];
    assert.deepEqual(
      reached.unused.filter((name) => !absentFromRules.includes(name)),
      [],
    );
  });
});
