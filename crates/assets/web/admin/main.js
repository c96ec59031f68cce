// Keeps the dashboard up to date.

import * as actions from "./actions.js";
import { call } from "./api.js";
import { charts } from "./charts.js";
import { byId, note, update } from "./dom.js";
import * as views from "./views.js";

/** @import { Figures, Point, Room } from "./api.js" */

const LIVE_MS = 2000;

/** Bans and recordings come from the disk, and seldom change. */
const STORED_MS = 10_000;

const search = /** @type {HTMLInputElement} */ (byId("search"));
/** @type {Room[]} */
let rooms = [];

const showRooms = () => update(byId("rooms"), ...views.rooms(rooms, search.value));

/** @param {string} text */
const warn = (text) => Object.assign(byId("trouble"), { textContent: text, hidden: !text });

async function refreshLive() {
  try {
    /** @type {[Figures[], Point[], Room[]]} */
    const [nodes, history, open] = await Promise.all([call("nodes"), call("history"), call("rooms")]);
    rooms = open;
    showRooms();
    update(byId("summary"), ...views.summary(nodes, rooms));
    update(byId("charts"), ...charts(history));
    for (const id of /** @type {const} */ (["slow", "late", "desyncs", "nodes"])) {
      update(byId(id), ...views[id](nodes));
    }
    const draining = nodes.filter((node) => node.draining).map((node) => node.name);
    warn(
      draining.length > 0 ? `Draining: ${draining.join(", ")}. It stops when its last room has ended.` : "",
    );
  } catch (error) {
    warn(`These figures are out of date: ${/** @type {Error} */ (error).message}.`);
  }
}

/** Each list fails by itself, since a broken disk is when the rest is needed most. */
async function refreshStored() {
  for (const id of /** @type {const} */ (["bans", "recordings"])) {
    const failed = (/** @type {Error} */ error) => [note(`Not available: ${error.message}.`)];
    update(byId(id), ...(await call(id).then((list) => views[id](list), failed)));
  }
}

/**
 * Refreshes now, after each pause, and after each action. No two runs overlap.
 * @param {() => Promise<void>} refresh
 * @param {number} pauseMs
 */
async function keepFresh(refresh, pauseMs) {
  let wake = () => {};
  addEventListener("acted", () => wake());
  for (;;) {
    const woken = new Promise((resolve) => (wake = () => resolve(undefined)));
    await refresh();
    const timer = setTimeout(wake, pauseMs);
    await woken;
    clearTimeout(timer);
  }
}

search.oninput = showRooms;
byId("announce").onclick = () => actions.announce();
byId("ban").onclick = () => actions.ban();
keepFresh(refreshLive, LIVE_MS);
keepFresh(refreshStored, STORED_MS);
