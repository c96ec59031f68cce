// A room with no network and no clock. Once an input is packed, events go through the same code as in a real
// client.

import { ThinwireError, invalid, show } from "../thinwire/error.js";
import { InputLayout } from "../thinwire/input.js";
import { toJson } from "../thinwire/json.js";
import { NO_COMMANDS, placeCommand } from "../thinwire/placement.js";
import { isContainer } from "../thinwire/sandbox.js";
import { advanceBy, step } from "../thinwire/stepper.js";
import { completeOptions } from "./options.js";
import { Outcomes, asServerReads, checkListing, withValues } from "./outcomes.js";
import { throughJson } from "./state.js";

/** @import { CallListener, Rules } from "../thinwire/sandbox.js" */
/** @import { Run } from "../thinwire/stepper.js" */
/** @import { Options, RollbackGame } from "../thinwire.js" */
/** @import * as api from "../thinwire-testing.js" */
/** @import { UserRecords } from "./outcomes.js" */

/** An upper bound on the SDK's stack frames between a test and the rules. */
const SDK_CALLS = 20;

/** @implements {api.TestRoom} */
export class TestRoom {
  /** @type {RollbackGame} */
  #game;
  #mapStack;
  #layout;
  #advance;
  #outcomes;
  /** @type {Run} */
  #run = { state: {}, frame: 0, players: new Map() };
  /** @type {any[]} The events of frames that have not run yet. */
  #pending = [];
  /** @type {[string, ...any[]][]} What the rules have called in the frame that is running. */
  #calls = [];
  /** @type {Map<string, UserRecords>} By user id. */
  #users = new Map();
  /** @type {Map<number, UserRecords>} By player id, from `join` to the end of that player's last frame. */
  #seats = new Map();
  #lastId = 0;
  /** @type {{ error: unknown } | undefined} */
  #failure;

