// An okayworld client that replays the game from what the server sends, and checks every hash.

import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import vm from "node:vm";
import WebSocket from "ws";

export const PLAYSETS_FILE = fileURLToPath(new URL("playsets.js", import.meta.url));

const playsets = new Map();
vm.compileFunction(readFileSync(PLAYSETS_FILE, "utf8"), ["registerPlayset"])((playset) =>
  playsets.set(playset.getName(), playset),
);

/** One connection, with everything that it has received. */
export class Connection extends EventEmitter {
  messages = [];
  #taken = new Set();

  static async open(url, options) {
    const connection = new this(new WebSocket(url, options));
    await once(connection.socket, "open");
    return connection;
  }

  constructor(socket) {
    super();
    this.socket = socket;
    this.closed = new Promise((resolve) => socket.on("close", resolve));
    // A killed server resets the connection, and a close follows.
    socket.on("error", () => {});
    socket.on("close", () => this.emit("change"));
    socket.on("message", (data) => {
      const message = JSON.parse(data);
      this.messages.push(message);
      this.emit("message", message);
      this.emit("change");
    });
  }

  get isOpen() {
    return this.socket.readyState !== WebSocket.CLOSED;
  }

  send(message) {
    this.socket.send(JSON.stringify(message));
  }

  /** Takes the first message of this kind that `wanted` picks, waiting for it if need be. */
  async take(kind, wanted = () => true) {
    const signal = AbortSignal.timeout(30_000);
    for (;;) {
      const found = this.messages.find((it) => it.k === kind && !this.#taken.has(it) && wanted(it));
      if (found) return this.#taken.add(found) && found;
      const last = JSON.stringify(this.messages.at(-1));
      assert.ok(this.isOpen, `closed with no ${kind}, after ${last}`);
      await once(this, "change", { signal });
    }
  }

  /** The last message, once the server has closed the connection. */
  async lastWords() {
    const signal = AbortSignal.timeout(30_000);
    while (this.isOpen) await once(this, "change", { signal });
    return this.messages.at(-1);
  }
}

/** Sends one request on a connection of its own, and returns the answer. */
export async function ask(url, message, options) {
  const connection = await Connection.open(url, options);
  connection.send(message);
  return connection.lastWords();
}

const ascending = (a, b) => (a < b ? -1 : a > b ? 1 : 0);

/** The game at the past horizon, as a client works it out. */
class Replica {
  constructor(start) {
    this.playset = playsets.get(start.p);
    this.state = (this.playset.deserializeGameState ?? JSON.parse)(start.g);
    this.frame = start.f;
    this.held = new Map(Object.entries(start.x).map(([id, { i }]) => [id, i]));
    this.events = [...start.e];
  }

  step() {
    const due = this.events.filter((event) => event.f === this.frame);
    this.events = this.events.filter((event) => event.f !== this.frame);
    const ofKind = (kind) => due.filter((event) => event.k === kind);
    const connects = ofKind("c").sort((a, b) => ascending(a.u, b.u));
    const commands = ofKind("o").sort((a, b) => a.s - b.s);
    const leavers = ofKind("d").map(({ c }) => c);
    for (const { c, i = "" } of [...connects, ...ofKind("f")]) this.held.set(String(c), i);
    this.apply(
      connects.map(({ c, u, d }) => ({ c, u, d })),
      commands.map(({ c, o, a }) => ({ c, o, a })),
      [...this.held.keys()].sort().map((c) => ({ c, i: this.held.get(c) })),
      leavers,
    );
    for (const c of leavers) this.held.delete(String(c));
    this.frame++;
  }

  apply(connects, commands, inputs, leavers) {
    const { playset, state } = this;
    if (playset.advanceGameState) return playset.advanceGameState(state, connects, commands, inputs, leavers);
    const commandsOf = (id) => commands.flatMap(({ c, ...rest }) => (String(c) === id ? [rest] : []));
    connects.forEach(({ c, u, d }) => playset.applyConnect(state, c, u, d));
    commands.forEach(({ c, o, a }) => playset.applyCommand(state, c, o, a));
    inputs.forEach(({ c, i }) => playset.applyControllerFrame(state, c, i, commandsOf(c)));
    playset.applyStateFrame(state);
    leavers.forEach((c) => playset.applyDisconnect(state, c));
  }
}

/** A connection that logs in, and then sends its input every frame. */
export class Player extends Connection {
  input = "";
  /** The commands to send with the next frame, as `[name, argument]`. */
  commands = [];
  hashesChecked = 0;
  /** Every way in which the server has contradicted itself. */
  problems = [];
  /** How many frames ahead it stamps. A busy machine then does not make its events too late. */
  lead = 15;
  #knocked;
  #zero;
  /** When the input of each frame was sent, until its echo sets the clock, as in the real client. */
  #sentAt = new Map();
  #nextFrame;

  /** Sends the login, and does not wait for an answer. */
  static async knock(url, user, instance, password = "secret") {
    const player = await Player.open(url);
    player.on("message", (message) => player.#handle(message));
    player.#knocked = performance.now();
    player.send({ k: "l", u: user, p: password, n: instance });
    return player;
  }

  static async join(...login) {
    const player = await Player.knock(...login);
    await player.take("S");
    return player;
  }

  leave() {
    this.socket.close();
    return this.closed;
  }

  /** Stops sending, and keeps the connection. */
  fallSilent() {
    clearInterval(this.timer);
  }

  #handle(message) {
    if (message.k === "W") this.#zero = (this.#knocked + performance.now()) / 2 - message.t;
    if (message.k === "f" && message.c === this.start?.c && this.#sentAt.has(message.f)) {
      this.#zero = (this.#sentAt.get(message.f) + performance.now()) / 2 - message.t;
      this.#sentAt.delete(message.f);
    }
    if (message.k === "S") this.#begin(message);
    if (message.k === "F") this.#confirm(message);
    if (!"cofd".includes(message.k)) return;
    if (message.f >= this.replica?.frame) this.replica.events.push(message);
    else this.problems.push(`an event came too early or too late: ${JSON.stringify(message)}`);
  }

  #begin(start) {
    this.start = start;
    this.replica = new Replica(start);
    this.#nextFrame = start.e.find((event) => event.k === "c" && event.c === start.c).f;
    this.timer = setInterval(() => this.#sendFrame(), 10);
    this.closed.then(() => this.fallSilent());
  }

  #confirm({ f, h }) {
    const { replica } = this;
    if (f < replica.frame) this.problems.push(`the horizon went back to ${f}`);
    while (replica.frame < f && replica.playset.hashGameState) replica.step();
    if (h === undefined || !replica.playset.hashGameState) return;
    this.hashesChecked++;
    if (replica.playset.hashGameState(replica.state) !== h) this.problems.push(`frame ${f} differs`);
  }

  #sendFrame() {
    const f = this.lead + Math.floor(((performance.now() - this.#zero) * 30) / 1000);
    if (f < this.#nextFrame) return;
    const commands = this.commands.splice(0, 3).map(([o, a], n) => ({ k: "o", f, o, a, s: `${n}1` }));
    this.send([...commands, { k: "f", f, i: this.input }]);
    this.#sentAt.set(f, performance.now());
    this.#nextFrame = f + 1;
  }
}
