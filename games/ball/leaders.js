// The leaderboard of wins, which the server keeps.

import { element, find, update } from "/assets/dom.js";

/** @import { Client, LeaderboardEntry, Room } from "/thinwire.js" */
/** @import { State } from "./game.js" */

const SHOWN = 5;
const REFRESH_MS = 3000;

/**
 * A win is stored a moment after its match, and other rooms add theirs, so the lobby keeps asking.
 * @param {Room<State> & { client: Client }} room
 */
export async function showLeaders(room) {
  const list = find("#leaders");
  const note = (/** @type {string} */ text) => element("li", { className: "muted" }, text);
  /** @param {LeaderboardEntry} entry */
  const row = ({ rank, user, name, score }) =>
    element(
      "li",
      { className: user === room.client.user.id ? "me" : "" },
      element("span", { className: "muted" }, `${rank}.`),
      element("bdi", {}, name),
      element("b", {}, String(score)),
    );

  let hasLoaded = false;
  while (room.status !== "closed") {
    if (!hasLoaded || room.state.phase === "lobby") {
      try {
        const { entries, own } = await room.client.leaderboard(room.info.game, "wins", { limit: SHOWN });
        if (own && !entries.some(({ user }) => user === own.user)) entries.push(own);
        update(list, entries.length ? entries.map(row) : [note("Nobody yet. Invite a friend, and win.")]);
        hasLoaded = true;
      } catch {
        if (!hasLoaded) update(list, [note("The leaderboard cannot be reached.")]);
      }
    }
    // A hidden tab gets no animation frames, so it stops asking.
    await new Promise((resolve) => setTimeout(() => requestAnimationFrame(resolve), REFRESH_MS));
  }
}
