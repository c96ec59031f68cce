// The page drives its own car with the arrow keys, and draws the others where the SDK says they are.
import { controls, enter } from "/thinwire-ui.js";

const room = await enter({ help: "Drive around." });
const pen = /** @type {CanvasRenderingContext2D} */ (document.querySelector("canvas")?.getContext("2d"));
const held = controls({ left: "ArrowLeft", right: "ArrowRight", drive: "ArrowUp", reverse: "ArrowDown" });

const car = { x: 100 + Math.random() * 600, y: 300 + Math.random() * 250, heading: -Math.PI / 2 };
let paintedAt = performance.now();

requestAnimationFrame(function paint(now) {
  const dt = Math.min((now - paintedAt) / 1000, 0.1);
  const speed = (Number(held.drive) - Number(held.reverse)) * 300;
  paintedAt = now;
  car.heading += (Number(held.right) - Number(held.left)) * 4 * dt;
  car.x = (car.x + Math.cos(car.heading) * speed * dt + 800) % 800;
  car.y = (car.y + Math.sin(car.heading) * speed * dt + 600) % 600;
  room.setMotion(car);

  pen.fillStyle = "#1e2538";
  pen.fillRect(0, 0, 800, 600);
  Object.assign(pen, { font: "20px sans-serif", textAlign: "center" });
  for (const [id, { x, y, heading }] of new Map(room.others).set(room.me, car)) {
    pen.fillStyle = id === room.me ? "turquoise" : "salmon";
    pen.translate(x, y);
    pen.fillText(room.members.get(id)?.name ?? "", 0, -28);
    pen.rotate(heading);
    pen.fill(new Path2D("M 22 0 L -16 14 L -16 -14 Z"));
    pen.resetTransform();
  }
  requestAnimationFrame(paint);
});
