// Measures the loss of one session's datagrams, in both directions together. It is the twin of
// crates/datagram/src/loss.rs, which gives the reason for each constant.

const CLEAN_AT_FIRST = 240;
const CLEAN_AFTER_LOSS = 1000;
const LONGEST_GAP = 32;
const RECENT_DATAGRAMS = 500;
const TWO_REPEATS_ABOVE = 0.03;

export class LossMeter {
  sent = 0;
  /** How many of the server's datagrams were lost or arrived out of order. */
  lostIn = 0;
  #lostOut = 0;
  /** @type {number | undefined} The sequence number that should come next, once one has come. */
  expected;
  #recentLost = 0;
  #recentAll = 0;
  #untilClean = CLEAN_AT_FIRST;

  /** The recent fraction that was lost. */
  get rate() {
    return this.#recentLost && Math.min(this.#recentLost / this.#recentAll, 1);
  }

  /** How many times to repeat unacknowledged bytes. */
  get repeats() {
    return this.#untilClean <= 0 ? 0 : this.rate > TWO_REPEATS_ABOVE ? 2 : 1;
  }

  countSent() {
    this.sent++;
    this.#sample(0, 1);
  }

  /**
   * @param {number} sequence
   * @param {number} missed
   */
  countReceived(sequence, missed) {
    const expected = this.expected ?? sequence;
    this.expected = Math.max(expected, sequence + 1);
    const lostIn = Math.min(Math.max(sequence - expected, 0), LONGEST_GAP);
    const lostOut = Math.max(missed - this.#lostOut, 0);
    this.lostIn += lostIn;
    this.#lostOut += lostOut;
    this.#sample(lostIn + lostOut, lostIn + 1);
  }

  /**
   * @param {number} lost
   * @param {number} all
   */
  #sample(lost, all) {
    const kept = 1 - all / RECENT_DATAGRAMS;
    this.#recentLost = this.#recentLost * kept + lost;
    this.#recentAll = this.#recentAll * kept + all;
    this.#untilClean = lost ? CLEAN_AFTER_LOSS : this.#untilClean - 1;
  }
}
