// A room as a game sees it. thinwire.d.ts describes each public member.

import { invalid, show } from "./error.js";
import { checkRequest, checkSize, toJson } from "./json.js";
import { kindOf } from "./kinds.js";
import { MAX_CHAT_BYTES, MAX_MESSAGE_BYTES } from "./limits.js";
import { Seat } from "./seat.js";
import { encode } from "./wire.js";

/** @import { Connection, Endpoint } from "./connection.js" */
/** @import { Kind, KindApi } from "./kinds.js" */
/** @import * as api from "../thinwire.js" */
/** @import { Member, RoomEvents } from "../thinwire.js" */
/** @import { Message, Welcome, WireMember } from "./wire.js" */

/** @implements {api.Room} */
export class Room {
  #seat;
  #kind;
  /** @type {Pick<Welcome, "room" | "owner">} The latest message that described the room. */
  #described;
  /** @type {Map<number, Member>} */
  #members = new Map();
  /** @type {Map<number, number | undefined>} By player id, how often a new client has taken the seat. */
  #rejoins = new Map();
  /** @type {Set<[name: string, listener: Function]>} */
  #listeners = new Set();
  /** @type {(() => void)[] | undefined} Events held back until the game has had a chance to add listeners. */
  #early = [];
  #closed;

  /**
   * @param {Endpoint} endpoint
   * @param {Connection} connection
   * @param {Welcome} welcome
   * @param {Kind} kind
   * @param {unknown} loaded What the kind's `load` gave.
   * @param {(room: Room) => void} onReady Called once there is something to draw.
   * @param {(reason: Error) => void} onClose
   */
  constructor(endpoint, connection, welcome, kind, loaded, onReady, onClose) {
    this.me = welcome.player;
    this.kind = /** @type {api.Room["kind"]} */ (kindOf(welcome));
    this.declaration = welcome.declaration;
    this.#described = welcome;
    for (const member of welcome.members) this.#setMember(member);
    this.#closed = new Promise((resolve) => this.on("close", resolve));
    let isReady = false;
    const checkReady = () => {
      if (isReady || !this.#kind.isReady) return;
      isReady = true;
      onReady(this);
      setTimeout(() => {
        const early = this.#early;
        this.#early = undefined;
        early?.forEach((emit) => emit());
      });
    };
    this.#seat = new Seat(endpoint, connection, welcome, {
      message: (message) => {
        this.#kind.handle(message);
        this.#handle(message);
        checkReady();
      },
      refused: (report, reason) => this.#emit("refused", { ...report, reason }),
      pause: (reason) => {
        this.#kind.pause();
        this.#emit("change");
        if (!reason) return;
        onClose(reason);
        this.#emit("close", reason);
      },
    });
    this.#kind = new kind(this.#seat, welcome, loaded, (name, ...args) => this.#emit(name, ...args));
    this.#seat.start();
    checkReady();
  }

  get code() {
    return this.info.code;
  }

  get info() {
    return this.#described.room;
  }

  get owner() {
    return this.#described.owner;
  }

  get members() {
    return this.#members;
  }

  get status() {
    return this.#seat.status;
  }

  get stats() {
    return {
      roundTripMs: this.#seat.clock.roundTrip,
      ...this.#seat.traffic,
      rollbackFrames: this.#kind.rollbackFrames ?? 0,
    };
  }

  get state() {
    return this.#kindWith("state").state;
  }

  get frame() {
    return this.#kindWith("frame").frame;
  }

  get fraction() {
    return this.#kindWith("fraction").fraction;
  }

  get final() {
    return this.#kindWith("final").final;
  }

  get others() {
    return this.#kindWith("others").others;
  }

  /** @type {api.Room["setInput"]} */
  setInput(input) {
    this.#checkPlaying("setInput");
    this.#kindWith("setInput").setInput(input);
  }

  /** @type {api.Room["command"]} */
  command(name, argument) {
    this.#checkPlaying("command");
    this.#kindWith("command").command(name, argument);
  }

  /** @type {api.Room["setMotion"]} */
  setMotion(motion) {
    this.#checkPlaying("setMotion");
    this.#kindWith("setMotion").setMotion(motion);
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
    if (typeof text !== "string") throw invalid(`the line must be a string, not ${show(text)}`);
    this.#seat.sendNumbered(encode.chat(checkSize("the line", text, MAX_CHAT_BYTES)), {
      kind: "chat",
      value: text,
    });
  }

  /** @type {api.Room["configure"]} */
  async configure(settings) {
    if (/** @type {{ options?: object }} */ (settings)?.options)
      throw invalid("a room's options cannot change");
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
    /** @type {[string, Function]} */
    const entry = [name, listener];
    this.#listeners.add(entry);
    if (/^effect/.test(name)) this.#kind.watchEffects?.();
    return () => void this.#listeners.delete(entry);
  }

  /**
   * The room's kind, provided that it has this member.
   * @param {keyof KindApi} member
   */
  #kindWith(member) {
    if (member in this.#kind) return /** @type {KindApi} */ (this.#kind);
    throw invalid(`room.${member} is not available: ${this.info.game} is a ${this.kind} game`);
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
        this.#updateMember(message);
        break;
      case "gone":
        this.#removeMember(message.player, message.reason);
        break;
      case "welcome":
        for (const id of this.#members.keys()) {
          if (!message.members.some(({ player }) => player === id)) this.#removeMember(id, "unknown");
        }
        message.members.forEach((member) => this.#updateMember(member));
        if (message.missed) this.#emit("missed");
      // falls through
      case "room":
        this.#described = message;
        break;
      default:
        return;
    }
    this.#emit("change");
  }

  /** @param {WireMember} update */
  #updateMember(update) {
    const isNew = !this.#members.has(update.player);
    const hasRestarted = this.#rejoins.get(update.player) !== update.rejoins;
    const member = this.#setMember(update);
    if (isNew || (hasRestarted && this.#kind.clientsOwnState)) this.#emit("join", member);
  }

  /** @param {WireMember} update */
  #setMember({ player, name, user, spectator, away, rejoins }) {
    const member = { id: player, name, user, spectator, away };
    this.#members.set(player, member);
    this.#rejoins.set(player, rejoins);
    return member;
  }

  /**
   * @param {number} id
   * @param {string} reason
   */
  #removeMember(id, reason) {
    const member = this.#members.get(id);
    if (!member || id === this.me) return;
    this.#members.delete(id);
    this.#rejoins.delete(id);
    this.#emit("leave", member, reason);
  }

  /**
   * Each listener runs in a microtask of its own, so one that throws or calls back cannot corrupt the room.
   * @template {keyof RoomEvents} Name
   * @param {Name} name
   * @param {RoomEvents[Name]} args
   */
  #emit(name, ...args) {
    if (this.#early) return void this.#early.push(() => this.#emit(name, ...args));
    for (const entry of this.#listeners) {
      if (entry[0] === name) queueMicrotask(() => this.#listeners.has(entry) && entry[1](...args));
    }
  }
}

/** @param {number} id */
const checkPlayer = (id) => {
  if (!Number.isSafeInteger(id) || id < 1 || id >= 2 ** 32 - 1)
    throw invalid(`${show(id)} is not a player id`);
  return id;
};
