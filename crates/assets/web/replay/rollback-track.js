// A rollback recording, played by running its rules. Seeking resumes from the nearest earlier checkpoint.

import { InputLayout } from "/thinwire/input.js";
import { hash } from "/thinwire/sandbox.js";
import { advanceBy, copyRun, ownerOf, playersOf, step } from "/thinwire/stepper.js";
import { bytesOf } from "./recording.js";

/** @import { Effect } from "/thinwire.js" */
/** @import { CallListener, Rules } from "/thinwire/sandbox.js" */
/** @import { Run } from "/thinwire/stepper.js" */
/** @import { GameEvent } from "/thinwire/wire.js" */
/** @import { Entry, Header, RecordedEvent } from "./recording.js" */

const MAX_CHECKPOINTS = 500;
const MIN_FRAMES_BETWEEN_CHECKPOINTS = 30;

/** How long one call of `seek` may keep the page waiting. */
const SEEK_MS = 40;

export class RollbackTrack {
  /** @type {Map<number, string>} */
  names = new Map();
  /** @type {string | undefined} */
  notice;
  /** @type {object | undefined} The room's options, if its game has any. */
  options;
  /** @type {((effect: Effect) => void) | undefined} Gets the effects of frames that are played. */
  onEffect;
  #isPlaying = false;
  #advance;
  #commandNames;
  /** @type {Map<number, RecordedEvent[]>} */
  #events = new Map();
  /** @type {Map<number, number>} */
  #hashes = new Map();
  /** @type {Run[]} */
  #checkpoints;
  #framesBetweenCheckpoints;
  /** @type {Run} */
  #now;

  /**
   * @param {Header} header
   * @param {Entry[]} entries
   * @param {Rules} rules
   */
  constructor({ declaration }, entries, rules) {
    const [start] = entries;
    if (start?.type !== "start") throw new Error("the recording does not say where the game starts");
    this.#commandNames = Object.keys(declaration.commands ?? {});
    const game = {
      seed: start.seed,
      frameRate: declaration.frameRate ?? 30,
      layout: new InputLayout(declaration.input ?? {}),
      commandNames: this.#commandNames,
    };
    this.#advance = advanceBy(rules, game, { record: (frame) => this.#listenerFor(frame) });
    this.options = start.options;
    this.first = start.frame;
    this.last = start.frame;
    for (const { id, name } of start.players) this.names.set(id, name);
    for (const entry of entries) this.#index(entry);
    const state = JSON.parse(start.state ?? JSON.stringify(rules.setup(start.seed, start.options)));
    const players = new Map(
      start.players.map(({ id, input, ...player }) => [id, { ...player, input: bytesOf(input) }]),
    );
    this.#now = { frame: start.frame, state, players };
    this.#checkpoints = [copyRun(this.#now)];
    const spread = Math.ceil((this.last - this.first) / MAX_CHECKPOINTS);
    this.#framesBetweenCheckpoints = Math.max(spread, MIN_FRAMES_BETWEEN_CHECKPOINTS);
  }

  get frame() {
    return this.#now.frame;
  }

  get state() {
    return this.#now.state;
  }

  /** Who is in the game now, by rising id. */
  get players() {
    return playersOf(this.#now);
  }

  get owner() {
    return ownerOf(this.#now, this.players);
  }

  /** @param {number} target */
  seek(target, isPlaying = false) {
    this.#isPlaying = isPlaying;
    const nearest = this.#checkpoints.findLast(({ frame }) => frame <= target) ?? this.#checkpoints[0];
    if (target < this.frame || (nearest.frame > this.frame && !isPlaying)) this.#now = copyRun(nearest);
    const until = performance.now() + SEEK_MS;
    while (this.frame + 1 <= Math.min(target, this.last) && performance.now() < until) {
      try {
        this.#step();
      } catch (error) {
        this.notice = `The game failed on frame ${this.frame}: ${error}`;
        this.last = this.frame;
        this.#now = copyRun(nearest);
      }
    }
  }

  /** @type {(frame: number) => CallListener} */
  #listenerFor(frame) {
    return (call, [name, data = null, key = null]) =>
      call === "emit" &&
      this.#isPlaying &&
      this.onEffect?.(JSON.parse(JSON.stringify({ name, data, key, frame })));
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

  /**
   * A recording has inputs in base64 and commands by name, where the protocol has bytes and indexes.
   * @param {RecordedEvent} event
   * @returns {GameEvent}
   */
  #decode(event) {
    const { frame } = this;
    if (event.type === "input") return { ...event, frame, input: bytesOf(event.input) };
    if (event.type === "command") return { ...event, frame, index: this.#commandNames.indexOf(event.name) };
    return { ...event, frame };
  }

  #step() {
    const events = (this.#events.get(this.frame) ?? []).map((event) => this.#decode(event));
    step(this.#now, events, this.#advance);
    if (this.#hashes.has(this.frame) && this.#hashes.get(this.frame) !== hash(this.state)) {
      this.notice ??= `From about frame ${this.frame} on, this is not the state that the room had.`;
    }
    const due = this.first + this.#checkpoints.length * this.#framesBetweenCheckpoints;
    if (this.frame === due) this.#checkpoints.push(copyRun(this.#now));
  }
}
