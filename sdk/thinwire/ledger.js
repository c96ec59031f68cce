// A seat's numbered messages: which the server has, which to send again, and whom to tell of a loss.

/** @import { OwnEvent } from "./predictor.js" */
/** @import { Refusal } from "../thinwire.js" */

/** @typedef {Omit<Refusal, "reason">} Sent A command, message or chat line of our own. */

/**
 * A message is bytes or, since a stamp depends on the connection, an event. `sent` is what its sender is
 * told if it fails. An input has none, for it is never refused.
 * @typedef {{ number: number, body: Uint8Array | OwnEvent, sent?: Sent }} Entry
 */

/** The protocol's limit on messages beyond the last count. */
const MAX_OPEN = 1024;

/** How many counted messages can still be reported as undone. It is minutes of play. */
const MAX_HISTORY = 4096;

export class Ledger {
  /** The server's last count. */
  confirmed = 0;
  /** @type {Entry[]} The messages after it. */
  open = [];
  /** @type {Entry[]} Counted messages, which a room that goes back to a save may yet undo. */
  #history = [];

  get isFull() {
    return this.open.length >= MAX_OPEN;
  }

  /**
   * @param {Entry["body"]} body
   * @param {Sent} [sent]
   */
  add(body, sent) {
    const number = this.confirmed + this.open.length + 1;
    this.open.push({ number, body, sent });
    return number;
  }

  /** @param {number} count */
  confirm(count) {
    const counted = this.open.splice(0, count - this.confirmed);
    this.confirmed += counted.length;
    this.#history.push(...counted.filter(({ sent }) => sent));
    this.#history.splice(0, this.#history.length - MAX_HISTORY);
  }

  /**
   * Returns what a refused message was, the first time only: a resume repeats refusals.
   * @param {number} number
   */
  refuse(number) {
    /** @type {Entry | undefined} */
    const entry = this.open[number - this.confirmed - 1];
    const sent = entry?.sent;
    delete entry?.sent;
    return sent;
  }

  /**
   * Forgets every message after `count` and returns them. Numbering goes on from there.
   * @param {number} count
   */
  rewind(count) {
    const all = [...this.#history, ...this.open];
    this.#history = all.filter(({ number, sent }) => sent && number <= count);
    this.open = [];
    this.confirmed = count;
    return all.flatMap(({ number, sent }) => (sent && number > count ? [sent] : []));
  }
}
