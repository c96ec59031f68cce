// Games that use real libraries, or sort by chance, play on a server and in every client without a desync.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { inEachBrowser } from "../browser/harness.js";
import { sharedServer } from "../sdk/harness.js";
import { folder, run } from "../support/server.js";
import { LIBRARIES, bundle } from "./bundle.js";

const games = folder();
for (const name of LIBRARIES) bundle(games, name, name, "export default scene.game(library, 6);");
mkdirSync(join(games, "cards"));
writeFileSync(
  join(games, "cards/game.js"),
  `export default {
    frameRate: 60,
    input: { jump: "flag" },
    setup: () => ({ deck: [...Array(52).keys()], jumps: 0 }),
    step(state, { random, inputs }) {
      state.deck.sort(() => random() - 0.5);
      state.hand = state.deck.toSorted((a, b) => (a % 13 > b % 13 ? 1 : -1));
      state.id = Math.random().toString(36) + Date.now();
      for (const id in inputs) state.jumps += inputs[id].jump;
    },
  };`,
);
const server = await sharedServer({ args: ["--games", games] });

/** Two players change their inputs until three seconds are final, each with its hash. It also runs in pages. */
async function play([sdk, url, game]) {
  const { connect } = await import(sdk);
  const clients = [await connect({ url, name: "ada" }), await connect({ url, name: "bob" })];
  const rooms = [await clients[0].create(game, { unlisted: true })];
  const faults = [];
  const watch = (room) => ["desync", "close"].forEach((name) => room.on(name, () => faults.push(name)));
  watch(rooms[0]);
  const playTo = async (frame) => {
    while (!faults.length && rooms.some((room) => room.final.frame < frame)) {
      for (const room of rooms) room.setInput({ jump: room.state && Math.random() < 0.5 });
      await new Promise((resolve) => setTimeout(resolve, 100));
    }
  };
  await playTo(30);
  // This one starts from a state that has been through JSON.
  watch(rooms[rooms.push(await clients[1].join({ code: rooms[0].code })) - 1]);
  await playTo(rooms[1].final.frame + 180);
  const outcome = { faults: [...faults], state: rooms[1].final.state };
  await Promise.all(clients.map((client) => client.close()));
  return outcome;
}

function assertPlayed({ faults, state }) {
  assert.deepEqual(faults, []);
  assert.ok(state.jumps > 0);
  for (const { x, y } of state.bodies ?? []) assert.ok(Math.abs(x) < 5 && y < 0, "the walls hold");
  assert.ok(state.bodies?.some(({ angle }) => angle !== 0) ?? true, "bodies have collided");
}

const NAMES = [...LIBRARIES, "cards"];

describe("in Node", () => {
  for (const name of NAMES) {
    test(name, async () => assertPlayed(await play(["../../sdk/thinwire.js", server.url, name])));
  }
});

inEachBrowser((open) => {
  for (const name of NAMES) {
    test(name, async (t) => {
      const page = await open(t, `${server.url}/assets/icon.svg`);
      assertPlayed(await page.evaluate(play, [`${server.url}/thinwire.js`, server.url, name]));
    });
  }
});

for (const name of NAMES) {
  test(`${name} passes thinwire check`, async () => {
    const { code, stderr } = await run(["check", join(games, name), "--frames", "200"]);
    assert.equal(code, 0, stderr);
  });
}
