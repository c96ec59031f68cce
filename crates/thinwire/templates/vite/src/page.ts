// The page sends the keys and draws the state.

import { smoother } from "thinwire/smooth";
import { controls, enter } from "thinwire/ui";
import type game from "./game";
import { COIN_SIZE, HEIGHT, RUNNER_SIZE, WIDTH } from "./shared";

const { THINWIRE_GAME, THINWIRE_URL } = import.meta.env;
const room = await enter<typeof game>({ game: THINWIRE_GAME, url: THINWIRE_URL });

const keys = { left: "ArrowLeft", right: "ArrowRight", up: "ArrowUp", down: "ArrowDown", dash: "Space" };
controls(keys, ({ dash, ...held }) => {
  room.setInput(held);
  if (dash) room.command("dash");
});

// An effect fires once, however often its frame is run. A browser allows sound only after a key or a tap.
const audio = new AudioContext();
room.on("effect", ({ data }) => {
  audio.resume();
  const beep = new OscillatorNode(audio, { frequency: data.by === room.me ? 880 : 440 });
  beep.connect(audio.destination);
  beep.start();
  beep.stop(audio.currentTime + 0.1);
});

const smoothRunners = smoother(room, (state) => state.runners);
const canvas = Object.assign(document.querySelector("canvas")!, { width: WIDTH, height: HEIGHT });
const pen = canvas.getContext("2d")!;
Object.assign(pen, { font: "20px sans-serif", textAlign: "center" });

function square(color: string, { x, y }: { x: number; y: number }, size: number) {
  pen.fillStyle = color;
  pen.fillRect(x - size / 2, y - size / 2, size, size);
}

requestAnimationFrame(function paint() {
  const { coin, goal } = room.state;
  pen.fillStyle = "#1e2538";
  pen.fillRect(0, 0, WIDTH, HEIGHT);
  square("gold", coin, COIN_SIZE);
  for (const [id, runner] of Object.entries(smoothRunners())) {
    square(Number(id) === room.me ? "turquoise" : "salmon", runner, RUNNER_SIZE);
    const name = room.members.get(Number(id))?.name ?? "";
    pen.fillText(`${name}: ${runner.coins}/${goal}`, runner.x, runner.y - RUNNER_SIZE);
  }
  requestAnimationFrame(paint);
});
