// Playing in a rollback room: stamping our events, following the server's, and checking the outcome.

import { clamp } from "./clock.js";
import { invalid, show } from "./error.js";
import { InputLayout } from "./input.js";
import { toJson } from "./json.js";
import { Predictor } from "./predictor.js";
import { hash } from "./sandbox.js";
import { encode, utf8 } from "./wire.js";

/** @import { OwnEvent, Run } from "./predictor.js" */
/** @import { Rules } from "./sandbox.js" */
/** @import { Seat } from "./seat.js" */
/** @import { GameEvent, Message, Welcome } from "./wire.js" */

const MAX_DESYNC_STATE_BYTES = 2 ** 20 - 16;

export class Rollback {
  #seat;
  #me;
  #isSpectator;
  #seed;
  #rules;
  #onDesync;
  #layout;
  #commands;
  #inputDelay;
  /** The frame of the last notice, from which the server's events count. */
  #notice = 0;
  /** The latest stamp. Later ones never go below it, even if the clock does. */
  #stamp = 0;
  /** @type {Uint8Array} What the player holds. */
  #input = new Uint8Array();
  /** The frame of the last change of input, and the input before that frame. */
  #change = { frame: -1, before: this.#input };
  /** @type {OwnEvent | undefined} A change that is predicted already, and is sent when this frame ends. */
  #draft;
  /** The frame during which an input was last sent. */
  #sentDuring = -1;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  /** @type {"sound" | "wrong" | "broken"} A wrong final state still plays on until its repair. */
  #health = "sound";

  /**
   * @param {Seat} seat
   * @param {Welcome} welcome
   * @param {Rules | undefined} rules A game written in Rust has none that we could run.
   * @param {(frame: number, cause?: unknown) => void} onDesync
   */
  constructor(seat, { player, members, seed, declaration }, rules, onDesync) {
    this.#seat = seat;
    this.#me = player;
    this.#isSpectator = members.some((member) => member.player === player && member.spectator);
    this.#seed = seed;
    this.#rules = rules;
    this.#onDesync = onDesync;
    this.#layout = new InputLayout(declaration.input ?? {});
    this.#commands = Object.entries(declaration.commands ?? {});
    this.#inputDelay = declaration.inputDelay ?? 0;
    const perFrame = this.#commands.map(([, { perFrame = 1 }]) => perFrame);
    this.predictor = new Predictor(player, seat.frameRate, perFrame, (run, events) =>
      this.#advance(run, events),
    );
  }

