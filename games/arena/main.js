// The page: it sends the keys and draws the state. All of the game is in game.js.

import { find } from "/assets/dom.js";
import { animate, showStandings } from "/assets/play/canvas.js";
import { controls } from "/assets/play/controls.js";
import { enterRoom } from "/assets/play/shell.js";
import { bot } from "./bot.js";
import { draw } from "./draw.js";

/** @type {import("/thinwire.js").Room<import("./game.js").State>} */
const room = await enterRoom(bot);

const held = controls(
  {
    left: { keys: ["ArrowLeft", "KeyA"], label: "◀" },
    right: { keys: ["ArrowRight", "KeyD"], label: "▶" },
    thrust: { keys: ["ArrowUp", "KeyW"], label: "▲" },
    fire: { keys: ["Space"], label: "Fire" },
  },
  ({ left, right, thrust }) => {
    room.setInput({ left, right, thrust });
    fireIfReady();
  },
);

let firedAt = -1;

/** A held trigger sends a command only when it will make a shot. */
function fireIfReady() {
  const { ships, winner } = room.state;
  const ship = ships[room.me];
  if (!held.fire || !ship?.hull || ship.reload > 0 || winner || firedAt === room.frame) return;
  firedAt = room.frame;
  room.command("fire");
}

animate((pen, width, height) => {
  fireIfReady();
  const { state, fraction, me } = room;
  draw(pen, width, height, state, fraction, me);

  const ranking = Object.values(state.ships).sort((a, b) => b.score - a.score);
  showStandings(
    ranking.map(({ id, name, score }) => ({ id, name, result: String(score) })),
    me,
  );
  find("#banner").textContent = state.winner ? `${state.winner.name} wins` : "";
});
