// The toolbar: the room's code, its link, the state of the connection, announcements and help.

import { reloadOnReturn } from "./address.js";
import { closeButton } from "./dialog.js";
import { element, icon, mount } from "./dom.js";
import { help } from "./help.js";
import { storeName } from "./name.js";
import { copyLink, nameField, showRoomDialog } from "./room-dialog.js";

/** @import { Room } from "../thinwire.js" */
/** @import { RoomOptions } from "./room-dialog.js" */

/** The sender of chat that comes from the server's operator. */
const OPERATOR = 0;

/**
 * Fills the page's `<thinwire-toolbar>`, or a new one. That element's own children follow our buttons.
 * @param {Room} room
 * @param {RoomOptions & { help: string, asksName: boolean }} options
 */
export function showToolbar(room, options) {
  const { home, rename, asksName } = options;
  const openDialog = () => showRoomDialog(room, options);
  const access = element("small");
  const about = element("button", { className: "menu", title: "Players and settings" });
  about.append(element("code", {}, room.code), access, icon("m3 6 5 5 5-5"));
  const invite = element("button", { className: "primary" }, "Invite");
  const status = element("span", { className: "reconnecting", role: "status" }, "Reconnecting…");
  about.onclick = openDialog;
  invite.onclick = () => copyLink(invite).catch(openDialog);
  const refresh = () => {
    access.textContent = room.info.locked ? "Locked" : room.info.unlisted ? "Private" : "Public";
    about.hidden = invite.hidden = room.status === "reconnecting";
    status.hidden = !about.hidden;
  };
  room.on("change", refresh);
  refresh();

  const { button, panel, fold } = help(options.help);
  const bar = element("nav", {}, about, invite, status, button, element("slot"), announcement(room, fold));
  if (home) bar.prepend(homeLink(room, home));
  if (rename && asksName) bar.append(namePrompt(rename));
  bar.append(panel);
  // A button that kept the focus would be pressed again by the game's keys.
  bar.addEventListener("click", () => focusedButton()?.blur(), { capture: true });

  const host = document.querySelector("thinwire-toolbar") ?? document.createElement("thinwire-toolbar");
  if (!host.isConnected) document.body.prepend(host);
  mount(host, bar);
}

function focusedButton() {
  const focused = document.activeElement?.shadowRoot?.activeElement ?? document.activeElement;
  return focused instanceof HTMLButtonElement ? focused : undefined;
}

/**
 * Going home is leaving on purpose, so it frees the seat.
 * @param {Room} room
 * @param {string} href
 */
function homeLink(room, href) {
  const house = icon("M2.5 7.5 8 2.5l5.5 5v6H10v-4H6v4H2.5z");
  const link = element("a", { className: "square", href, ariaLabel: "All games", title: "All games" }, house);
  link.onclick = ({ ctrlKey, metaKey, shiftKey }) => {
    if (ctrlKey || metaKey || shiftKey) return;
    room.leave();
    reloadOnReturn();
  };
  return link;
}

/**
 * Shows the operator's latest announcement until it is dismissed. Players cannot write here.
 * @param {Room} room
 * @param {() => void} onShow
 */
function announcement(room, onShow) {
  const [line, dismiss] = [element("p"), closeButton("Dismiss")];
  const panel = element("div", { className: "announcement", role: "status", hidden: true }, line, dismiss);
  dismiss.onclick = () => (panel.hidden = true);
  room.on("chat", ({ from, text }) => {
    if (from !== OPERATOR) return;
    line.replaceChildren(element("b", {}, "Server announcement: "), text);
    panel.hidden = false;
    onShow();
  });
  return panel;
}

/**
 * Someone who came by a link plays at once, and can give a name meanwhile.
 * @param {NonNullable<RoomOptions["rename"]>} rename
 */
function namePrompt(rename) {
  const [form, skip] = [nameField("", rename), closeButton("Play without a name")];
  skip.onclick = () => {
    storeName("");
    form.remove();
  };
  form.append(skip);
  return form;
}
