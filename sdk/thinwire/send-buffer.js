// A seat's numbered messages, kept so that they can be sent again or reported as lost.

import { MAX_HISTORY, WINDOW } from "./limits.js";
import { RateLimit } from "./rate-limit.js";

/** @import { OwnEvent } from "./predictor.js" */
/** @import { Refusal } from "../thinwire.js" */

/** @typedef {Omit<Refusal, "reason">} Report What a `refused` event says about a message, if it fails. */

/**
 * An event is kept unencoded, because its stamp depends on the connection. An input has no report, because
 * it cannot fail.
 * @typedef {{ number: number, body: Uint8Array | OwnEvent, report?: Report }} Entry
 */

export class SendBuffer {
  /** How many messages the server has confirmed. */
  confirmed = 0;
  /** @type {Entry[]} */
  unconfirmed = [];
  /** The server allows 300 a second in bursts of 2,048. The margins are for clock drift and for inputs. */
  #rateLimit = new RateLimit(297, 2000);
  /** @type {Entry[]} Confirmed messages, which a room that is restored from a save may still undo. */
  #history = [];

  /**
   * Returns the message's number, or 0 if it has to be refused. Inputs are exempt from the rate limit, so
   * that heavy sending does not freeze the controls.
   * @param {Entry["body"]} body
   * @param {Report} [report]
   */
  add(body, report) {
    const inFlight = this.unconfirmed.length + 1;
    if (inFlight > WINDOW || (report && !this.#rateLimit.allows(inFlight))) return 0;
    const number = this.confirmed + inFlight;
    this.unconfirmed.push({ number, body, report });
    return number;
  }

  /** @param {number} messages How many to count against the server's rate limit. */
  charge(messages) {
    this.#rateLimit.charge(messages);
  }

  /** @param {number} count */
  confirm(count) {
    const entries = this.unconfirmed.splice(0, count - this.confirmed);
    this.confirmed += entries.length;
    this.#rateLimit.charge(entries.length);
    this.#history.push(...entries.filter(({ report }) => report));
    this.#history.splice(0, this.#history.length - MAX_HISTORY);
  }

  /**
   * Returns a refused message's report, but only once, because a resume repeats refusals.
   * @param {number} number
   */
  refuse(number) {
    /** @type {Entry | undefined} */
    const entry = this.unconfirmed[number - this.confirmed - 1];
    const report = entry?.report;
    delete entry?.report;
    return report;
  }

  /**
   * Drops every message after `count`, and returns their reports. The next number is `count + 1`.
   * @param {number} count
   */
  rewind(count) {
    const all = [...this.#history, ...this.unconfirmed].filter(({ report }) => report);
    this.#history = all.filter(({ number }) => number <= count);
    this.unconfirmed = [];
    this.confirmed = count;
    return all.filter(({ number }) => number > count).map(({ report }) => /** @type {Report} */ (report));
  }
}
