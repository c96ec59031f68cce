export class Ledger {
  /** The server's last count. */
  confirmed: number;
  /** @type {Entry[]} The messages after it. */
  open: Entry[];
  get isFull(): boolean;
  /**
   * @param {Entry["body"]} body
   * @param {Sent} [sent]
   */
  add(body: Entry["body"], sent?: Sent): number;
  /** @param {number} count */
  confirm(count: number): void;
  /**
   * Returns what a refused message was, the first time only: a resume repeats refusals.
   * @param {number} number
   */
  refuse(number: number): Sent | undefined;
  /**
   * Forgets every message after `count` and returns them. Numbering goes on from there.
   * @param {number} count
   */
  rewind(count: number): Sent[];
  #private;
}
/**
 * A message is bytes or, since a stamp depends on the connection, an event. `sent` is what its sender is
 * told if it fails. An input has none, for it is never refused.
 */
export type Entry = {
  number: number;
  body: Uint8Array | OwnEvent;
  sent?: Sent;
};
import type { Sent } from "./types.js";
import type { OwnEvent } from "./predictor.js";
