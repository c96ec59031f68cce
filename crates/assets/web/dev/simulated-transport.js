// Wraps a WebTransport session to simulate delay, jitter and stalls, and to lose datagrams.

import { DelayQueue, isLost } from "./conditions.js";

/** @returns {TransformStream<Uint8Array, Uint8Array>} One direction. */
function badLink() {
  const queue = new DelayQueue();
  /** @type {Transformer<Uint8Array, Uint8Array>} */
  const transformer = {
    transform(datagram, controller) {
      // The session may have closed by the time that it arrives.
      if (!isLost()) queue.enqueue(() => (controller.desiredSize ?? 0) > 0 && controller.enqueue(datagram));
    },
    flush: () => queue.clear(),
  };
  return new TransformStream(transformer, { highWaterMark: 256 }, { highWaterMark: 256 });
}

/**
 * The part of the WebTransport interface that the SDK uses.
 * @param {WebTransport} transport
 */
export function simulateTransport(transport) {
  const [up, down] = [badLink(), badLink()];
  const ready = transport.ready.then(() => {
    /** @type {WebTransportDatagramDuplexStream & { createWritable?(): WritableStream }} */
    const datagrams = transport.datagrams;
    datagrams.incomingHighWaterMark = 256;
    up.readable.pipeTo(datagrams.createWritable?.() ?? datagrams.writable).catch(() => {});
    datagrams.readable.pipeTo(down.writable).catch(() => {});
  });
  const datagrams = { writable: up.writable, readable: down.readable };
  return { ready, closed: transport.closed, datagrams, close: () => transport.close() };
}
