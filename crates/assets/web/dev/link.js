// A connection with delay, jitter and stalls. Like TCP it loses nothing and keeps the order.

const STALL_PERIOD_MS = 5000;
const DROP_MS = 5000;

/** @type {Set<BadLink>} */
const links = new Set();
let downUntil = 0;
let isLeaving = false;

addEventListener("thinwire:drop", () => {
  downUntil = performance.now() + DROP_MS;
  links.forEach((link) => link.cut());
});
// This comes before the SDK's own listener, whose last word could not wait for a timer.
addEventListener("pagehide", ({ persisted }) => {
  isLeaving = !persisted;
});

/** When something that sets out now arrives. A page on its own has a perfect link. */
function arrivalTime() {
  const conditions = /** @type {HTMLElement | null} */ (frameElement)?.dataset ?? {};
  const [delay, jitter, stall] = ["delay", "jitter", "stall"].map((key) => Number(conditions[key] ?? 0));
  const time = performance.now() + delay / 2 + Math.random() * jitter;
  const untilPeriodEnds = STALL_PERIOD_MS - (time % STALL_PERIOD_MS);
  return untilPeriodEnds < stall ? time + untilPeriodEnds : time;
}

/** One direction of a link. */
class Pipe {
  /** @type {{ at: number, arrive: () => void }[]} */
  #queue = [];

  /** @param {() => void} arrive */
  carry(arrive) {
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

/** As much of a WebSocket as the SDK uses. */
export class BadLink {
  /** @type {(() => void) | undefined} */
  onopen;
  /** @type {((event: { data: ArrayBuffer }) => void) | undefined} */
  onmessage;
  /** @type {(() => void) | undefined} */
  onclose;
  #socket;
  #up = new Pipe();
  #down = new Pipe();

  /** @param {WebSocket} socket */
  constructor(socket) {
    this.#socket = socket;
    links.add(this);
    socket.binaryType = "arraybuffer";
    socket.onopen = () =>
      performance.now() < downUntil ? this.cut() : this.#down.carry(() => this.onopen?.());
    socket.onmessage = ({ data }) => this.#down.carry(() => this.receive(data));
    socket.onclose = () => {
      links.delete(this);
      this.#down.carry(() => this.onclose?.());
    };
  }

  /** @param {Uint8Array} bytes */
  send(bytes) {
    this.#up.carry(() => this.#socket.readyState === this.#socket.OPEN && this.#socket.send(bytes));
  }

  /** @param {ArrayBuffer} data */
  receive(data) {
    this.onmessage?.({ data });
  }

  close() {
    this.#up.carry(() => this.#socket.close());
  }

  /** Loses whatever is on its way, and ends. */
  cut() {
    this.#up.clear();
    this.#down.clear();
    this.#socket.close();
  }
}
