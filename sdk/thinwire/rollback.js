// Playing in a rollback room: stamping our events, following the server's, and checking the outcome.

import { clamp } from "./clock.js";
import { Effects } from "./effects.js";
import { invalid, malformed, show } from "./error.js";
import { InputLayout } from "./input.js";
import { toJson } from "./json.js";
import { MAX_DESYNC_STATE_BYTES, MAX_NOTICE_SECONDS } from "./limits.js";
import { NO_COMMANDS, placeCommand } from "./placement.js";
import { Predictor } from "./predictor.js";
import { hash, importRules } from "./sandbox.js";
import { advanceBy } from "./stepper.js";
import { encode, utf8 } from "./wire.js";

/** @import { Emit } from "./kinds.js" */
/** @import { OwnEvent } from "./predictor.js" */
/** @import { Rules } from "./sandbox.js" */
/** @import { Seat } from "./seat.js" */
/** @import { Message, Welcome } from "./wire.js" */

export class Rollback {
  /** A room can be drawn from its first snapshot on. */
  isReady = false;
  #predictor;
  #seat;
  #me;
  #isSpectator;
  #rules;
  #emit;
  #effects;
  /** @type {ReturnType<typeof setTimeout> | undefined} It is set once the page listens for effects. */
  #effectTimer;
  #layout;
  #commands;
  /** The frame of the last notice, from which the server's events count. */
  #notice = 0;
  /** The stamp of the latest input. Later ones never go below it, even if the clock does. */
  #inputStamp = 0;
  #commandCursor = NO_COMMANDS;
  /** @type {Uint8Array} What the player holds. */
  #input = new Uint8Array();
  /** The frame of the last change of input. */
  #changeFrame = -1;
  #inputBeforeChange = this.#input;
  /** @type {OwnEvent | undefined} A change that is predicted already, and is sent when this frame ends. */
  #unsentInput;
  /** The frame during which an input was last sent. */
  #sentDuring = -1;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  /** @type {"inSync" | "desynced" | "crashed"} A desynced game plays on until a snapshot repairs it. */
  #sync = "inSync";

  /**
   * @param {Welcome} welcome
   * @param {string} socketUrl
   */
  static load({ source, rules, standIns }, socketUrl) {
    const served = rules && socketUrl.replace("ws", "http") + `/rules/${rules}/`;
    return source ? importRules(source, standIns, served) : undefined;
  }

