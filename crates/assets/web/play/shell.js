// What the example games add to the SDK's interface: bots, network statistics and chat.

import { enter } from "/thinwire-ui.js";
import { botButtons } from "./bots.js";
import { chat } from "./chat.js";
import { overlay } from "./overlay.js";

/** @import { Room } from "/thinwire.js" */
/** @import { Bot } from "./bots.js" */

/**
 * @param {Room} room
 * @param {Bot} [bot] Without one there are no buttons for bots.
 * @param {HTMLElement[]} buttons The game's own buttons, to add to the toolbar.
 */
export function addPanels(room, bot, ...buttons) {
  // This makes the room available in the browser's console.
  Object.assign(globalThis, { room });
  document.querySelector("thinwire-toolbar")?.append(...(bot ? botButtons(room, bot) : []), ...buttons);
  document.body.append(chat(room), overlay(room));
}

/**
 * Enters a room, for games copied from release 4c872d6's examples. Their pages have the help in `#help`.
 * @param {Bot} bot
 * @param {HTMLElement[]} buttons
 */
export async function enterRoom(bot, ...buttons) {
  const help = document.querySelector("#help");
  help?.remove();
  const room = await enter({ help: help?.querySelector("p")?.textContent ?? "" });
  addPanels(room, bot, ...buttons);
  return room;
}
