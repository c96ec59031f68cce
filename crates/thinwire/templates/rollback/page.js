// The page sends the keys and draws the state.
import { smoother } from "/thinwire-smooth.js";
import { controls, enter } from "/thinwire-ui.js";

const room = await enter({ help: "Run for the coin." });
const pen = /** @type {CanvasRenderingContext2D} */ (document.querySelector("canvas")?.getContext("2d"));
const arrows = { left: "ArrowLeft", right: "ArrowRight", up: "ArrowUp", down: "ArrowDown" };
controls(arrows, (held) => room.setInput(held));
const smoothRunners = smoother(room, (state) => state.runners);

requestAnimationFrame(function paint() {
  const [runners, { coin }] = [smoothRunners(), room.state];
  pen.fillStyle = "#1e2538";
  pen.fillRect(0, 0, 800, 600);
  Object.assign(pen, { font: "20px sans-serif", textAlign: "center", fillStyle: "gold" });
  pen.fillRect(coin.x - 8, coin.y - 8, 16, 16);
  for (const [id, { name, x, y, score }] of Object.entries(runners)) {
    pen.fillStyle = Number(id) === room.me ? "turquoise" : "salmon";
    pen.fillRect(x - 15, y - 15, 30, 30);
    pen.fillText(`${room.members.get(Number(id))?.name ?? name}: ${score}`, x, y - 24);
  }
  requestAnimationFrame(paint);
});
