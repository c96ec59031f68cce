// The server's compressed messages, which docs/internals/protocol.md specifies.

import { malformed } from "./error.js";
import { MAX_INFLATED_BYTES } from "./limits.js";
import { Reader } from "./wire.js";

/**
 * Returns the message that a compressed one stands for.
 * @param {Uint8Array} bytes
 */
export const inflate = async (bytes) => {
  const reader = new Reader(bytes.subarray(1));
  /** @type {any[]} Its plain start, and then each chunk of the rest. */
  const chunks = [reader.bytes(reader.uint())];
  let { length } = chunks[0];
  const collector = new WritableStream({
    write(chunk) {
      if ((length += chunk.length) > MAX_INFLATED_BYTES) throw malformed("a message is too large");
      chunks.push(chunk);
    },
  });
  const deflated = new Blob([/** @type {BlobPart} */ (reader.bytes())]);
  await deflated.stream().pipeThrough(new DecompressionStream("deflate")).pipeTo(collector);
  return new Uint8Array(await new Blob(chunks).arrayBuffer());
};