  /** The frame to show and to act on. It is past our join, so that a page finds its player at once. */
  get #present() {
    return Math.max(Math.floor(this.#seat.frames), this.predictor.joined + 1);
  }

  get fraction() {
    return this.#rules ? clamp(this.#seat.frames - this.predictor.guessed.frame, 0, 1) : 0;
  }

  predict() {
    const { settled, guessed } = this.predictor;
    if (!this.#rules || this.#health === "broken") return settled;
    return this.#seat.status === "closed" && guessed.state ? guessed : this.predictor.predict(this.#present);
  }

  /** @param {Record<string, unknown>} fields */
  setInput(fields) {
    const [held, input] = [this.#input, this.#layout.pack(fields)];
    if (input.join() === held.join()) return;
    this.#input = input;
    if (this.#seat.status !== "connected") return;
    const stamp = this.#nextStamp();
    let frame = Math.max(stamp, this.#change.frame);
    // The last change in a frame wins, so a key pressed and released within one is held for that frame.
    if (this.#change.frame === stamp && this.#layout.hasTap(this.#change.before, held, input)) frame++;
    if (frame > this.#change.frame) {
      this.#sendDraft();
      this.#change = { frame, before: held };
    }
    this.#draftInput(frame);
  }

  /**
   * @param {string} name
   * @param {unknown} value
   */
  command(name, value) {
    const index = this.#commands.findIndex(([declared]) => declared === name);
    if (index < 0) throw invalid(`the game declares no command named ${show(name)}`);
    const { maxBytes = 256 } = this.#commands[index][1];
    const argument = value === undefined ? "" : toJson(`the argument of ${name}`, value, maxBytes);
    /** @type {OwnEvent} */
    const event = { type: "command", player: this.#me, frame: this.#nextStamp(), index, argument, number: 0 };
    event.number = this.#seat.sendNumbered(event, { kind: "command", name, value }) ?? 0;
    if (event.number) this.predictor.addOwn(event);
  }

  /** Forgets what is held back, when the connection ends. A resume sends the whole input. */
  pause() {
    clearTimeout(this.#timer);
    this.predictor.withdraw((event) => event === this.#draft);
    this.#draft = undefined;
  }

  /** @param {Message} message */
  handle(message) {
    const { predictor } = this;
    switch (message.type) {
      case "join":
      case "command":
      case "input":
      case "leave":
        return predictor.addRemote({ ...message, frame: this.#notice + message.frame });
      case "moved":
        return predictor.move(message.number, message.frame);
      case "refused":
        return predictor.withdraw(({ number }) => number === message.number);
      case "notice":
        return this.#settle(this.#notice + message.offset, message.count, message.hash);
      case "snapshot":
        this.#health = "sound";
        predictor.reset(message);
        if (!this.#rules) this.#seat.send(encode.request({ op: "snapshot" }));
        return this.#settle(message.notice, message.count);
      case "welcome":
        return this.#resume(message);
    }
  }

  #nextStamp() {
    return (this.#stamp = Math.max(this.#stamp, this.#present + this.#inputDelay));
  }

  /** @param {number} frame */
  #draftInput(frame) {
    this.pause();
    this.#draft = { type: "input", player: this.#me, frame, input: this.#input, number: Infinity };
    this.predictor.addOwn(this.#draft);
    this.#sendDraftWhenDue();
  }

  /** A change goes out at once, unless one has in this frame: a moving mouse costs a packet a frame. */
  #sendDraftWhenDue() {
    if (this.#sentDuring !== this.#present) this.#sendDraft();
    if (!this.#draft) return;
    const waitMs = ((1 - (this.#seat.frames % 1)) * 1000) / this.#seat.frameRate;
    this.#timer = setTimeout(() => this.#sendDraftWhenDue(), Math.ceil(waitMs));
  }

  #sendDraft() {
    const number = this.#draft && this.#seat.sendNumbered(this.#draft);
    if (!this.#draft || !number) return;
    this.#draft.number = number;
    this.#draft = undefined;
    this.#sentDuring = this.#present;
  }

  /** @param {Welcome} welcome */
  #resume({ rewound }) {
    // Our join may have been undone too. The snapshot that follows will say.
    this.predictor.joined = this.#sentDuring = -1;
    if (rewound) this.predictor.withdraw(() => true);
    this.#stamp = 0;
    this.#change = { frame: this.#nextStamp(), before: this.#input };
    // The server released our keys, and what was just sent again may have pressed some.
    if (!this.#isSpectator) this.#draftInput(this.#stamp);
  }

  /**
   * @param {number} frame
   * @param {number} count
   * @param {number} [expected] The server's hash of that frame.
   */
  #settle(frame, count, expected) {
    this.#notice = frame;
    if (!this.#rules || this.#health === "broken") return;
    const wasSound = this.#health === "sound";
    let state = "";
    let cause;
    try {
      this.predictor.handleNotice(frame, count);
      if (!wasSound || expected === undefined || hash(this.predictor.settled.state) === expected) return;
      state = JSON.stringify(this.predictor.settled.state);
      this.#health = "wrong";
    } catch (error) {
      // If the rules are at fault and not our state, the server is about to say so.
      cause = error;
      this.#health = "broken";
    }
    if (!wasSound) return;
    this.#seat.send(encode.desync(frame, utf8(state).length > MAX_DESYNC_STATE_BYTES ? "" : state));
    this.#onDesync(frame, cause);
  }

  /**
   * @param {Run} run
   * @param {GameEvent[]} events
   */
  #advance({ state, frame, players }, events) {
    const seated = [...players].sort(([a], [b]) => a - b);
    const who = (/** @type {string} */ kind) =>
      events.filter(({ type }) => type === kind).map(({ player }) => player);
    const commands = events.filter((event) => event.type === "command");
    this.#rules?.advance(state, {
      seed: this.#seed,
      frameRate: this.#seat.frameRate,
      frame,
      players: seated.map(([id, { name, user }]) => ({ id, name, user })),
      joiners: who("join"),
      leavers: who("leave"),
      inputs: Object.fromEntries(seated.map(([id, { input }]) => [id, this.#layout.unpack(input)])),
      commands: commands.map(({ player, index, argument }) => ({
        player,
        name: this.#commands[index][0],
        argument: JSON.parse(argument || "null"),
      })),
    });
  }
}
