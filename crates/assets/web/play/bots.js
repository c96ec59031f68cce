// Bots are real clients: each logs in, takes a seat and has a connection of its own, from this page.

import { connect } from "/thinwire.js";
import { joinByCode } from "/thinwire-ui/password.js";
import { explain } from "/thinwire-ui/problems.js";
import { element } from "../dom.js";

/** @import { Room } from "/thinwire.js" */

/** @typedef {(room: Room) => () => void} Bot Given its room, it returns a function to call in each frame. */

const NAMES = ["Bolt", "Cog", "Diode", "Flux", "Gizmo", "Ohm", "Rivet"];
const FRAME_MS = 1000 / 30;
const PROBLEM_MS = 5000;

/**
 * @param {Room} room
 * @param {Bot} bot
 */
export function botButtons(room, bot) {
  /** @type {Map<string, Room | undefined>} Each bot's room by its name, or `undefined` while it joins. */
  const seats = new Map();
  const add = element("button", {}, "Add bot");
  const remove = element("button", { hidden: true, ariaLabel: "Remove a bot" }, "−");
  const problem = element("span", { className: "danger", role: "alert" });
  const refresh = () => {
    add.disabled = seats.size === NAMES.length;
    remove.hidden = seats.size === 0;
  };

  add.onclick = async () => {
    const name = NAMES.find((free) => !seats.has(free)) ?? "";
    seats.set(name, undefined);
    problem.textContent = "";
    refresh();
    try {
      const seat = await joinByCode(await connect({ name: `${name} (bot)`, remember: false }), room.code);
      seats.set(name, seat);
      const timer = setInterval(bot(seat), FRAME_MS);
      await new Promise((resolve) => seat.on("close", resolve));
      clearInterval(timer);
    } catch (error) {
      problem.textContent = explain(error).title;
      setTimeout(() => (problem.textContent = ""), PROBLEM_MS);
    }
    seats.delete(name);
    refresh();
  };
  remove.onclick = () => [...seats.values()].findLast(Boolean)?.leave();
  // A bot cannot come back after a reload, so no seat should be held for it.
  const removeAll = () => seats.forEach((seat) => seat?.leave());
  room.on("close", removeAll);
  addEventListener("pagehide", removeAll);
  return [add, remove, problem];
}
