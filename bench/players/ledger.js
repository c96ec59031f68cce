// What the players of one room sent, and when its probes got it.

/** The start of play is not timed: players are still compiling their code, or finding the room's tick. */
export const UNTIMED_MS = 1000;

export function percentiles(/** @type {number[]} */ values) {
  const sorted = Float64Array.from(values).sort();
  const [p50, p99] = [0.5, 0.99].map((share) => sorted[Math.ceil(sorted.length * share) - 1] ?? 0);
  return { count: sorted.length, p50, p99 };
}

export class Ledger {
  owed = 0;
  /** @type {string[]} */
  problems = [];
  /** @type {Record<string, number[]>} */
  #delays = {};
  /** By sender, the time of each message. Serial numbers start at 1. @type {number[][]} */
  #sentAt;
  /** By probe and sender, the last serial number to arrive. @type {Map<number, number[]>} */
  #seen;
  #timedFrom = Infinity;
  /** How late each step was taken. @type {number[]} */
  #lags = [];

  /**
   * @param {number} players
   * @param {number[]} probes Those who decode what they get. The others only read it, which keeps the load cheap.
   */
  constructor(players, probes) {
    this.players = players;
    this.#sentAt = Array.from({ length: players }, () => []);
    this.#seen = new Map(probes.map((probe) => [probe, Array(players).fill(0)]));
  }

  isProbe = (/** @type {number} */ player) => this.#seen.has(player);

  /** Notes that a step which was due at this time is taken now. */
  step(/** @type {number} */ due) {
    if (due >= this.#timedFrom) this.#lags.push(Math.max(performance.now() - due, 0));
  }

  /** Notes a message, and returns its serial number. */
  post(/** @type {number} */ sender) {
    this.#timedFrom = Math.min(this.#timedFrom, performance.now() + UNTIMED_MS);
    this.owed += this.#seen.size - Number(this.isProbe(sender));
    return this.#sentAt[sender].push(performance.now());
  }

  /**
   * Notes the latest serial number that a probe has from a sender, and says whether it is news. The ones that it
   * skipped stay owed, unless it `supersedes` them.
   * @type {(probe: number, sender: number, serial: number, topic: string, supersedes?: boolean) => boolean}
   */
  receive(probe, sender, serial, topic, supersedes = false) {
    const seen = this.#seen.get(probe);
    if (!seen || probe === sender || serial === seen[sender]) return false;
    if (serial < seen[sender] || serial > this.#sentAt[sender].length) {
      this.problems.push("a message that was not sent, or not in this order");
      return false;
    }
    for (const at of this.#sentAt[sender].slice(supersedes ? seen[sender] : serial - 1, serial)) {
      if (at >= this.#timedFrom) (this.#delays[topic] ??= []).push(performance.now() - at);
      this.owed--;
    }
    seen[sender] = serial;
    return true;
  }

  /** @param {Ledger[]} ledgers */
  static report(ledgers) {
    const topics = new Set(ledgers.flatMap((ledger) => Object.keys(ledger.#delays)));
    const delays = [...topics].map((topic) => [
      topic,
      percentiles(ledgers.flatMap((ledger) => ledger.#delays[topic] ?? [])),
    ]);
    const problems = ledgers.flatMap((ledger) => ledger.problems);
    const lost = ledgers.reduce((sum, ledger) => sum + ledger.owed, 0);
    return {
      lost,
      wrong: problems.length,
      delayMs: Object.fromEntries(delays),
      generatorLagMs: percentiles(ledgers.flatMap((ledger) => ledger.#lags)),
      problems: problems.slice(0, 10),
    };
  }
}
