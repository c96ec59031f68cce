// The page: it sends the keys and draws the state. All of the game is in game.js.

import { smoother } from "/thinwire-smooth.js";
import { controls, enter } from "/thinwire-ui.js";
import { find } from "/assets/dom.js";
import { animate, showStandings } from "/assets/play/canvas.js";
import { driveBy } from "/assets/play/drive.js";
import { addPanels } from "/assets/play/shell.js";
import { draw } from "./draw.js";
import game, { WINNING_SCORE } from "./game.js";

/** @type {import("/thinwire.js").Room<import("./game.js").State>} */
const room = await enter({
  help: "First to seven wins. Keep out of the star, and take the gem for a triple shot.",
});
addPanels(room, driveBy(game));

const held = controls(
  { left: ["ArrowLeft", "KeyA"], right: ["ArrowRight", "KeyD"], thrust: ["ArrowUp", "KeyW"], fire: "Space" },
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

/**
 * The rules keep the name that a player joined with, and the room has the current one.
 * @param {import("./game.js").Ship} ship
 */
const nameOf = ({ id, name }) => room.members.get(id)?.name ?? name;

const smoothShips = smoother(room, (state) => state.ships);

animate((pen, width, height) => {
  fireIfReady();
  const ships = smoothShips();
  const { state, fraction, me } = room;
  draw(pen, width, height, { ...state, ships }, fraction, me, nameOf);

  const ranking = Object.values(state.ships).sort((a, b) => b.score - a.score);
  showStandings(
    ranking.map((ship) => ({ id: ship.id, name: nameOf(ship), result: String(ship.score) })),
    me,
  );
  const winner = ranking[0]?.score >= WINNING_SCORE ? nameOf(ranking[0]) : state.winner?.name;
  find("#banner").textContent = state.winner ? `${winner} wins` : "";
});
