// The page: it runs our own runner, and draws the others as the SDK plays them back.

import { element, find } from "/assets/dom.js";
import { animate, showStandings } from "/assets/play/canvas.js";
import { controls } from "/assets/play/controls.js";
import { enterRoom } from "/assets/play/shell.js";
import { bot } from "./bot.js";
import { CRYSTALS } from "./cave.js";
import { draw } from "./draw.js";
import { Race } from "./race.js";

const start = element("button", { onclick: () => race.start() }, "Start race");
const room = await enterRoom(bot, start);
const race = new Race(room);

const held = controls({
  left: { keys: ["ArrowLeft", "KeyA"], label: "◀" },
  right: { keys: ["ArrowRight", "KeyD"], label: "▶" },
  fly: { keys: ["ArrowUp", "KeyW", "Space"], label: "Fly" },
});

animate((pen, width, height) => {
  race.advance(() => held);
  draw(pen, width, height, race, room);

  const ranking = [...room.members.values()]
    .filter(({ spectator }) => !spectator)
    .map(({ id, name }) => {
      const { held = 0, best = null } = race.results.get(id) ?? {};
      return { id, name, held, result: `${best ? `${best.toFixed(1)} s  ` : ""}◆${held}` };
    });
  showStandings(
    ranking.sort((a, b) => b.held - a.held),
    room.me,
  );
  start.hidden = room.owner !== room.me;
  find("#banner").textContent = banner(race);
});

/** @param {Race} race */
function banner({ clock, lastLap, runner }) {
  if (clock < 0) return String(Math.ceil(-clock));
  return lastLap && clock < 3 ? `Lap ${Math.floor(runner.held / CRYSTALS)}: ${lastLap.toFixed(2)} s` : "";
}
