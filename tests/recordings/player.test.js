import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { BUNDLERS, project } from "../browser/bundlers.js";
import { launch, openPage, skip } from "../support/browser.js";
import { folder, run, serve, until } from "../support/server.js";
import { hash } from "../../sdk/thinwire/sandbox.js";
import { fixture, linesOf, watch, write } from "./files.js";
import { playArena, recordings } from "./play.js";

const frameOf = async (page) => Number(/frame (\d+)/.exec(await page.textContent("#time"))?.[1]);
const nextPictures = (page) =>
  page.evaluate(async () => {
    for (let n = 0; n < 5; n++) await new Promise(requestAnimationFrame);
  });

const joins = (frame, player) => ({
  type: "events",
  frame,
  events: [{ type: "join", player, name: "Ann", user: "1" }],
});

/** Moves the slider, and returns the state that is then shown. */
async function seek(page, frame) {
  await page.fill("#seek", String(frame));
  await until(async () => (await frameOf(page)) === frame);
  return JSON.parse(await page.textContent("#state"));
}

/** The room that the game's own page has, once it has one. */
function gameRoom(page, read) {
  return until(() =>
    page
      .frames()[1]
      ?.evaluate(`globalThis.room && (${read})(room)`)
      .catch(() => {}),
  );
}

