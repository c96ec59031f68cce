// One seat's part in the race, a person's or a bot's. Motion is streamed, and progress goes as reliable messages.
//
// A race is one lap, and whoever takes the last crystal first wins it. The server keeps nothing of this. Every
// report says all that its sender knows, so a page that arrives or reloads can learn the race from anyone.

import { CRYSTALS, Cave } from "./cave.js";
import { NO_KEYS, Runner, STEP_SECONDS } from "./runner.js";

/** @import { Room } from "/thinwire.js" */
/** @import { Keys } from "./runner.js" */

/**
 * @typedef {{ id: number, name: string, time: number }} Winner The name is for when they have left.
 * @typedef {{ held: number, time: number | null }} Result Crystals taken, and the seconds that all of them took.
 * @typedef {Result & { number: number, clock: number, winner: Winner | null }} Report
 * @typedef {Result & { number: number, startedAt: number | null, winner: Winner | null, x: number, y: number }} Save
 */

const COUNTDOWN_SECONDS = 3;
const MAX_NAME_LENGTH = 32;

export class Race {
  /** Counts the room's races. The first has no countdown: each runner's clock starts when they move. */
  #number = 0;
  /** @type {number | null} By `Date.now`, which goes on through a reload. */
  #startedAt = null;
  /** @type {Winner | null} */
  winner = null;
  /** @type {Result} */
  #mine = { held: 0, time: null };
  /** @type {Map<number, Result>} The others', by player id. */
  #results = new Map();
  /** @type {Set<number>} The players whom we have asked about the race, and who have not yet replied. */
  #asked = new Set();
  #room;
  #simulatedTo = performance.now() / 1000;

