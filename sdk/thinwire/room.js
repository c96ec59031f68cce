// A room as a game sees it. thinwire.d.ts describes each public member.

import { invalid, show } from "./error.js";
import { checkRequest, checkSize, toJson } from "./json.js";
import { Relay } from "./relay.js";
import { Rollback } from "./rollback.js";
import { Seat } from "./seat.js";
import { encode } from "./wire.js";

/** @import { Connection, Session } from "./connection.js" */
/** @import { Rules } from "./sandbox.js" */
/** @import * as api from "../thinwire.js" */
/** @import { Member, RoomEvents } from "../thinwire.js" */
/** @import { Message, Welcome, WireMember } from "./wire.js" */

const MAX_MESSAGE_BYTES = 16 * 1024;
const MAX_CHAT_BYTES = 1024;

/**
 * @param {WireMember} member
 * @returns {Member}
 */
const memberOf = ({ player, name, user, spectator, away }) => ({ id: player, name, user, spectator, away });

/** @implements {api.Room} */
export class Room {
  #seat;
  #play;
  #info;
  #owner;
  /** @type {Map<number, Member>} */
  #members;
  /** @type {Set<{ name: string, listener: Function }>} */
  #listeners = new Set();
  /** @type {(() => void)[] | undefined} Events from before the game could have added its listeners. */
  #early = [];
  #closed;

