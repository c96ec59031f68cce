// Wraps a WebSocket to simulate delay, jitter, stalls and loss. Like TCP it keeps the order, and a lost
// message comes late.

import { DelayQueue, isLost, turnDelayOff } from "./conditions.js";

const DROP_MS = 5000;
const LEAVE = new TextEncoder().encode('\x02{"op":"leave"}');

/** @type {Set<SimulatedSocket>} */
const sockets = new Set();
let downUntil = 0;

addEventListener("thinwire:drop", () => {
  downUntil = performance.now() + DROP_MS;
  sockets.forEach((socket) => socket.cut());
});
// The SDK closes its sockets on `pagehide`, after which no timer fires. This listener runs first, and
// turns the delay off.
addEventListener("pagehide", ({ persisted }) => turnDelayOff(!persisted));

/** Frees this page's seats at once. */
export function leaveRooms() {
  turnDelayOff();
  sockets.forEach((socket) => socket.send(LEAVE));
}

/** The part of the WebSocket interface that the SDK uses. */
export class SimulatedSocket {
  /** @type {(() => void) | undefined} */
  onopen;
  /** @type {((event: { data: ArrayBuffer }) => void) | undefined} */
  onmessage;
  /** @type {(() => void) | undefined} */
  onclose;
  #socket;
  #up = new DelayQueue();
  #down = new DelayQueue();

  /** @param {WebSocket} socket */
  constructor(socket) {
    this.#socket = socket;
    sockets.add(this);
    socket.binaryType = "arraybuffer";
    socket.onopen = () =>
      performance.now() < downUntil ? this.cut() : this.#down.enqueue(() => this.onopen?.());
    socket.onmessage = ({ data }) => this.#down.enqueue(() => this.receive(data), isLost());
    socket.onclose = () => {
      sockets.delete(this);
      this.#down.enqueue(() => this.onclose?.());
    };
  }

  get readyState() {
    return this.#socket.readyState;
  }

  /** @param {Uint8Array} bytes */
  send(bytes) {
    this.#up.enqueue(
      () => this.#socket.readyState === this.#socket.OPEN && this.#socket.send(bytes),
      isLost(),
    );
  }

  /** @param {ArrayBuffer} data */
  receive(data) {
    this.onmessage?.({ data });
  }

  close() {
    this.#up.enqueue(() => this.#socket.close());
  }

  /** Drops the messages in flight and closes the socket. */
  cut() {
    this.#up.clear();
    this.#down.clear();
    this.#socket.close();
  }
}
