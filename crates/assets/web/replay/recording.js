// Reads the lines of a recording, which docs/games/recordings.md specifies.

/** @import { Declaration, Player } from "/thinwire.js" */

/** @typedef {{ kind: "rollback" | "relay", room: string, started: number, game: string, declaration: Declaration, source: string }} Header */

/**
 * @typedef {{ type: "join", player: number, name: string, user: string }
 *   | { type: "command", player: number, name: string, argument: string }
 *   | { type: "input", player: number, input: string }
 *   | { type: "saved", player: number, json: string }
 *   | { type: "owner", player: number }
 *   | { type: "leave", player: number }} RecordedEvent
 */

/**
 * @typedef {{ type: "start", seed: number, options?: object, frame: number, state: string | null, players: (Player & { input: string, owner?: boolean })[] }
 *   | { type: "events", frame: number, events: RecordedEvent[] }
 *   | { type: "hash", frame: number, hash: number }
 *   | { type: "seat", t: number, player: number, name: string | null }
 *   | { type: "batch", t: number, player: number, batch: string }} Entry
 */

/**
 * A recording that can be shown at any frame.
 * @typedef {object} Track
 * @property {number} first
 * @property {number} last
 * @property {Map<number, string>} names Everyone who is ever in it, by player id.
 * @property {(frame: number, isPlaying?: boolean) => void} seek The frame may have a fraction. Only playing has effects.
 * @property {number} frame The current frame. A long seek takes several calls of `seek` to reach its target.
 * @property {unknown} state
 * @property {string} [notice] A problem to show to the viewer.
 */

/**
 * @param {string} url
 * @returns {Promise<{ header: Header, entries: Entry[] }>}
 */
export async function fetchRecording(url) {
  const lines = (await (await fetch(url)).text()).trimEnd().split("\n");
  const [header, ...entries] = lines.map((line) => JSON.parse(line));
  return { header, entries };
}

/** @param {string} base64 */
export const bytesOf = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