  /**
   * @param {Session} session
   * @param {Connection} connection
   * @param {Welcome} welcome
   * @param {Rules | undefined} rules
   * @param {(room: Room) => void} onReady Called once there is something to draw.
   * @param {(reason: Error) => void} onClose
   */
  constructor(session, connection, welcome, rules, onReady, onClose) {
    this.me = welcome.player;
    this.declaration = welcome.declaration;
    this.#info = welcome.room;
    this.#owner = welcome.owner;
    this.#members = new Map(welcome.members.map((member) => [member.player, memberOf(member)]));
    this.#closed = new Promise((resolve) => this.on("close", resolve));
    const becomeReady = () => {
      onReady(this);
      setTimeout(() => this.#releaseEarlyEvents());
    };
    this.#seat = new Seat(session, connection, welcome, {
      message: (message) => {
        this.#play.handle(message);
        this.#handle(message);
        if (message.type === "snapshot" && this.#early) becomeReady();
      },
      refused: (sent, reason) => this.#emit("refused", { ...sent, reason }),
      dropped: () => {
        this.#play.pause();
        this.#emit("change");
      },
      closed: (reason) => {
        this.#play.pause();
        onClose(reason);
        this.#emit("change");
        this.#emit("close", reason);
      },
    });
    const { motion, batch } = welcome.declaration;
    this.#play = motion
      ? new Relay(this.#seat, motion, batch)
      : new Rollback(this.#seat, welcome, rules, (frame, cause) => this.#emit("desync", frame, cause));
    this.#seat.start();
    if (motion) becomeReady();
  }

  get code() {
    return this.#info.code;
  }

  get info() {
    return this.#info;
  }

  get owner() {
    return this.#owner;
  }

  get members() {
    return this.#members;
  }

  get status() {
    return this.#seat.status;
  }

  get stats() {
    const rollbackFrames = this.#play instanceof Rollback ? this.#play.predictor.lastRollback : 0;
    return { roundTripMs: this.#seat.clock.roundTrip, ...this.#seat.traffic, rollbackFrames };
  }

  get state() {
    return this.#rollback("state").predict().state;
  }

  get frame() {
    return this.#rollback("frame").predict().frame;
  }

  get fraction() {
    return this.#rollback("fraction").fraction;
  }

  get final() {
    const { state, frame } = this.#rollback("final").predictor.settled;
    return { state, frame };
  }

  get others() {
    return this.#relay("others").others();
  }

  /** @type {api.Room["setInput"]} */
  setInput(input) {
    this.#checkPlaying("setInput");
    this.#rollback("setInput").setInput(input);
  }

  /** @type {api.Room["command"]} */
  command(name, argument) {
    this.#checkPlaying("command");
    this.#rollback("command").command(name, argument);
  }

  /** @type {api.Room["setMotion"]} */
  setMotion(motion) {
    this.#checkPlaying("setMotion");
    this.#relay("setMotion").setMotion(motion);
  }

  /** @type {api.Room["send"]} */
  send(value, to) {
    this.#checkPlaying("send");
    const target = to === undefined ? 0 : to === "owner" ? 1 : checkPlayer(to) + 1;
    const json = toJson("the message", value, MAX_MESSAGE_BYTES);
    this.#seat.sendNumbered(encode.message(target, json), { kind: "message", value });
  }

  /** @type {api.Room["chat"]} */
  chat(text) {
    if (typeof text !== "string") throw invalid(`a line of chat is a string, not ${show(text)}`);
    this.#seat.sendNumbered(encode.chat(checkSize("the line", text, MAX_CHAT_BYTES)), {
      kind: "chat",
      value: text,
    });
  }

  /** @type {api.Room["configure"]} */
  async configure(settings) {
    await this.#seat.request(checkRequest({ ...settings, op: "configure" }));
  }

  /** @type {api.Room["kick"]} */
  async kick(player) {
    await this.#seat.request({ op: "kick", player: checkPlayer(player) });
  }

  /** @type {api.Room["ban"]} */
  async ban(player) {
    await this.#seat.request({ op: "ban", player: checkPlayer(player) });
  }

  async leave() {
    this.#seat.leave();
    await this.#closed;
  }

  /** @type {api.Room["on"]} */
  on(name, listener) {
    const entry = { name, listener };
    this.#listeners.add(entry);
    return () => void this.#listeners.delete(entry);
  }

  /** @param {string} use */
  #rollback(use) {
    if (this.#play instanceof Rollback) return this.#play;
    throw invalid(`room.${use} is for rollback games, and ${this.#info.game} is a relay game`);
  }

  /** @param {string} use */
  #relay(use) {
    if (this.#play instanceof Relay) return this.#play;
    throw invalid(`room.${use} is for relay games, and ${this.#info.game} is a rollback game`);
  }

  /** @param {string} use */
  #checkPlaying(use) {
    if (this.#members.get(this.me)?.spectator) throw invalid(`room.${use} is not for spectators`);
  }

  /** @param {Message} message */
  #handle(message) {
    switch (message.type) {
      case "message":
        return this.#emit("message", message.value, message.sender);
      case "chat":
        return this.#emit("chat", { from: message.sender, name: message.name, text: message.text });
      case "member":
        this.#admit(message);
        break;
      case "gone":
        this.#dismiss(message.player, message.reason);
        break;
      case "welcome":
        for (const id of this.#members.keys()) {
          if (!message.members.some(({ player }) => player === id)) this.#dismiss(id, "unknown");
        }
        message.members.forEach((member) => this.#admit(member));
        if (message.missed) this.#emit("missed");
      // falls through
      case "room":
        this.#info = message.room;
        this.#owner = message.owner;
        break;
      default:
        return;
    }
    this.#emit("change");
  }

  /** @param {WireMember} arrival */
  #admit(arrival) {
    const member = memberOf(arrival);
    const isNew = !this.#members.has(member.id);
    this.#members.set(member.id, member);
    if (isNew) this.#emit("join", member);
  }

  /**
   * @param {number} id
   * @param {string} reason
   */
  #dismiss(id, reason) {
    const member = this.#members.get(id);
    if (!member || id === this.me) return;
    this.#members.delete(id);
    this.#emit("leave", member, reason);
  }

  /**
   * Each listener runs by itself, after the room has settled, so one that throws or calls back harms nothing.
   * @template {keyof RoomEvents} Name
   * @param {Name} name
   * @param {RoomEvents[Name]} args
   */
  #emit(name, ...args) {
    if (this.#early) return void this.#early.push(() => this.#emit(name, ...args));
    for (const entry of this.#listeners) {
      if (entry.name === name) queueMicrotask(() => this.#listeners.has(entry) && entry.listener(...args));
    }
  }

  #releaseEarlyEvents() {
    const early = this.#early;
    this.#early = undefined;
    early?.forEach((emit) => emit());
  }
}

/** @param {number} id */
function checkPlayer(id) {
  if (!Number.isInteger(id) || id < 1 || id >= 2 ** 32 - 1) throw invalid(`${show(id)} is not a player id`);
  return id;
}
