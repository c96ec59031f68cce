import { loadGame } from "thinwire/testing";
import { expect, test } from "vitest";
import type game from "./game";

const rules = await loadGame<typeof game>("src/game.ts");

test("the last coin wins the match, and the next begins", () => {
  const room = rules.createRoom({ options: { goal: 10 } });
  const player = room.join();
  room.step();
  const { coin, runners } = room.state;
  Object.assign(runners[player.id], { x: coin.x - 100, y: coin.y, coins: 9 });

  player.setInput({ right: true });
  room.step(15);
  expect(room.effects).toMatchObject([{ name: "coin", data: { by: player.id } }]);
  expect(player.scores).toEqual({ wins: 1 });
  expect(room.state.runners[player.id].coins).toBe(0);
});
