export class Relay {
  /**
   * @param {Seat} seat
   * @param {Motion} motion
   */
  constructor(seat: Seat, motion: Motion, batchFrames?: number);
  others(): Map<number, Record<string, any>>;
  /** @param {Record<string, unknown>} values */
  setMotion(values: Record<string, unknown>): void;
  pause(): void;
  /** @param {Message} message */
  handle(message: Message): void;
  #private;
}
import type { Message } from "./wire.js";
import type { Seat } from "./seat.js";
import type { Motion } from "./schema.js";
