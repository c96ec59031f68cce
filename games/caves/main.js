// The page: it runs our own runner, and draws the others as the SDK plays them back.

import { controls, enter } from "/thinwire-ui.js";
import { element, find } from "/assets/dom.js";
import { animate, showStandings } from "/assets/play/canvas.js";
import { addPanels } from "/assets/play/shell.js";
import { bot } from "./bot.js";
import { CRYSTALS } from "./cave.js";
import { draw, drawMinimap } from "./draw.js";
import { keepProgress, savedProgress } from "./progress.js";
import { Race } from "./race.js";

const room = await enter({
  help: "First to six crystals wins. Follow your lamp. Floors and walls refill your jetpack.",
});
const race = new Race(room, savedProgress(room));
keepProgress(room, race);
// This makes the race available in the browser's console.
Object.assign(globalThis, { race });

const start = element("button", { hidden: true, onclick: () => race.start() }, "Start race");
addPanels(room, bot, start);

const held = controls({
  left: ["ArrowLeft", "KeyA"],
  right: ["ArrowRight", "KeyD"],
  fly: ["Space", "ArrowUp", "KeyW"],
});

animate((pen, width, height) => {
  race.advance(() => held);
  draw(pen, width, height, race, room);
  drawMinimap(find("canvas#map"), race, room);

  const { standings, winner, clock } = race;
  const rows = standings.map(({ id, name, held, time }) => {
    const result = time === null ? `◆ ${held}/${CRYSTALS}` : `${time.toFixed(1)} s`;
    return { id, name, result: id === winner?.id ? `★ ${result}` : result };
  });
  showStandings(rows, room.me);
  start.hidden = !race.mayStart(room.me);
  const countdown = clock < 0 ? String(Math.ceil(-clock)) : "";
  find("#banner").textContent = winner ? `${standings[0].name} wins` : countdown;
});