  /**
   * @param {Rules} rules
   * @param {{ options?: Options, seed?: number }} settings
   * @param {(error: unknown) => unknown} mapStack
   */
  constructor(rules, { options = {}, seed = 1, ...others }, mapStack) {
    refuseUnknown(others);
    if (seed >>> 0 !== seed) throw invalid(`the seed must be a whole number below 2^32, not ${show(seed)}`);
    const { input = {}, commands = {}, frameRate = 30 } = (this.#game = rules.game);
    const completed = completeOptions(this.#game.options ?? {}, options);
    this.#mapStack = mapStack;
    this.#layout = new InputLayout(input);
    this.#outcomes = new Outcomes(this.#game);
    /** @type {CallListener} The rules may change a call's arguments later, so they are copied at once. */
    const keep = (name, [first, second, third]) =>
      this.#calls.push(asServerReads([name, first, second, third]));
    const game = { seed, frameRate, layout: this.#layout, commandNames: Object.keys(commands) };
    this.#advance = advanceBy(rules, game, { record: () => keep });
    this.#runRules(() => {
      const state = rules.setup(seed, completed);
      if (!isContainer(state)) throw new TypeError("`setup` must return the state, as an object or an array");
      this.state = throughJson(state);
    });
  }

  get state() {
    return this.#run.state;
  }

  set state(state) {
    this.#run.state = state;
  }

  get frame() {
    return this.#run.frame;
  }

  get effects() {
    return this.#outcomes.effects;
  }

  get results() {
    return this.#outcomes.results;
  }

  get listing() {
    return this.#runRules(() => this.#list());
  }

  #list() {
    if (typeof this.#game.listing === "function") return checkListing(this.#game.listing(this.state));
  }

  /** @type {api.TestRoom["join"]} */
  join(player = {}) {
    const id = this.#lastId + 1;
    const { name = `Player ${id}`, user = `user-${id}`, saved = {}, ...others } = player;
    refuseUnknown(others);
    if (typeof name !== "string" || typeof user !== "string") throw invalid("name and user must be strings");
    const { maxPlayers = 16 } = this.#game;
    if (this.#seats.size >= maxPlayers)
      throw new ThinwireError("full", `the room has its ${maxPlayers} players`);
    const records = this.#users.get(user) ?? { saved: {}, scores: {} };
    records.saved = withValues(records.saved, JSON.parse(toJson("saved", saved, Infinity)));
    this.#users.set(user, records);
    this.#seats.set((this.#lastId = id), records);
    const event = { player: id, frame: this.frame };
    this.#pending.push({ ...event, type: "join", name, user });
    this.#pending.push({ ...event, type: "saved", json: JSON.stringify(records.saved) });
    return {
      id,
      name,
      user,
      get saved() {
        return structuredClone(records.saved);
      },
      get scores() {
        return { ...records.scores };
      },
      ...this.#controlsOf(id),
    };
  }

  step(frames = 1) {
    if (frames >>> 0 !== frames) throw invalid(`step takes a whole number of frames, not ${show(frames)}`);
    for (let left = frames; left > 0; left--) this.#runRules(() => this.#runFrame());
  }

  #runFrame() {
    const { frame } = this;
    const events = this.#pending.filter((event) => event.frame === frame);
    const leavers = events.filter(({ type }) => type === "leave").map(({ player }) => player);
    this.#pending = this.#pending.filter((event) => event.frame > frame && !leavers.includes(event.player));
    step(this.#run, events, this.#advance);
    const joins = events.filter(({ type }) => type === "join").length;
    this.#outcomes.collect(frame, this.#calls.splice(0), this.#seats, joins + leavers.length);
    for (const id of leavers) this.#seats.delete(id);
    this.state = throughJson(this.state);
    // The server may ask after any frame.
    this.#list();
  }

  /**
   * A failure ends a room, as it does on the server.
   * @type {<T>(work: () => T) => T}
   */
  #runRules(work) {
    if (this.#failure) throw this.#failure.error;
    // The SDK's calls are left out of a stack, and must not crowd out the test's own.
    Error.stackTraceLimit += SDK_CALLS;
    try {
      return work();
    } catch (error) {
      this.#failure = { error: this.#mapStack(error) };
      throw error;
    } finally {
      Error.stackTraceLimit -= SDK_CALLS;
    }
  }

  /**
   * @param {number} player
   * @returns {Pick<api.TestPlayer, "setInput" | "command" | "leave">}
   */
  #controlsOf(player) {
    const { commands = {}, inputDelay = 0, frameRate = 30 } = this.#game;
    let cursor = NO_COMMANDS;
    let hasLeft = false;
    /** @param {object} event */
    const send = (event) => {
      if (hasLeft) throw new ThinwireError("left", `player ${player} has left`);
      this.#pending.push({ player, ...event });
    };
    return {
      setInput: (input) =>
        send({ type: "input", frame: this.frame + inputDelay, input: this.#layout.pack(input) }),
      command: (name, value) => {
        const index = Object.keys(commands).indexOf(name);
        if (index < 0) throw invalid(`the game declares no command named ${show(name)}`);
        const { maxBytes = 256, perFrame = 1 } = commands[name];
        const argument = value === undefined ? "" : toJson(`the argument of ${name}`, value, maxBytes);
        const next = placeCommand(cursor, this.frame + inputDelay, index, perFrame);
        if (next.frame > this.frame + 3 * Math.ceil(frameRate / 2)) {
          throw new ThinwireError("full", `no frame in the next second and a half has room for ${name}`);
        }
        send({ type: "command", frame: next.frame, index, argument });
        cursor = next;
      },
      leave: () => {
        send({ type: "leave", frame: this.frame });
        hasLeft = true;
      },
    };
  }
}

/** @param {object} others */
function refuseUnknown(others) {
  const [key] = Object.keys(others);
  if (key !== undefined) throw invalid(`there is no setting named ${key}`);
}
