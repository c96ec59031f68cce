// A visitor who takes all that the server gives, on bare sockets.

import { readFileSync } from "node:fs";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import WebSocket from "ws";
import { decode, encode } from "../../sdk/thinwire/wire.js";
import { SECRET } from "../noita/app.js";
import { BINARY } from "../support/server.js";
import { host } from "../web/site.js";

/** Addresses from the range that is kept for examples. Tests give them as a trusted proxy would. */
export const [GREEDY, OTHER] = ["203.0.113.1", "203.0.113.2"];

const firstCore = () => /Cpus_allowed_list:\s+(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1];

/** The options that pin a server to one core, on Linux. */
export const ONE_CORE =
  process.platform === "linux" ? { wrapper: ["taskset", "-c", firstCore(), BINARY] } : {};

const GAMES = fileURLToPath(new URL("games", import.meta.url));

/** A server for Noita's tokens and native guests, which believes the addresses above. */
export function overloadable(t, { args = [], ...options } = {}) {
  const flags = ["--games", GAMES, "--trusted-proxy", "127.0.0.1", "--guests", "native", ...args];
  return host(t, { ...options, args: flags, env: { JWT_SECRET: SECRET } });
}

export const from = (address) => ({ headers: address ? { "x-forwarded-for": address } : {} });

/** A WebSocket class for the SDK. */
export const socketFrom = (address) =>
  class extends WebSocket {
    constructor(url) {
      super(url, from(address));
    }
  };

export const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));

/** A native client that runs no rules, and only pings. */
export class BareClient {
  inbox = [];

  /** Give the `token` of an earlier client to be the same guest. */
  static async connect(server, address, token) {
    const client = new BareClient(new WebSocket(`${server.ws}/play`, from(address)));
    await once(client.socket, "open");
    client.socket.send(encode.hello(token ? { token } : { guest: "visitor" }, ["relay", "rollback"]));
    return Object.assign(client, { token: (await client.take("accepted")).token });
  }

  constructor(socket) {
    this.socket = socket.on("error", () => {});
    this.closed = new Promise((done) => socket.on("close", done));
    socket.on("message", (bytes) => this.inbox.push(decode(bytes)));
  }

  /** The first message of one of these types. What came before it is dropped. */
  async take(...types) {
    const find = () => this.inbox.findIndex((message) => types.includes(message.type)) + 1;
    while (!find()) await once(this.socket, "message", { signal: AbortSignal.timeout(30_000) });
    return this.inbox.splice(0, find()).at(-1);
  }

  /** The welcome, or the refusal. */
  async ask(request) {
    this.socket.send(encode.request(request));
    const answer = await this.take("welcome", "refusal", "close");
    if (answer.type === "welcome") {
      const timer = setInterval(() => this.socket.send(encode.ping(0)), 2000).unref();
      this.closed.then(() => clearInterval(timer));
    }
    return answer;
  }

  /** Takes the seat of an earlier welcome again. */
  resume({ room, player, key, epoch, heard }) {
    return this.ask({ op: "resume", room: room.code, player, key, epoch, heard, confirmed: 0 });
  }

  /** Sends so many messages of 16 KB to the others, and waits until the room has handled them. */
  async fill(count) {
    const message = Buffer.concat([Buffer.of(0x14, 0), Buffer.from(JSON.stringify("x".repeat(16_000)))]);
    for (let sent = 0; sent < count; sent++) this.socket.send(message);
    while ((await this.take("ack")).count < count);
  }

  hangUp() {
    this.socket.terminate();
  }
}

/** Creates rooms and hangs up, as one guest, until it is refused. Returns the welcomes and the refusal. */
export async function abandonRooms(server, address, game, most) {
  const welcomes = [];
  let token;
  while (welcomes.length < most) {
    const client = await BareClient.connect(server, address, token);
    const answer = await client.ask({ op: "create", game });
    client.hangUp();
    token = client.token;
    if (answer.type !== "welcome") return { welcomes, token, refusal: answer };
    welcomes.push(answer);
  }
  return { welcomes, token };
}

/** The body of a `cHostItemBank` that is just under so many bytes. */
export const bank = (bytes) => ({ spells: [{ gameId: "x".repeat(bytes - 100) }] });

/** Sends a Noita app's socket all but the last byte of a message. It resolves once all that has left. */
export function withholdLastByte(app, length) {
  const header = Buffer.alloc(14);
  header.writeUInt16BE(0x82ff);
  header.writeBigUInt64BE(BigInt(length), 2);
  const { _socket: socket } = app.socket;
  socket.write(header);
  return new Promise((done) => socket.write(ZEROS.subarray(0, length - 1), done));
}

const ZEROS = Buffer.alloc(16 << 20);
