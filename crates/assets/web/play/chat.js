// The room's chat, with who came and went.

import { element } from "../dom.js";
import { colorOf } from "./canvas.js";

/** @import { Room } from "/thinwire.js" */

const MAX_LINES = 6;

/** @param {Room} room */
export function chat(room) {
  const log = element("div", { role: "log" });
  /** @type {(player: number, name: string, text: string) => void} */
  const show = (player, name, text) => {
    log.append(element("p", {}, element("bdi", { style: `color: ${colorOf(player)}` }, name), text));
    if (log.children.length > MAX_LINES) log.firstChild?.remove();
  };
  // The toolbar shows the server's announcements, which come from no player.
  room.on("chat", ({ from, name, text }) => from && show(from, name, `: ${text}`));
  room.on("join", ({ id, name, spectator }) => spectator || show(id, name, " joined"));
  room.on("leave", ({ id, name, spectator }) => spectator || show(id, name, " left"));
  room.on("refused", ({ kind }) => kind === "chat" && show(room.me, "", "That line was not sent."));

  const input = element("input", { placeholder: "Chat", ariaLabel: "Chat", maxLength: 200 });
  const form = element("form", { id: "chat" }, log, input);
  form.onsubmit = (event) => {
    event.preventDefault();
    if (input.value.trim()) room.chat(input.value);
    form.reset();
    input.blur();
  };
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") input.blur();
    if (event.key !== "Enter" || event.target !== document.body) return;
    event.preventDefault();
    input.focus();
  });
  return form;
}