describe("the player", { skip }, () => {
  let browser;
  before(async () => (browser = await launch()));
  after(() => browser.close());

  /** Opens a recording, sees it start, pauses it and shows its state. */
  async function open(t, file, ...flags) {
    const page = await openPage(t, browser, await watch(t, file, ...flags));
    await until(async () => (await frameOf(page)) > 0);
    await page.evaluate(() => {
      const button = document.querySelector("#play");
      if (button.textContent === "Pause") button.click();
      document.querySelector("#inspect").checked = true;
    });
    await nextPictures(page);
    return page;
  }

  test("it pauses, steps, and seeks either way to the states that the room had", async (t) => {
    const hashes = (await linesOf(t, fixture("rollback"))).filter(({ type }) => type === "hash");
    const page = await open(t, fixture("rollback"));
    for (const { frame, hash: expected } of [hashes.at(-1), hashes[1], hashes[6], hashes[5]]) {
      assert.equal(hash(await seek(page, frame)), expected);
    }
    await nextPictures(page);
    assert.equal(await frameOf(page), hashes[5].frame);
    await page.keyboard.press("ArrowLeft");
    await until(async () => (await frameOf(page)) === hashes[5].frame - 1);
    await page.keyboard.press("Space");
    await until(async () => (await frameOf(page)) > hashes[5].frame);
    assert.equal(await page.textContent("#notice"), "");
  });

  test("the keys work whichever control has the focus, and Space presses a button only once", async (t) => {
    const page = await open(t, fixture("rollback"));
    for (const control of ["#play", "#inspect", "#speed", "#follow"]) {
      await seek(page, 20);
      await page.focus(control);
      await page.keyboard.press("ArrowRight");
      await until(async () => (await frameOf(page)) === 21);
    }
    assert.equal(await page.inputValue("#speed"), "1");
    await page.focus("#play");
    await page.keyboard.press("Space");
    await until(async () => (await frameOf(page)) > 25);
  });

  test("a frame with nobody in it has a note, in either kind of room", async (t) => {
    const relay = await linesOf(t, fixture("relay"));
    const isBatch = ({ type }) => type === "batch";
    const empty = await openPage(t, browser, await watch(t, write(relay.filter((line) => !isBatch(line)))));
    await empty.getByText("Nothing to draw: no player has a position").waitFor();

    const game = folder();
    const source = "export default { step() {} }";
    writeFileSync(join(game, "game.js"), source);
    writeFileSync(join(game, "index.html"), "<p>The game</p>");
    const header = {
      thinwireRecording: 2,
      kind: "rollback",
      room: "A",
      started: 0,
      game: "mine",
      declaration: {},
      source,
    };
    const start = { type: "start", seed: 1, frame: 0, state: null, players: [] };
    const page = await open(t, write([header, start, joins(100, 1), joins(900, 2)]), "--game", game);
    await seek(page, 50);
    assert.match(await page.textContent("#blank"), /no player is in the game/);
    await seek(page, 150);
    assert.equal(await page.textContent("#blank"), "");
  });

  test("the game's own page draws it, for the player who is followed", async (t) => {
    const server = await serve(t, { args: ["--record"] });
    const { ann, bob } = await playArena(t, server);
    const together = ann.final.frame;
    await bob.leave();
    await until(() => !ann.final.state.ships[bob.me]);
    await server.kill();

    const page = await open(t, recordings(server)[0]);
    assert.deepEqual(await page.locator("#follow option").allTextContents(), ["Anyone", "Ann", "<i>Bob</i>"]);
    const state = await seek(page, together);
    await page.selectOption("#follow", { label: "<i>Bob</i>" });
    await until(async () => (await gameRoom(page, ({ me }) => me)) === 2);
    assert.deepEqual(await gameRoom(page, (room) => room.state), state);
    await page.frameLocator("iframe").locator("#standings .me", { hasText: "<i>Bob</i>" }).waitFor();

    // By the end that player has left.
    await seek(page, Number(await page.getAttribute("#seek", "max")));
    await until(async () => (await gameRoom(page, ({ me }) => me)) === 1);
  });

  test("the page of `thinwire new` plays with no change, and a game with no page shows its state", async (t) => {
    const cwd = folder();
    assert.equal((await run(["new", "mine"], { cwd })).code, 0);
    const source = readFileSync(join(cwd, "mine/game.js"), "utf8");
    const { default: game } = await import(`data:text/javascript,${encodeURIComponent(source)}`);
    const file = write([
      {
        thinwireRecording: 1,
        kind: "rollback",
        room: "A",
        started: 0,
        game: "mine",
        declaration: game,
        source,
      },
      { type: "start", seed: 1, frame: 0, state: null, players: [] },
      joins(5, 1),
      joins(900, 2),
    ]);
    const page = await open(t, file, "--game", join(cwd, "mine"));
    await seek(page, 50);
    const isDrawn = () => {
      const canvas = document.querySelector("canvas");
      const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
      return new Set(new Uint32Array(data.buffer)).size > 2;
    };
    await until(() =>
      page
        .frames()[1]
        ?.evaluate(isDrawn)
        .catch(() => {}),
    );

    const bare = await open(t, file);
    assert.deepEqual(await seek(bare, 50), await seek(page, 50));
    assert.deepEqual([await bare.isVisible("#state"), await bare.isVisible("#stage")], [true, false]);
  });

  test("a game's page has the recorded room's options and owner", async (t) => {
    const game = folder();
    const declaration = { options: { map: ["small", "big"] } };
    const source = `export default { ...${JSON.stringify(declaration)}, step() {} }`;
    writeFileSync(join(game, "game.js"), source);
    writeFileSync(join(game, "index.html"), '<script type="module" src="page.js"></script>');
    writeFileSync(
      join(game, "page.js"),
      'import { connect } from "/thinwire.js"; globalThis.room = await (await connect()).join();',
    );
    const players = [1, 2].map((id) => ({ id, name: "Ann", user: String(id), input: "" }));
    const file = write([
      { thinwireRecording: 2, kind: "rollback", room: "A", started: 0, game: "mine", declaration, source },
      { type: "start", seed: 1, options: { map: "big" }, frame: 0, state: null, players },
      { type: "events", frame: 900, events: [{ type: "owner", player: 2 }] },
    ]);
    const page = await open(t, file, "--game", game);
    for (const [frame, expected] of [
      [50, 1],
      [901, 2],
    ]) {
      await seek(page, frame);
      const shown = await gameRoom(page, ({ info, owner }) => [info.options, owner]);
      assert.deepEqual(shown, [{ map: "big" }, expected]);
    }
  });

  test("a page that bundles the SDK follows the recording too, whichever server it names", async (t) => {
    const root = project(`import { enter } from "thinwire/ui";
      globalThis.room = await enter({ game: "arena", url: "http://127.0.0.1:1" });
      setInterval(() => room.setInput({ left: Math.random() < 0.5 }), 20);`);
    // As Vite builds a page for the root of a site.
    mkdirSync(join(root, "dist/assets"), { recursive: true });
    writeFileSync(join(root, "dist/assets/page.js"), (await BUNDLERS.Vite(root)).script);
    writeFileSync(join(root, "dist/index.html"), '<script type="module" src="/assets/page.js"></script>');
    const hashes = (await linesOf(t, fixture("rollback"))).filter(({ type }) => type === "hash");
    const page = await open(t, fixture("rollback"), "--game", join(root, "dist"));
    for (const { frame, hash: expected } of [hashes[5], hashes[2], hashes[4]]) {
      await seek(page, frame);
      await until(async () => (await gameRoom(page, (room) => room.frame)) === frame);
      const { state, owner, members } = await gameRoom(page, ({ state, owner, members }) => ({
        state,
        owner,
        members: [...members.keys()],
      }));
      assert.equal(hash(state), expected);
      assert.deepEqual(members.sort(), Object.keys(state.ships).map(Number));
      assert.equal(owner, members[0]);
    }
    assert.equal(await page.frameLocator("iframe").locator("thinwire-toolbar").isVisible(), false);
  });

  test("a page that bundles the SDK gets each effect once", async (t) => {
    const root = project(`import { connect } from "thinwire";
      const room = await (await connect()).join("beats");
      globalThis.room = [];
      room.on("effect", ({ data }) => globalThis.room.push(data));`);
    writeFileSync(join(root, "main.js"), (await BUNDLERS.Vite(root)).script);
    const source = 'export default { step: (_, { frame, emit }) => emit("beat", frame) };';
    const file = write([
      {
        thinwireRecording: 1,
        kind: "rollback",
        room: "A",
        started: 0,
        game: "beats",
        declaration: {},
        source,
      },
      { type: "start", seed: 1, frame: 0, state: null, players: [] },
      { type: "events", frame: 0, events: [{ type: "join", player: 1, name: "Ann", user: "1" }] },
      { type: "events", frame: 9000, events: [{ type: "leave", player: 1 }] },
    ]);
    const page = await openPage(t, browser, await watch(t, file, "--game", root));
    const beats = await gameRoom(page, (heard) => heard.length > 20 && heard);
    assert.deepEqual(
      beats,
      beats.map((_, index) => beats[0] + index),
    );
  });

  test("it says so when the rules do not arrive at a hash", async (t) => {
    const lines = await linesOf(t, fixture("rollback"));
    lines.find(({ type, frame }) => type === "hash" && frame === 90).hash++;
    const page = await open(t, write(lines));
    await seek(page, 120);
    assert.match(await page.textContent("#notice"), /frame 90/);
  });

  test("movement is drawn on a map, from a relay room or from Noita", async (t) => {
    const relay = await open(t, fixture("relay"));
    const [late, early] = [await seek(relay, 90), await seek(relay, 30)];
    assert.ok(late[1].x > early[1].x && late[2].y > early[2].y);
    assert.deepEqual([late[1].y, late[2].x, late[1].held], [0, 0, 3]);

    const noita = await open(t, fixture("noita"));
    const end = Number(await noita.getAttribute("#seek", "max"));
    assert.deepEqual([(await seek(noita, 0))[1].x, (await seek(noita, end))[1].x], [0, 395]);
    const hasInk = (canvas) =>
      canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
    await until(() => noita.locator("canvas").evaluate(hasInk));
  });
});
