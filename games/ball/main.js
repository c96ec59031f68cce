// The page: it sends the keys, draws the state and plays the effects. All of the game is in game.js.

import { smoother } from "/thinwire-smooth.js";
import { controls, enter } from "/thinwire-ui.js";
import { animate } from "/assets/play/canvas.js";
import { addPanels } from "/assets/play/shell.js";
import { draw, viewOf } from "./draw.js";
import { showLeaders } from "./leaders.js";
import { setUpPanels } from "./panels.js";
import { playSound } from "./sounds.js";
import { addSparks } from "./sparks.js";

/** @import { Client, Room } from "/thinwire.js" */
/** @import { State } from "./game.js" */

/** @type {Room<State> & { client: Client }} */
const room = await enter({
  help: "Kick the ball into their goal. Hold the kick as you run up, for a harder shot.",
});
addPanels(room);
showLeaders(room);
const refreshPanels = setUpPanels(room);

/** Which way the pitch is turned on the screen, in quarters clockwise. */
let turn = 0;

const held = controls(
  {
    left: ["ArrowLeft", "KeyA"],
    right: ["ArrowRight", "KeyD"],
    up: ["ArrowUp", "KeyW"],
    down: ["ArrowDown", "KeyS"],
    kick: ["Space", "KeyX"],
  },
  sendKeys,
  { stick: true },
);

/** The keys go by the screen, and the rules go by the pitch. */
function sendKeys() {
  const clockwise = [held.up, held.right, held.down, held.left];
  const [up, right, down, left] = clockwise.map((_, index) => clockwise[(index + turn + 4) % 4]);
  room.setInput({ left, right, up, down, kick: held.kick });
}

room.on("effect", ({ name, data }) => {
  if (document.hidden) return;
  playSound(name, data);
  addSparks(name, data, room.state);
});

const smoothBodies = smoother(room, ({ runners, ball }) => ({ runners, ball }), { teleport: 70 });

animate((pen, width, height) => {
  const state = { ...room.state, ...smoothBodies() };
  const view = viewOf(state, room.me, width, height);
  turn = view.turn;
  sendKeys();
  refreshPanels(state);
  // A phone has no room for the pitch beside the lobby.
  if (view.scale > 0) draw(pen, view, state, room);
});
