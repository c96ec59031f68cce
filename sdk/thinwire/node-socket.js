// As much of a WebSocket as the SDK needs, for versions of Node that have none.

import { ACCEPT_SUFFIX, BINARY, CLOSE, CONTINUATION, FINAL, MASKED, PING, PONG } from "./rfc6455.js";
import { MAX_INFLATED_BYTES } from "./limits.js";
import { importUrl } from "./sandbox.js";
import { framedLength } from "./wire.js";

/** @import { Socket } from "node:net" */

export class NodeSocket {
  /** @type {(() => void) | undefined} */
  onopen;
  /** @type {((event: { data: Uint8Array }) => void) | undefined} */
  onmessage;
  /** @type {((error?: unknown) => void) | undefined} */
  onclose;
  /** @type {Socket | undefined} */
  #socket;
  #fail = (/** @type {unknown} */ error) => this.onclose?.(error);
  #abort = new AbortController();
  /** @type {Buffer[]} Bytes that are not yet a whole frame. */
  #chunks = [];
  /** How many more bytes are needed before it is worth looking at them again. */
  #missing = 0;
  /** @type {Uint8Array} The fragments so far of a message. */
  #message = new Uint8Array();

  /** @param {string} url */
  constructor(url) {
    this.#open(url.replace("ws", "http")).catch(this.#fail);
  }

  /** @param {Uint8Array} payload */
  send(payload, opcode = BINARY) {
    const lengthBytes = framedLength(payload.length) - payload.length - 2;
    const head = [FINAL | opcode, MASKED | (lengthBytes ? 126 + (lengthBytes >> 3) : payload.length)];
    // An array of bytes keeps only the low eight bits of each number.
    for (let place = lengthBytes - 1; place >= 0; place--) head.push(payload.length / 256 ** place);
    const mask = crypto.getRandomValues(new Uint8Array(4));
    this.#socket?.write(
      Buffer.concat([new Uint8Array(head), mask, payload.map((byte, index) => byte ^ mask[index & 3])]),
    );
  }

  close() {
    const socket = this.#socket;
    if (!socket) return this.#abort.abort();
    this.send(new Uint8Array(), CLOSE);
    this.#socket = undefined;
    socket.end().unref();
    setTimeout(() => socket.destroy(), 1000).unref();
  }

  /** @param {string} url */
  async #open(url) {
    /** @type {typeof import("node:http")} */
    const http = await importUrl(`node:${url.split(":")[0]}`);
    /** @type {typeof import("node:crypto")} */
    const { createHash, randomBytes } = await importUrl("node:crypto");
    const key = randomBytes(16).toString("base64");
    const accept = createHash("sha1")
      .update(key + ACCEPT_SUFFIX)
      .digest("base64");
    const request = http.get(url, {
      headers: {
        connection: "upgrade",
        upgrade: "websocket",
        "sec-websocket-version": "13",
        "sec-websocket-key": key,
      },
      agent: false,
      signal: this.#abort.signal,
    });
    request
      .on("error", this.#fail)
      .on("response", ({ statusCode }) => request.destroy(new Error(`HTTP status ${statusCode}`)))
      .on("upgrade", (response, socket, head) => {
        socket.on("error", this.#fail).on("close", () => this.onclose?.());
        if (response.headers["sec-websocket-accept"] !== accept) {
          return socket.destroy(new Error("the handshake is not a WebSocket's"));
        }
        this.#socket = socket.setNoDelay().on("data", (chunk) => this.#receive(chunk));
        this.onopen?.();
        this.#receive(head);
      });
  }

  /** @param {Buffer} chunk */
  #receive(chunk) {
    this.#chunks.push(chunk);
    if ((this.#missing -= chunk.length) > 0) return;
    let bytes = Buffer.concat(this.#chunks);
    while (this.#socket && bytes.length >= 2) {
      const short = bytes[1] & 0x7f;
      const start = short < 126 ? 2 : short === 126 ? 4 : 10;
      if (bytes.length < start) break;
      const length = short < 126 ? short : bytes.subarray(2, start).reduce((sum, byte) => sum * 256 + byte);
      if (this.#message.length + length > MAX_INFLATED_BYTES) {
        return this.#socket.destroy(new Error("a message is too large"));
      }
      if ((this.#missing = start + length - bytes.length) > 0) break;
      this.#handleFrame(bytes[0], bytes.subarray(start, start + length));
      bytes = bytes.subarray(start + length);
    }
    this.#chunks = [bytes];
  }

  /**
   * @param {number} first
   * @param {Buffer} payload
   */
  #handleFrame(first, payload) {
    const opcode = first & 0x0f;
    if (opcode === PING) this.send(payload, PONG);
    if (opcode === CLOSE) {
      this.close();
      this.onclose?.();
    }
    if (opcode !== BINARY && opcode !== CONTINUATION) return;
    const data = Buffer.concat([this.#message, payload]);
    this.#message = first & FINAL ? new Uint8Array() : data;
    if (first & FINAL) this.onmessage?.({ data });
  }
}
