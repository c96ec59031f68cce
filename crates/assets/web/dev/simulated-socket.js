// Wraps a WebSocket to simulate delay, jitter and stalls. Like TCP it loses nothing and keeps the order.

const STALL_PERIOD_MS = 5000;
const DROP_MS = 5000;
const LEAVE = new TextEncoder().encode('\x02{"op":"leave"}');

/** @type {Set<SimulatedSocket>} */
const sockets = new Set();
let downUntil = 0;
let isLeaving = false;

addEventListener("thinwire:drop", () => {
  downUntil = performance.now() + DROP_MS;
  sockets.forEach((socket) => socket.cut());
});
// The SDK closes its sockets on `pagehide`, after which no timer fires. This listener runs first, and
// turns the delay off.
addEventListener("pagehide", ({ persisted }) => {
  isLeaving = !persisted;
});

/** Frees this page's seats at once. */
export function leaveRooms() {
  isLeaving = true;
  sockets.forEach((socket) => socket.send(LEAVE));
}

/** When a message that is sent now arrives. A page that is not in an iframe gets no added delay. */
function arrivalTime() {
  const conditions = /** @type {HTMLElement | null} */ (frameElement)?.dataset ?? {};
  const [delay, jitter, stall] = ["delay", "jitter", "stall"].map((key) => Number(conditions[key] ?? 0));
  const time = performance.now() + delay / 2 + Math.random() * jitter;
  const untilPeriodEnds = STALL_PERIOD_MS - (time % STALL_PERIOD_MS);
  return untilPeriodEnds < stall ? time + untilPeriodEnds : time;
}

/** Delays the messages of one direction. */
class DelayQueue {
  /** @type {{ at: number, arrive: () => void }[]} */
  #queue = [];

  /** @param {() => void} arrive */
  enqueue(arrive) {
    if (this.#queue.push({ at: arrivalTime(), arrive }) === 1 || isLeaving) this.#drain();
  }

  clear() {
    this.#queue = [];
  }

  #drain() {
    while (this.#queue.length && (isLeaving || this.#queue[0].at <= performance.now()))
      this.#queue.shift()?.arrive();
    if (this.#queue.length) setTimeout(() => this.#drain(), this.#queue[0].at - performance.now());
  }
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
    socket.onmessage = ({ data }) => this.#down.enqueue(() => this.receive(data));
    socket.onclose = () => {
      sockets.delete(this);
      this.#down.enqueue(() => this.onclose?.());
    };
  }

  /** @param {Uint8Array} bytes */
  send(bytes) {
    this.#up.enqueue(() => this.#socket.readyState === this.#socket.OPEN && this.#socket.send(bytes));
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
