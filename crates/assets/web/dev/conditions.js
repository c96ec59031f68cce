// The network conditions that the side-by-side page has set for this player, and a queue that applies them.

const STALL_PERIOD_MS = 5000;

/** How much longer than a round trip TCP waits before it sends a lost packet again. */
const RETRANSMISSION_MS = 200;

let isDelayOff = false;

/** Delivers packets at once, for a page that is about to unload and will run no more timers. */
export const turnDelayOff = (isOff = true) => void (isDelayOff = isOff);

/** Reads one condition from the page's iframe. It is 0 for a page that is not in one. */
const condition = (/** @type {"delay" | "jitter" | "stall" | "loss"} */ key) =>
  Number(/** @type {HTMLElement | null} */ (frameElement)?.dataset[key] ?? 0);

/** Whether the next packet is lost. */
export const isLost = () => Math.random() * 100 < condition("loss");

/**
 * When a packet that is sent now arrives.
 * @param {boolean} isRetransmitted
 */
function arrivalTime(isRetransmitted) {
  const sentAt = performance.now() + (isRetransmitted ? condition("delay") + RETRANSMISSION_MS : 0);
  const time = sentAt + condition("delay") / 2 + Math.random() * condition("jitter");
  const untilPeriodEnds = STALL_PERIOD_MS - (time % STALL_PERIOD_MS);
  return untilPeriodEnds < condition("stall") ? time + untilPeriodEnds : time;
}

/** Delays the packets of one direction, and keeps their order. */
export class DelayQueue {
  /** @type {{ at: number, arrive: () => void }[]} */
  #queue = [];

  /** @param {() => void} arrive */
  enqueue(arrive, isRetransmitted = false) {
    if (this.#queue.push({ at: arrivalTime(isRetransmitted), arrive }) === 1 || isDelayOff) this.#drain();
  }

  clear() {
    this.#queue = [];
  }

  #drain() {
    while (this.#queue.length && (isDelayOff || this.#queue[0].at <= performance.now()))
      this.#queue.shift()?.arrive();
    if (this.#queue.length) setTimeout(() => this.#drain(), this.#queue[0].at - performance.now());
  }
}
