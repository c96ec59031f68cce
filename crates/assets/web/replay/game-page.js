// Lets a rollback game's own page draw a recording, as one of its players would have seen it.

import { element } from "../dom.js";

/** @import { Header } from "./recording.js" */
/** @import { RollbackTrack } from "./rollback-track.js" */

/**
 * Returns a function that shows the game's page in `stage` from the followed player's point of view, or else
 * returns a note on why it cannot. Returns nothing if the server has no page for the game.
 * @param {HTMLElement} stage
 * @param {RollbackTrack} track
 * @param {Header} header
 */
export async function showGamePage(stage, track, header) {
  const src = `/games/${encodeURIComponent(header.game)}/`;
  if (!(await fetch(src)).ok) return undefined;
  /** @type {number | undefined} */
  let me;
  let fraction = 0;
  const pageOf = (/** @type {number} */ player) =>
    Object.assign(element("iframe", { src, title: "The game", inert: true }), {
      room: roomOf(track, header, player, () => fraction),
    });

  return (/** @type {number} */ followed, /** @type {number} */ position) => {
    fraction = position % 1;
    const ids = track.players.map(({ id }) => id);
    const next = [followed, me].find((id) => id && ids.includes(id)) ?? ids[0];
    // A page may assume that its player is in the state and never changes, so a new player needs a new page.
    if (next !== me) stage.replaceChildren(...(next ? [pageOf(next)] : []));
    me = next;
    return me ? undefined : "Nothing to draw: no player is in the game on this frame.";
  };
}

/**
 * The room that stand-in.js gives the page. It reports the track's state, and its effects, and its methods do nothing.
 * @param {RollbackTrack} track
 * @param {Header} header
 * @param {number} me
 * @param {() => number} fraction
 */
function roomOf(track, { room: code, game, kind, declaration }, me, fraction) {
  const { title = game, maxPlayers = 16 } = declaration;
  const { options } = track;
  const calls = ["setInput", "command", "send", "chat", "configure", "kick", "ban", "leave"];
  /** @type {Set<{ listener: Function }>} In a recording, every effect is final at once. */
  const listeners = new Set();
  track.onEffect = (effect) => listeners.forEach(({ listener }) => queueMicrotask(() => listener(effect)));
  return {
    ...Object.fromEntries(calls.map((name) => [name, async () => {}])),
    /** @type {(name: string, listener: Function) => () => void} */
    on(name, listener) {
      const entry = { listener };
      if (name === "effect" || name === "effectFinal") listeners.add(entry);
      return () => void listeners.delete(entry);
    },
    code,
    me,
    kind,
    declaration,
    status: "connected",
    info: { code, game, title, maxPlayers, password: false, locked: true, unlisted: true, options },
    stats: { packetsSent: 0, packetsReceived: 0, bytesSent: 0, bytesReceived: 0, rollbackFrames: 0 },
    get owner() {
      return track.owner;
    },
    get members() {
      return new Map(
        track.players.map((player) => [player.id, { ...player, spectator: false, away: false }]),
      );
    },
    get state() {
      return track.state;
    },
    get frame() {
      return track.frame;
    },
    get fraction() {
      return fraction();
    },
    get final() {
      return { state: track.state, frame: track.frame };
    },
  };
}
