// What the honest players have sent to each other, and when it arrived.

import { createHistogram } from "node:perf_hooks";

/** The longest waits that the server documents for its three classes of message, in milliseconds. */
export const [PROMPT, PACED, LAZY] = [4, 50, 250];

/** One kind of message, which each sender numbers from 0 and which goes to all the others. */
export class Flow {
  #delays = createHistogram();
  /** For each sender, the times of its messages. */
  #sent;
  /** For each receiver and sender, the number that should come next. */
  #next;
  /** Arrivals that were skipped over, repeated or out of order. */
  wrong = 0;

  constructor(name, limitMs, players) {
    Object.assign(this, { name, limitMs });
    this.#sent = Array.from({ length: players }, () => []);
    this.#next = Array.from({ length: players }, () => Array(players).fill(0));
  }

  /** The number for a message that is being sent now. */
  send(sender) {
    return this.#sent[sender].push(performance.now()) - 1;
  }

  /** Echoes do not count, and nor do the messages of visitors, whose `sender` is -1. */
  receive(receiver, sender, number) {
    if (sender === -1 || sender === receiver) return;
    const expected = this.#next[receiver][sender];
    const sentAt = this.#sent[sender][number];
    if (number !== expected || sentAt === undefined) this.wrong++;
    if (!(number >= expected) || sentAt === undefined) return;
    this.#next[receiver][sender] = number + 1;
    this.#delays.record(Math.ceil((performance.now() - sentAt) * 1000));
  }

  /** How many arrivals are still owed. */
  get lost() {
    const sent = this.#sent.reduce((sum, times) => sum + times.length, 0);
    return sent * (this.#sent.length - 1) - this.#delays.count;
  }

  summary() {
    const { name, limitMs, lost, wrong } = this;
    const [p50, p90, p99, max] = [50, 90, 99, 100].map((rank) => this.#delays.percentile(rank) / 1000);
    return { name, limitMs, count: this.#delays.count, lost, wrong, p50, p90, p99, max };
  }
}
