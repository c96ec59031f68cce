// Keeps the dashboard up to date.

import { find, messageOf, update } from "../dom.js";
import * as actions from "./actions.js";
import { call } from "./api.js";
import { charts } from "./charts.js";
import { lookUpUser, results } from "./results.js";
import * as views from "./views.js";
import { note } from "./widgets.js";

/** @import { Figures, Point, Room } from "./api.js" */

const LIVE_REFRESH_MS = 2000;

/** Results, bans and recordings come from the disk. */
const STORED_REFRESH_MS = 10_000;

const search = find("input#search");
/** @type {Room[]} */
let rooms = [];

const showRooms = () => update(find("#rooms"), views.rooms(rooms, search.value));

/** @param {string} text */
const warn = (text) => Object.assign(find("#trouble"), { textContent: text, hidden: !text });

async function refreshLive() {
  try {
    /** @type {[Figures[], Point[], Room[]]} */
    const [nodes, history, open] = await Promise.all([call("nodes"), call("history"), call("rooms")]);
    rooms = open;
    showRooms();
    update(find("#summary"), views.summary(nodes, rooms));
    update(find("#charts"), charts(history));
    for (const id of /** @type {const} */ (["slow", "late", "desyncs", "nodes"])) {
      update(find(`#${id}`), views[id](nodes));
    }
    const draining = nodes.filter((node) => node.draining).map((node) => node.name);
    warn(
      draining.length > 0 ? `Draining: ${draining.join(", ")}. It stops when its last room has ended.` : "",
    );
  } catch (error) {
    warn(`These figures are out of date: ${messageOf(error)}.`);
  }
}

/** Each list is fetched separately, so that a disk failure does not take down the rest of the dashboard. */
async function refreshStored() {
  for (const [id, view] of Object.entries({ bans: views.bans, recordings: views.recordings, results })) {
    const failed = (/** @type {Error} */ error) => [note(`Not available: ${error.message}.`)];
    update(find(`#${id}`), await call(id).then(view, failed));
  }
}

/**
 * Refreshes now, after each pause, and after each action. No two runs overlap.
 * @param {() => Promise<void>} refresh
 * @param {number} pauseMs
 */
async function keepFresh(refresh, pauseMs) {
  let wake = () => {};
  addEventListener("actiondone", () => wake());
  for (;;) {
    const woken = new Promise((resolve) => (wake = () => resolve(undefined)));
    await refresh();
    const timer = setTimeout(wake, pauseMs);
    await woken;
    clearTimeout(timer);
  }
}

search.oninput = showRooms;
find("#announce").onclick = () => actions.announce();
find("#ban").onclick = () => actions.ban();
find("#user").onclick = () => lookUpUser();
keepFresh(refreshLive, LIVE_REFRESH_MS);
keepFresh(refreshStored, STORED_REFRESH_MS);
