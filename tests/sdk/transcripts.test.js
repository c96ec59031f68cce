// Replays the shared transcripts against the SDK, on a fake clock and socket. tests/vectors/README.md gives
// their format.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { setImmediate as microtasks } from "node:timers/promises";
import { connect } from "../../sdk/thinwire.js";

const { welcomes, transcripts } = JSON.parse(
  readFileSync(new URL("../vectors/native-sessions.json", import.meta.url)),
);

const SLACK_MS = 5;
const CLIENT_TAGS = {
  hello: 1,
  request: 2,
  ping: 0x10,
  input: 0x11,
  command: 0x12,
  batch: 0x13,
  tick: 0x17,
  message: 0x14,
  chat: 0x15,
  desync: 0x16,
};
const SERVER_TAGS = {
  accepted: 1,
  close: 2,
  refusal: 3,
  welcome: 5,
  member: 7,
  pong: 0x10,
  message: 0x14,
  chat: 0x15,
  notice: 0x18,
  ack: 0x19,
  refused: 0x1b,
  snapshot: 0x1c,
  speed: 0x1e,
};

const uint = (value) => (value < 128 ? [value] : [(value % 128) + 128, ...uint(Math.floor(value / 128))]);

function bytesOf(field) {
  if (typeof field === "number") return uint(field);
  if (Array.isArray(field)) {
    const blob = field.flatMap(bytesOf);
    return [...uint(blob.length), ...blob];
  }
  if (typeof field !== "string") return [...Buffer.from(JSON.stringify(field))];
  return [...(field.startsWith("0x") ? Buffer.from(field.slice(2), "hex") : Buffer.from(field))];
}

function encode(tags, [name, ...fields]) {
  if (name === "input" || name === "command") fields[0] = fields[0] < 0 ? -2 * fields[0] - 1 : 2 * fields[0];
  if (name === "welcome") {
    const entries = Object.entries({ ...welcomes.all, ...welcomes[fields[0]], ...fields[1] });
    fields = [Object.fromEntries(entries.filter(([, value]) => value !== null))];
  }
  return Uint8Array.from([tags[name] ?? name, ...fields].flatMap(bytesOf));
}

const toHex = (bytes) => Buffer.from(bytes).toString("hex");

/** A transcript's steps with those before it, and with repetitions written out. */
function stepsOf(name) {
  const { after, steps } = transcripts[name];
  const own = steps
    .filter(({ only = "sdk" }) => only === "sdk")
    .flatMap((step) => {
      const [first, last] = step.n ?? [0, 0];
      return Array.from({ length: last - first + 1 }, (_, index) => ({
        ...JSON.parse(JSON.stringify(step).replaceAll('"$n"', first + index)),
        at: step.at && step.at + index * (step.every ?? 0),
      }));
    });
  return [...(after ? stepsOf(after) : []), ...own];
}

/** The SDK, with all that it does and reports collected in `sent` and `events`. */
class Player {
  now = 0;
  sent = [];
  events = [];
  #timers = new Set();
  #socket;
  #client;
  #room;
  #isCalling = false;
  #onSend;

  constructor(t) {
    t.mock.method(performance, "now", () => this.now);
    t.mock.method(Math, "random", () => 158 / 256);
    t.mock.method(globalThis, "clearTimeout", (timer) => this.#timers.delete(timer));
    t.mock.method(globalThis, "setTimeout", (run, delayMs = 0) => {
      const timer = { run, at: this.now + Math.ceil(delayMs * 1000) / 1000 };
      this.#timers.add(timer);
      return timer;
    });
  }

  async advance(to) {
    for (;;) {
      await microtasks();
      const [timer] = [...this.#timers].filter(({ at }) => at <= to).sort((a, b) => a.at - b.at);
      if (!timer) break;
      this.#timers.delete(timer);
      this.now = Math.max(this.now, timer.at);
      timer.run();
    }
    this.now = to;
  }

  async play({ call, socket, server = [] }) {
    if (call) await this.#call(...call);
    if (socket) this.#socket[`on${socket}`]();
    // A first welcome makes the SDK import the rules. Whatever it finds, it then sends something.
    const isJoining = !this.#room && server.some(([name]) => name === "welcome");
    const loaded = isJoining && new Promise((resolve) => (this.#onSend = resolve));
    for (const message of server) this.#socket.onmessage({ data: encode(SERVER_TAGS, message) });
    await loaded;
    await this.advance(this.now);
  }

  async #call(name, ...args) {
    const fail = ({ code }) => this.#report("failed", code);
    const refuse = ({ code }) =>
      code === "busy" ? this.#report(code) : this.#report("requestRefused", code);
    this.#isCalling = true;
    try {
      if (name === "connect") this.#connect(args[0]).catch(fail);
      else if (name === "join") this.#client.join(...args).then((room) => this.#listen(room), fail);
      else if (name === "move") this.#room.setMotion({ x: args[0] });
      else this.#room[name](...args)?.catch(refuse);
    } catch (error) {
      this.#report(error.code ?? String(error));
    }
    await microtasks();
    this.#isCalling = false;
  }

  async #connect(name) {
    const player = this;
    class WebSocket {
      constructor() {
        player.#socket = this;
        player.sent.push("connect");
      }

      send(bytes) {
        player.sent.push(toHex(bytes));
        player.#onSend?.();
      }

      close() {
        player.sent.push("disconnect");
      }
    }
    this.#client = await connect({ name, WebSocket });
    this.#report("loggedIn", this.#client.user.name);
  }

  #listen(room) {
    this.#room = room;
    this.#report("joined");
    let { status } = room;
    room.on("change", () => {
      if (room.status !== status && room.status !== "closed")
        this.#report(status === "connected" ? "interrupted" : "resumed");
      status = room.status;
    });
    room.on("refused", ({ value, reason }) => {
      const atOnce = this.#isCalling && { limit: "busy", full: "busy", closed: "over" }[reason];
      if (atOnce) this.#report(atOnce);
      else this.#report("refused", value, reason);
    });
    room.on("join", ({ id }) => this.#report("member", id));
    room.on("leave", ({ id }, reason) => this.#report("gone", id, reason));
    room.on("message", (value, from) => this.#report("message", from, value));
    room.on("chat", ({ from, text }) => this.#report("chat", from, text));
    room.on("missed", () => this.#report("missed"));
    room.on("desync", (frame) => this.#report("desync", frame));
    room.on("close", ({ code }) =>
      this.#report("closed", ["network", "silent", "noSeat"].includes(code) ? "lost" : code),
    );
  }

  #report(...event) {
    this.events.push(event);
  }
}

for (const name of Object.keys(transcripts)) {
  test(name, async (t) => {
    const player = new Player(t);
    const assertOutput = (step, { sent = [], events = [] }) => {
      const expected = sent.map((it) => (typeof it === "string" ? it : toHex(encode(CLIENT_TAGS, it))));
      assert.deepEqual(
        { step, sent: player.sent.splice(0), events: player.events.splice(0) },
        { step, sent: expected, events },
      );
    };
    for (const step of stepsOf(name)) {
      const at = step.at ?? player.now;
      await player.advance(Math.max(player.now, at - SLACK_MS));
      assertOutput(`before ${JSON.stringify(step)}`, {});
      await player.advance(at);
      await player.play(step);
      assertOutput(JSON.stringify(step), step);
    }
  });
}
