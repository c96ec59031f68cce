// One seat's part in the race, a person's or a bot's. Motion is streamed, and results go as reliable messages.

import { CRYSTALS, Cave } from "./cave.js";
import { Runner, STEP_SECONDS } from "./runner.js";

/** @import { Room } from "/thinwire.js" */
/** @import { Keys } from "./runner.js" */

/** @typedef {{ held: number, best: number | null }} Result Crystals taken, and the best lap in seconds. */

const COUNTDOWN_SECONDS = 3;
const NO_KEYS = { left: false, right: false, fly: false };

export class Race {
  /** Seconds into this lap. It is negative during a countdown, and does not start until the runner does. */
  clock = 0;
  /** @type {number | undefined} */
  lastLap;
  /** @type {Result} */
  #mine = { held: 0, best: null };
  /** @type {Map<number, Result>} By player id. */
  results = new Map();
  #room;
  #simulatedTo = performance.now() / 1000;

  /** @param {Room} room */
  constructor(room) {
    this.#room = room;
    this.cave = new Cave(room.code);
    this.runner = new Runner(this.cave);
    this.results.set(room.me, this.#mine);
    room.on("join", ({ id }) => this.#mine.held + (this.#mine.best ?? 0) > 0 && room.send(this.#mine, id));
    room.on("leave", ({ id }) => this.results.delete(id));
    // Another client can send any JSON at all.
    room.on("message", (message, from) => {
      if (message === "start" && from === room.owner) this.#lineUp();
      if (!Number.isInteger(message?.held)) return;
      this.results.set(from, { held: message.held, best: message.best > 0 ? Number(message.best) : null });
    });
  }

  /** Brings everyone to the start. The others follow only the room's owner. */
  start() {
    this.#room.send("start");
    this.#lineUp();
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
      this.runner.step(keys);
      if (this.clock !== 0 || keys.left || keys.right || keys.fly) this.clock += STEP_SECONDS;
      if (this.runner.held !== this.#mine.held) this.#report();
    }
    this.#room.setMotion(this.runner);
  }

  #lineUp() {
    this.runner.restart();
    this.clock = -COUNTDOWN_SECONDS;
    this.lastLap = undefined;
    this.#report();
  }

  #report() {
    const { held } = this.runner;
    if (held > 0 && held % CRYSTALS === 0) {
      this.lastLap = this.clock;
      this.#mine.best = Math.min(this.#mine.best ?? Infinity, this.clock);
      this.clock = STEP_SECONDS;
    }
    this.#mine.held = held;
    this.#room.send(this.#mine);
  }
}
