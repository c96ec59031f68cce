/** @import { Channel } from "./schema.js" */
/**
 * Once a batch has ended on two equal frames, nothing more is sent until a frame differs. The repeated
 * frame is how a receiver tells a sender's rest from a late batch.
 */
export class Batcher {
  /**
   * @param {Channel[]} schema
   * @param {number} batchFrames
   */
  constructor(schema: Channel[], batchFrames: number);
  /** Whether nothing will be sent until a frame differs. */
  get isSilent(): boolean;
  /**
   * Takes the next frame, and returns a batch when one is full. A refused frame changes nothing.
   * @param {unknown[]} frame
   */
  push(frame: unknown[]): Uint8Array<ArrayBuffer> | undefined;
  /** Sends the next batch even if nothing changes, since the last one may have been lost. */
  wake(): void;
  #private;
}
import type { Channel } from "./schema.js";