  /**
   * @param {Room} room
   * @param {Save} [save] What this seat had before a reload.
   */
  constructor(room, save) {
    this.#room = room;
    this.cave = new Cave(room.code);
    this.runner = new Runner(this.cave);
    if (save) this.#restore(save);
    room.on("leave", ({ id }) => this.#results.delete(id));
    room.on("message", (message, from) => this.#receive(message, from));
    let wasAway = false;
    room.on("change", () => {
      const isAway = room.status === "reconnecting";
      if (wasAway && !isAway) this.#catchUp();
      wasAway = isAway;
    });
    this.#catchUp();
  }

  /** Seconds into the race, or our time once we have finished. It is negative during the countdown. */
  get clock() {
    return this.#mine.time ?? this.#elapsed;
  }

  get #elapsed() {
    return this.#startedAt === null ? 0 : (Date.now() - this.#startedAt) / 1000;
  }

  /** The winner first, also after leaving. Then the other finishers by time, and the rest by crystals. */
  get standings() {
    const { winner } = this;
    const { members, me } = this.#room;
    const others = [...members.values()]
      .filter(({ id, spectator }) => !spectator && id !== winner?.id)
      .map(({ id, name }) => ({
        id,
        name,
        held: 0,
        time: null,
        ...(id === me ? this.#mine : this.#results.get(id)),
      }))
      .sort((a, b) => b.held - a.held || (a.time ?? 0) - (b.time ?? 0));
    if (!winner) return others;
    return [{ ...winner, name: members.get(winner.id)?.name ?? winner.name, held: CRYSTALS }, ...others];
  }

  /**
   * The owner may start a race at any time, and anyone may once the last is won.
   * @param {number} player
   */
  mayStart(player) {
    return player === this.#room.owner || this.winner !== null;
  }

  /** Brings everyone to the start. */
  start() {
    this.#lineUp(this.#number + 1, -COUNTDOWN_SECONDS);
  }

  /**
   * Runs the physics up to now.
   * @param {() => Keys} readKeys
   */
  advance(readKeys) {
    const now = performance.now() / 1000;
    // A hidden tab does not make up for the time that it lost.
    this.#simulatedTo = Math.max(this.#simulatedTo, now - 0.25);
    for (; this.#simulatedTo < now; this.#simulatedTo += STEP_SECONDS) {
      const keys = this.clock < 0 ? NO_KEYS : readKeys();
      if (keys.left || keys.right || keys.fly) this.#startedAt ??= Date.now();
      this.runner.step(keys);
      if (this.runner.held !== this.#mine.held) this.#takeCrystal();
    }
    this.#room.setMotion(this.runner);
  }

  /** @returns {Save} */
  save() {
    const { x, y } = this.runner;
    return { ...this.#mine, number: this.#number, startedAt: this.#startedAt, winner: this.winner, x, y };
  }

  /** @param {Save} save */
  #restore({ held, time, number, startedAt, winner, x, y }) {
    [this.#mine, this.#number, this.#startedAt, this.winner] = [{ held, time }, number, startedAt, winner];
    Object.assign(this.runner, { x, y, held });
  }

  #takeCrystal() {
    const { held } = this.runner;
    const { me, members } = this.#room;
    const time = held === CRYSTALS ? this.#elapsed : null;
    this.#mine = { held, time };
    if (time !== null) this.winner ??= { id: me, name: members.get(me)?.name ?? "", time };
    this.#room.send(this.#report());
  }

  /**
   * @param {number} number
   * @param {number} clock
   */
  #lineUp(number, clock) {
    this.#number = number;
    this.#startedAt = Date.now() - clock * 1000;
    this.winner = null;
    this.#mine = { held: 0, time: null };
    this.#results.clear();
    this.runner.restart();
    this.#room.send(this.#report());
  }

  /** Tells everyone where we are, and asks the same of them. */
  #catchUp() {
    this.#asked = new Set(this.#room.members.keys());
    this.#room.send({ ...this.#report(), wantsReply: true });
  }

  /** @returns {Report} */
  #report() {
    return { ...this.#mine, number: this.#number, clock: this.#elapsed, winner: this.winner };
  }

  /**
   * @param {any} message
   * @param {number} from
   */
  #receive(message, from) {
    const report = parseReport(message);
    if (!report) return;
    const { number, clock, held, time, winner } = report;
    // We follow whoever may start a race, and whoever tells us of one that began while we were not here.
    const isAsked = message.isReply ? this.#asked.delete(from) : this.#asked.has(from);
    const isNews = isAsked || this.mayStart(from);
    if (number > this.#number && isNews) this.#lineUp(number, Math.max(clock, -COUNTDOWN_SECONDS));
    if (number === this.#number) {
      // What was sent while we were away arrives late, so a start that we heard of may have been earlier.
      if (isAsked && number > 0 && clock > this.#elapsed) this.#startedAt = Date.now() - clock * 1000;
      this.#results.set(from, { held, time });
      if (winner && (!this.winner || beats(winner, this.winner))) this.winner = winner;
    }
    if (message.wantsReply) this.#room.send({ ...this.#report(), isReply: true }, from);
  }
}

/**
 * Two runners who finish before they hear of each other both claim the win. This settles it alike on every page.
 * @type {(a: Winner, b: Winner) => boolean}
 */
const beats = (a, b) => (a.time - b.time || a.id - b.id) < 0;

/**
 * Another client can send any JSON at all.
 * @param {any} message
 * @returns {Report | undefined}
 */
function parseReport(message) {
  const { number, clock, held, time, winner } = message ?? {};
  const isTime = (/** @type {unknown} */ value) => typeof value === "number" && value >= 0 && value < 1e6;
  if (!Number.isSafeInteger(number) || !Number.isFinite(clock)) return undefined;
  if (!Number.isInteger(held) || held < 0 || held > CRYSTALS) return undefined;
  const isWinner = Number.isInteger(winner?.id) && typeof winner.name === "string" && isTime(winner.time);
  return {
    number,
    clock,
    held,
    time: isTime(time) ? time : null,
    winner: isWinner
      ? { id: winner.id, name: winner.name.slice(0, MAX_NAME_LENGTH), time: winner.time }
      : null,
  };
}