  /**
   * @param {Seat} seat
   * @param {Welcome} welcome
   * @param {Rules | undefined} rules A game written in Rust has none that we could run.
   * @param {Emit} emit
   */
  constructor(seat, { player, members, seed, declaration }, rules, emit) {
    this.#seat = seat;
    this.#me = player;
    this.#isSpectator = members.some((member) => member.player === player && member.spectator);
    this.#rules = rules;
    this.#emit = emit;
    this.#layout = new InputLayout(declaration.input ?? {});
    this.#commands = Object.entries(declaration.commands ?? {});
    const perFrame = this.#commands.map(([, { perFrame = 1 }]) => perFrame);
    const { frameRate } = seat;
    const commandNames = this.#commands.map(([name]) => name);
    // The margin is for the frame of our own join, which may have just ended.
    this.#effects = new Effects(frameRate, seat.frames - 2, emit);
    const advance = advanceBy(rules, { seed, frameRate, layout: this.#layout, commandNames }, this.#effects);
    this.#predictor = new Predictor(player, frameRate, perFrame, advance);
  }

  /** The frame to show and to act on. It is past our join, so that a page finds its player at once. */
  get #present() {
    return Math.max(Math.floor(this.#seat.frames), this.#predictor.joined + 1);
  }

  get state() {
    return this.#predict().state;
  }

  get frame() {
    return this.#predict().frame;
  }

  get final() {
    const { state, frame } = this.#predictor.confirmed;
    return { state, frame };
  }

  get rollbackFrames() {
    return this.#predictor.rollbackFrames;
  }

  get fraction() {
    return this.#rules ? clamp(this.#seat.frames - this.#predictor.predicted.frame, 0, 1) : 0;
  }

  #predict() {
    const { confirmed, predicted } = this.#predictor;
    if (!this.#rules || this.#sync === "crashed") return confirmed;
    if (this.#seat.status === "closed" && predicted.state) return predicted;
    this.#effects.update(confirmed.frame, this.#predictor.predict(this.#present).frame, this.#present);
    return this.#predictor.predicted;
  }

  /** Predicts now and on every frame, so that effects reach a page that does not read the state. */
  watchEffects() {
    clearTimeout(this.#effectTimer);
    if (this.#seat.status === "closed") return;
    this.#effectTimer = setTimeout(() => this.watchEffects(), this.#msToNextFrame);
    try {
      this.#predict();
    } catch {
      // The page gets this error when it reads the state, and the server if the frame becomes final.
    }
  }

  get #msToNextFrame() {
    return Math.ceil(((1 - (this.#seat.frames % 1)) * 1000) / this.#seat.frameRate);
  }

  /** @param {Record<string, unknown>} fields */
  setInput(fields) {
    const held = this.#input;
    const input = this.#layout.pack(fields);
    if (input.join() === held.join()) return;
    this.#input = input;
    if (this.#seat.status !== "connected") return;
    const stamp = this.#nextInputStamp();
    let frame = Math.max(stamp, this.#changeFrame);
    // The last change in a frame wins, so a key pressed and released within one is held for that frame.
    if (this.#changeFrame === stamp && this.#layout.hasTap(this.#inputBeforeChange, held, input)) frame++;
    if (frame > this.#changeFrame) {
      this.#sendInput();
      this.#changeFrame = frame;
      this.#inputBeforeChange = held;
    }
    this.#queueInput(frame);
  }

  /**
   * @param {string} name
   * @param {unknown} value
   */
  command(name, value) {
    const index = this.#commands.findIndex(([declared]) => declared === name);
    if (index < 0) throw invalid(`the game declares no command named ${show(name)}`);
    const { maxBytes = 256, perFrame = 1 } = this.#commands[index][1];
    const argument = value === undefined ? "" : toJson(`the argument of ${name}`, value, maxBytes);
    const { frameRate } = this.#seat;
    const present = this.#present;
    const earliest = present + this.#seat.inputDelay;
    const cursor = placeCommand(this.#commandCursor, earliest, index, perFrame);
    // The server refuses a command that finds no room up to the future horizon.
    const isFull = cursor.frame > present + 3 * Math.ceil(frameRate / 2);
    // Stamps stay well inside the horizon, in case our clock is ahead. The server moves the rest further.
    const stamp = Math.min(cursor.frame, earliest + Math.floor(frameRate / 4));
    /** @type {OwnEvent} */
    const event = { type: "command", player: this.#me, frame: stamp, index, argument, number: 0 };
    event.number = this.#seat.sendNumbered(event, { kind: "command", name, value }, isFull && "full");
    if (!event.number) return;
    this.#commandCursor = cursor;
    this.#predictor.addOwn(event);
  }

  /** Drops the unsent input, because a resume sends the whole input anyway. */
  pause() {
    clearTimeout(this.#timer);
    this.#predictor.withdraw((event) => event === this.#unsentInput);
    this.#unsentInput = undefined;
  }

  /** @param {Message} message */
  handle(message) {
    switch (message.type) {
      case "join":
      case "command":
      case "input":
      case "leave":
      case "saved":
      case "owner":
        return this.#predictor.addRemote({ ...message, frame: this.#notice + message.frame });
      case "moved":
        return this.#predictor.move(message.number, message.frame);
      case "refused":
        return this.#predictor.withdraw(({ number }) => number === message.number);
      case "notice":
        if (message.offset > MAX_NOTICE_SECONDS * this.#seat.frameRate)
          throw malformed("a number is too large");
        return this.#confirm(this.#notice + message.offset, message.count, message.hash);
      case "snapshot":
        this.#sync = "inSync";
        this.#predictor.reset(message);
        this.#effects.reset(message.frame);
        this.isReady = true;
        if (!this.#rules) this.#seat.sendControl(encode.request({ op: "snapshot" }));
        return this.#confirm(message.notice, message.count);
      case "effect":
        this.#emit("effect", message.effect);
        return this.#emit("effectFinal", message.effect);
      case "welcome":
        return this.#resume(message);
    }
  }

  #nextInputStamp() {
    return (this.#inputStamp = Math.max(this.#inputStamp, this.#present + this.#seat.inputDelay));
  }

  /** @param {number} frame */
  #queueInput(frame) {
    this.pause();
    this.#unsentInput = { type: "input", player: this.#me, frame, input: this.#input, number: Infinity };
    this.#predictor.addOwn(this.#unsentInput);
    this.#sendInputWhenDue();
  }

  /** Sends a frame's first change at once and merges the rest, so a moving mouse costs one packet a frame. */
  #sendInputWhenDue() {
    if (this.#sentDuring !== this.#present) this.#sendInput();
    if (this.#unsentInput) this.#timer = setTimeout(() => this.#sendInputWhenDue(), this.#msToNextFrame);
  }

  #sendInput() {
    if (!this.#unsentInput) return;
    const number = this.#seat.sendNumbered(this.#unsentInput);
    if (!number) return;
    this.#unsentInput.number = number;
    this.#unsentInput = undefined;
    this.#sentDuring = this.#present;
  }

  /** @param {Welcome} welcome */
  #resume({ rewound }) {
    // Our join may have been undone too. The snapshot that follows will say.
    this.#predictor.joined = this.#sentDuring = -1;
    if (rewound) this.#predictor.withdraw(() => true);
    this.#inputStamp = 0;
    this.#commandCursor = NO_COMMANDS;
    this.#changeFrame = this.#nextInputStamp();
    this.#inputBeforeChange = this.#input;
    // Send the whole input: the server reset it on disconnect, and resent inputs may have changed it since.
    if (!this.#isSpectator) this.#queueInput(this.#inputStamp);
  }

  /**
   * @param {number} frame
   * @param {number} count
   * @param {number} [expected] The server's hash of that frame.
   */
  #confirm(frame, count, expected) {
    this.#notice = frame;
    if (!this.#rules || this.#sync === "crashed") return;
    const wasInSync = this.#sync === "inSync";
    let state = "";
    let cause;
    try {
      this.#predictor.handleNotice(frame, count);
      // Browsers throttle a hidden tab's timers, so report effects here too. With no listener, this only
      // keeps them from piling up.
      if (this.#effectTimer) this.watchEffects();
      else this.#effects.update(frame, frame, frame);
      if (!wasInSync || expected === undefined || hash(this.#predictor.confirmed.state) === expected) return;
      state = JSON.stringify(this.#predictor.confirmed.state);
      this.#sync = "desynced";
    } catch (error) {
      // Our state may be the cause. If the rules are, they fail on the server too, and it closes the room.
      cause = error;
      this.#sync = "crashed";
    }
    if (!wasInSync) return;
    this.#seat.sendControl(encode.desync(frame, utf8(state).length > MAX_DESYNC_STATE_BYTES ? "" : state));
    this.#emit("desync", frame, cause);
  }
}
