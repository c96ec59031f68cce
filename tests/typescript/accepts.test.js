// The `accepts` of a command in `defineGame`, on a server.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { newGame } from "../games/workshop.js";
import { guest } from "../sdk/harness.js";
import { ROOT, until } from "../support/server.js";

test("an argument that trips up its guard is refused, and any other fault there ends the room", async (t) => {
  const game = await newGame();
  const rules = `${readFileSync(`${ROOT}/sdk/thinwire-game.js`, "utf8")}
    export default defineGame({
      commands: { say: { accepts: (it) => it.text.trim() !== "" }, wave: { accepts: (it) => misspelt(it) } },
      setup: () => ({ said: [] }),
      step(state, { commands }) { for (const { argument } of commands) state.said.push(argument.text) },
    });`;
  game.edit("game.js", game.read("game.js"), rules);
  const room = await (await guest(t, await game.serve(t))).create("duel");
  let reason;
  room.on("close", (error) => (reason = error.message));
  for (const argument of [null, { text: 7 }, { text: "hello" }]) room.command("say", argument);
  await until(() => reason || room.final.state.said.length);
  assert.deepEqual([reason, room.final.state.said], [undefined, ["hello"]]);
  room.command("wave");
  assert.match(await until(() => reason), /misspelt/);
});
