// Effects in `thinwire replay --watch`.

import assert from "node:assert/strict";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { host } from "../sdk/harness.js";
import { launch, openPage, skip } from "../support/browser.js";
import { ROOT, folder, serve, until } from "../support/server.js";
import { watch } from "./files.js";
import { recordings } from "./play.js";

const PAGE = `
import { connect } from "/thinwire.js";
const room = await (await connect()).join("kicks");
room.on("effect", ({ name, key }) => name === "beat" && parent.beats.push(key));
parent.beats = [];
`;

test("a recording's effects play once each as it plays, and not as it seeks", { skip }, async (t) => {
  const games = folder();
  const game = join(games, "kicks");
  cpSync(join(ROOT, "tests/rules/games/kicks"), game, { recursive: true });
  writeFileSync(join(game, "index.html"), '<script type="module" src="page.js"></script>');
  writeFileSync(join(game, "page.js"), PAGE);
  const server = await serve(t, { args: ["--games", games, "--record"] });
  const room = await host(t, server, "kicks");
  room.command("beat");
  await until(() => room.final.state.isBeating);
  const from = Math.ceil(room.final.frame / 5) * 5;
  await until(() => room.final.frame > from + 90);
  await server.kill();

  const browser = await launch();
  t.after(() => browser.close());
  const page = await openPage(t, browser, await watch(t, recordings(server)[0], "--game", game));
  const time = () => page.textContent("#time");
  const seek = async (frame) => {
    await page.fill("#seek", String(frame));
    await until(async () => (await time()).endsWith(`frame ${frame}`));
  };
  const takeBeats = () => page.evaluate("beats.splice(0)");
  await until(() => page.evaluate("globalThis.beats"));
  await page.evaluate(() => {
    const button = document.querySelector("#play");
    if (button.textContent === "Pause") button.click();
  });
  await seek(from);
  await takeBeats();
  for (const frame of [from + 80, from + 20, from]) await seek(frame);
  assert.deepEqual(await takeBeats(), []);

  // These frames have been run before, so there are checkpoints among them.
  await page.click("#play");
  await until(() => page.evaluate(`beats.includes(${from + 70})`));
  const expected = Array.from({ length: 15 }, (_, index) => from + 5 * index);
  assert.deepEqual((await takeBeats()).slice(0, 15), expected);
});
