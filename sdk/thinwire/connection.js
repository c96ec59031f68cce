// One WebSocket to the server, from its login to its end.

import { nowMs } from "./clock.js";
import { ThinwireError } from "./error.js";
import { inflate } from "./inflate.js";
import { KINDS } from "./kinds.js";
import { SAME_PACKET_MS, SILENCE_MS } from "./limits.js";
import { importUrl } from "./sandbox.js";
import { decode, encode, framedLength } from "./wire.js";

/** @import { Message } from "./wire.js" */

/**
 * Where to connect, and as whom. Each accepted login renews the token.
 * @typedef {object} Endpoint
 * @property {string} url
 * @property {new (url: string) => any} WebSocket
 * @property {string} token
 * @property {{ id: string, name: string }} user
 */

/** @typedef {Omit<import("../thinwire.js").Stats, "roundTripMs" | "rollbackFrames">} Traffic */

/** Delivers the server's messages in order. The last is always a `close`, whatever ended the connection. */
export class Connection {
  isClosed = false;
  /** Whether a seat has been requested, and its room has not yet been handed to the game. */
  isJoining = false;
  #endpoint;
  /** A resume sends no name, so the name in its `accepted` message may be a generated one, and is ignored. */
  #isResuming;
  /** @type {WebSocket} */
  #socket;
  /** @type {Uint8Array[] | undefined} Messages to send once the socket is open. */
  #outbox = [];
  /** @type {Message[]} Messages that arrived while there was no listener. */
  #inbox = [];
  /** @type {((message: Message) => void) | undefined} */
  #listener;
  /** Settles once all that the socket has reported so far is handled. */
  #handled = Promise.resolve();
  #heardAt = nowMs();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #watchdog;
  /**
   * Closes on `pagehide`, so that the others see the seat as away at once. A page that returns from the
   * back/forward cache resumes it.
   */
  #closeWithPage = () => {
    if (this.isJoining) this.send(encode.request({ op: "cancel" }));
    this.close("network", "the page was left", true);
  };

  /**
   * @param {Endpoint} endpoint
   * @param {object} login
   * @param {Traffic} traffic The counts to add to.
   */
  constructor(
    endpoint,
    login = { token: endpoint.token },
    traffic = { transport: "websocket", packetsSent: 0, packetsReceived: 0, bytesSent: 0, bytesReceived: 0 },
  ) {
    this.#endpoint = endpoint;
    this.#isResuming = "resuming" in login;
    this.traffic = traffic;
    const socket = (this.#socket = new endpoint.WebSocket(endpoint.url));
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      const waiting = this.#outbox;
      this.#heardAt = nowMs();
      this.#outbox = undefined;
      waiting?.forEach((bytes) => this.send(bytes));
    };
    socket.onmessage = (/** @type {MessageEvent} */ { data }) =>
      this.#inOrder(() => this.#receive(new Uint8Array(data)));
    socket.onclose = socket.onerror = (/** @type {{ message?: string }} */ event) =>
      this.#inOrder(() => {
        const what = this.#outbox ? "cannot reach" : "lost the connection to";
        this.close("network", `${what} ${endpoint.url}${event?.message ? `: ${event.message}` : ""}`, true);
      });
    globalThis.addEventListener?.("pagehide", this.#closeWithPage);
    this.#watch();
    const capabilities = [
      globalThis.DecompressionStream && "deflate",
      // A page that brings its own WebSocket wants all messages to pass through that.
      endpoint.WebSocket === globalThis.WebSocket && globalThis.WebTransport && "datagrams",
      ...KINDS.keys(),
      "rules2",
    ];
    this.send(encode.hello(login, /** @type {string[]} */ (capabilities.filter(Boolean))));
  }

  /** @param {Uint8Array} bytes */
  send(bytes) {
    if (this.isClosed) return;
    if (this.#outbox) return void this.#outbox.push(bytes);
    this.traffic.packetsSent++;
    // A client's frame also has a mask.
    this.traffic.bytesSent += framedLength(bytes.length) + 4;
    this.#socket.send(bytes);
  }

  /** @param {(message: Message) => void} listener */
  listen(listener) {
    this.#listener = listener;
    this.#deliver();
  }

  /**
   * Waits for a message of one type, or for a refusal. Later messages wait for the next listener.
   * @template {Message["type"]} Type
   * @param {Type} type
   * @returns {Promise<Extract<Message, { type: Type }>>}
   */
  expect(type) {
    return new Promise((resolve, reject) =>
      this.listen((message) => {
        const failed = message.type === "close" || message.type === "refusal";
        if (!failed && message.type !== type) return;
        this.#listener = undefined;
        if (failed) reject(new ThinwireError(message.code, message.message));
        else resolve(/** @type {any} */ (message));
      }),
    );
  }

  /**
   * Frees the seat and closes, for a client that cannot play on. Otherwise the server would hold the seat.
   * @param {string} [code]
   * @param {string} [message]
   */
  abandon(code, message) {
    this.send(encode.request({ op: "leave" }));
    this.close(code, message);
  }

  /** Fails the request that is under way at once, and closes when the server has undone it. */
  async cancel() {
    const isSent = this.isJoining && !this.#outbox;
    if (isSent) this.send(encode.request({ op: "cancel" }));
    this.#listener?.({ type: "close", code: "closed", message: "the client was closed", resume: false });
    if (isSent && !this.isClosed) await this.expect("close").catch(() => {});
    this.close();
  }

  close(code = "closed", message = "the client was closed", resume = false) {
    if (this.isClosed) return;
    this.isClosed = true;
    clearTimeout(this.#watchdog);
    globalThis.removeEventListener?.("pagehide", this.#closeWithPage);
    this.#socket.close();
    this.#deliver({ type: "close", code, message, resume });
  }

  /**
   * Inflating is asynchronous, and neither a later message nor the socket's end may overtake it.
   * @param {() => void | Promise<void>} handle
   */
  #inOrder(handle) {
    this.#handled = this.#handled.then(handle);
  }

  /** @param {Uint8Array} bytes */
  async #receive(bytes) {
    if (nowMs() - this.#heardAt >= SAME_PACKET_MS) this.traffic.packetsReceived++;
    this.traffic.bytesReceived += framedLength(bytes.length);
    try {
      // The tag 30 marks an offer of WebTransport, for datagrams/link.js. If that does not load, play goes
      // on.
      if (bytes[0] === 0x30) {
        importUrl(this.#endpoint.url.replace("ws", "http") + "/datagrams.js")
          .then((link) => link.default(this.#socket, this.traffic, bytes))
          .catch(() => {});
      }
      // The tag 1d marks a compressed message.
      const message = decode(bytes[0] === 0x1d ? await inflate(bytes) : bytes);
      if (this.isClosed) return;
      if (message?.type === "close") return this.close(message.code, message.message, message.resume);
      if (message?.type === "accepted") {
        this.#endpoint.token = message.token;
        if (!this.#isResuming) this.#endpoint.user = message.user;
      }
      this.#deliver(message);
    } catch (error) {
      this.abandon("malformed", `cannot follow the server: ${error}`);
    }
    this.#heardAt = nowMs();
  }

  /** @param {Message} [message] */
  #deliver(message) {
    if (message) this.#inbox.push(message);
    while (this.#listener && (message = this.#inbox.shift())) this.#listener(message);
  }

  #watch() {
    const leftMs = this.#heardAt + SILENCE_MS - nowMs();
    if (leftMs > 0) this.#watchdog = setTimeout(() => this.#watch(), leftMs);
    else this.close("silent", `${this.#endpoint.url} was silent for 10 seconds`, true);
  }
}
