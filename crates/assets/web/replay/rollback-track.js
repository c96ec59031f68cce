// A rollback recording, played by running its rules. Seeking goes on from the nearest earlier copy.

import { InputLayout } from "/thinwire/input.js";
import { copy, hash } from "/thinwire/sandbox.js";
import { bytesOf } from "./recording.js";

/** @import { Rules } from "/thinwire/sandbox.js" */
/** @import { Player } from "/thinwire.js" */
/** @import { Entry, Happening, Header } from "./recording.js" */

/** @typedef {{ frame: number, state: any, players: Record<number, Player & { input: string }> }} Moment */

const MAX_COPIES = 500;
const MIN_FRAMES_BETWEEN_COPIES = 30;

/** How long one call of `seek` may keep the page waiting. */
const SEEK_MS = 40;

export class RollbackTrack {
  /** @type {Map<number, string>} */
  names = new Map();
  /** @type {string | undefined} */
  notice;
  #rules;
  #seed;
  #frameRate;
  #layout;
  /** @type {Map<number, Happening[]>} */
  #events = new Map();
  /** @type {Map<number, number>} */
  #hashes = new Map();
  /** @type {Moment[]} */
  #copies;
  #framesBetweenCopies;
  /** @type {Moment} */
  #now;

  /**
   * @param {Header} header
   * @param {Entry[]} entries
   * @param {Rules} rules
   */
  constructor({ declaration }, entries, rules) {
    const [start] = entries;
    if (start?.type !== "start") throw new Error("the recording does not say where the game starts");
    this.#rules = rules;
    this.#seed = start.seed;
    this.#frameRate = declaration.frameRate ?? 30;
    this.#layout = new InputLayout(declaration.input ?? {});
    this.first = start.frame;
    this.last = start.frame;
    for (const { id, name } of start.players) this.names.set(id, name);
    for (const entry of entries) this.#index(entry);
    const state = JSON.parse(start.state ?? JSON.stringify(rules.setup(start.seed)));
    const players = Object.fromEntries(start.players.map((player) => [player.id, player]));
    this.#now = { frame: start.frame, state, players };
    this.#copies = [copy(this.#now)];
    const spread = Math.ceil((this.last - this.first) / MAX_COPIES);
    this.#framesBetweenCopies = Math.max(spread, MIN_FRAMES_BETWEEN_COPIES);
  }

  get frame() {
    return this.#now.frame;
  }

  get state() {
    return this.#now.state;
  }

  /** Who is in the game now, by rising id. */
  get players() {
    return Object.values(this.#now.players).map(({ id, name, user }) => ({ id, name, user }));
  }

  /** @param {number} target */
  seek(target) {
    const nearest = this.#copies.findLast(({ frame }) => frame <= target) ?? this.#copies[0];
    if (target < this.frame || nearest.frame > this.frame) this.#now = copy(nearest);
    const until = performance.now() + SEEK_MS;
    while (this.frame + 1 <= Math.min(target, this.last) && performance.now() < until) {
      try {
        this.#step();
      } catch (error) {
        this.notice = `The game failed on frame ${this.frame}: ${error}`;
        this.last = this.frame;
        this.#now = copy(nearest);
      }
    }
  }

  /** @param {Entry} entry */
  #index(entry) {
    if (entry.type === "hash") {
      this.#hashes.set(entry.frame, entry.hash);
      this.last = Math.max(this.last, entry.frame);
    } else if (entry.type === "events") {
      this.#events.set(entry.frame, entry.events);
      this.last = Math.max(this.last, entry.frame + 1);
      for (const event of entry.events) if (event.type === "join") this.names.set(event.player, event.name);
    }
  }

  #step() {
    const { frame, state, players } = this.#now;
    const events = this.#events.get(frame) ?? [];
    for (const event of events) {
      const id = event.player;
      if (event.type === "join") players[id] = { id, name: event.name, user: event.user, input: "" };
      if (event.type === "input" && players[id]) players[id].input = event.input;
    }
    const who = (/** @type {string} */ kind) =>
      events.flatMap(({ type, player }) => (type === kind ? [player] : []));
    const inputs = Object.values(players).map(({ id, input }) => [id, this.#layout.unpack(bytesOf(input))]);
    this.#rules.advance(state, {
      seed: this.#seed,
      frameRate: this.#frameRate,
      frame,
      players: this.players,
      joiners: who("join"),
      leavers: who("leave"),
      inputs: Object.fromEntries(inputs),
      commands: events
        .filter((event) => event.type === "command")
        .map(({ player, name, argument }) => ({ player, name, argument: JSON.parse(argument || "null") })),
    });
    for (const id of who("leave")) delete players[id];
    this.#now.frame++;

    if (this.#hashes.has(this.frame) && this.#hashes.get(this.frame) !== hash(state)) {
      this.notice ??= `From about frame ${this.frame} on, this is not the state that the room had.`;
    }
    const due = this.first + this.#copies.length * this.#framesBetweenCopies;
    if (this.frame === due) this.#copies.push(copy(this.#now));
  }
}
