// Keeps the dashboard up to date.

import { find, messageOf, update } from "../dom.js";
import * as actions from "./actions.js";
import { call } from "./api.js";
import { charts } from "./charts.js";
import { results } from "./results.js";
import { setRooms } from "./room-list.js";
import { rooms } from "./rooms.js";
import { Search } from "./search.js";
import { keepStill } from "./steady.js";
import { findUser, showUserData } from "./users.js";
import * as views from "./views.js";
import { note } from "./widgets.js";

/** @import { Ban, Figures, Point, Recording, Room } from "./api.js" */

const LIVE_REFRESH_MS = 2000;

/** Results, bans and recordings come from the disk. */
const STORED_REFRESH_MS = 10_000;

/** @type {Recording[]} */
let recordings = [];
/** @type {Ban[]} */
let bans = [];

const showRooms = () => update(find("#rooms"), rooms(roomSearch));
const roomSearch = new Search(find("input#search"), showRooms);
const banSearch = new Search(find("input#search-bans"), () =>
  update(find("#bans"), views.bans(bans, banSearch)),
);
const recordingSearch = new Search(find("input#search-recordings"), () =>
  update(find("#recordings"), views.recordings(recordings, recordingSearch)),
);

/** @param {string} text */
const warn = (text) => Object.assign(find("#trouble"), { textContent: text, hidden: !text });

/** @type {(nodes: Figures[], history: Point[], open: Room[]) => void} */
function showLive(nodes, history, open) {
  setRooms(open);
  showRooms();
  update(find("#summary"), views.summary(nodes, open));
  update(find("#charts"), charts(history));
  for (const id of /** @type {const} */ (["slow", "late", "desyncs", "nodes"])) {
    update(find(`#${id}`), views[id](nodes));
  }
  const draining = nodes.filter((node) => node.draining).map((node) => node.name);
  warn(draining.length > 0 ? `Draining: ${draining.join(", ")}. It stops when its last room has ended.` : "");
}

async function refreshLive() {
  try {
    const lists = await Promise.all([call("nodes"), call("history"), call("rooms")]);
    keepStill(() => showLive(...lists));
    dispatchEvent(new Event("refreshed"));
  } catch (error) {
    keepStill(() => warn(`These figures are out of date: ${messageOf(error)}.`));
  }
}

/** Each list is fetched separately, so that a disk failure does not take down the rest of the dashboard. */
async function refreshStored() {
  const sections = {
    bans: (/** @type {Ban[]} */ all) => views.bans((bans = all), banSearch),
    recordings: (/** @type {Recording[]} */ all) => views.recordings((recordings = all), recordingSearch),
    results,
  };
  for (const [id, view] of Object.entries(sections)) {
    const failed = (/** @type {Error} */ error) => [note(`Not available: ${error.message}.`)];
    const content = await call(id).then(view, failed);
    keepStill(() => update(find(`#${id}`), content));
  }
}

/** The browser went to the address's section while the lists above it were still empty. */
const returnToSection = () => document.querySelector(":target")?.scrollIntoView();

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

find("#announce").onclick = () => actions.announce();
find("#ban").onclick = () => findUser("Ban a user", actions.ban);
find("#user").onclick = () => findUser("Look up a user", showUserData);
addEventListener("refreshed", returnToSection, { once: true });
keepFresh(refreshLive, LIVE_REFRESH_MS);
keepFresh(refreshStored, STORED_REFRESH_MS);
