// The page sends the keys and draws the state. Run for the coin with the arrow keys.
import { connect } from "/thinwire.js";

const room = await (await connect()).join();
const pen = /** @type {CanvasRenderingContext2D} */ (document.querySelector("canvas")?.getContext("2d"));
/** @type {Record<string, boolean>} */
let keys = {};
onkeydown = onkeyup = (event) => void (keys[event.code] = event.type === "keydown");
onblur = () => (keys = {});

requestAnimationFrame(function paint() {
  room.setInput({ left: keys.ArrowLeft, right: keys.ArrowRight, up: keys.ArrowUp, down: keys.ArrowDown });
  const { runners, coin } = room.state;
  pen.clearRect(0, 0, 800, 600);
  Object.assign(pen, { font: "20px sans-serif", textAlign: "center", fillStyle: "gold" });
  pen.fillRect(coin.x - 8, coin.y - 8, 16, 16);
  for (const [id, { name, x, y, score }] of Object.entries(runners)) {
    pen.fillStyle = Number(id) === room.me ? "turquoise" : "salmon";
    pen.fillRect(x - 15, y - 15, 30, 30);
    pen.fillText(`${name}: ${score}`, x, y - 24);
  }
  requestAnimationFrame(paint);
});
