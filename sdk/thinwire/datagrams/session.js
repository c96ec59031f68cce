// One WebTransport session, for datagrams alone.

import { ACK_TIMEOUT_MS } from "./channel.js";

/** How many datagrams the browser keeps while the page is busy. Any that it drops count as loss. */
const UNREAD_DATAGRAMS = 256;

/** @typedef {{ host?: string, port: number, token: string, hash?: string }} Offer */

export class Session {
  /** @type {WebTransport | undefined} */
  #transport;
  /** @type {WritableStreamDefaultWriter<Uint8Array> | undefined} */
  #writer;

  /** Whether the browser still holds an earlier datagram. */
  get isCongested() {
    return (this.#writer?.desiredSize ?? 0) <= 0;
  }

  /**
   * Opens it, and settles when it has ended or failed. Neither function is called after `close`.
   * @param {Offer} offer
   * @param {() => void} onOpen
   * @param {(datagram: Uint8Array) => void} onDatagram
   */
  async run(offer, onOpen, onDatagram) {
    const transport = (this.#transport = connect(offer));
    transport.closed.catch(() => {});
    await transport.ready;
    if (!this.#transport) return transport.close();
    /** @type {WebTransportDatagramDuplexStream & { createWritable?(): WritableStream }} */
    const datagrams = transport.datagrams;
    datagrams.incomingHighWaterMark = UNREAD_DATAGRAMS;
    datagrams.outgoingMaxAge = ACK_TIMEOUT_MS;
    // The standard has replaced `writable`, and browsers have one or the other.
    this.#writer = (datagrams.createWritable?.() ?? datagrams.writable).getWriter();
    const reader = datagrams.readable.getReader();
    onOpen();
    for (let read; !(read = await reader.read()).done && this.#transport;) onDatagram(read.value);
  }

  /** @param {Uint8Array} datagram One that cannot be sent is as good as lost. */
  send(datagram) {
    this.#writer?.write(datagram).catch(() => {});
  }

  close() {
    // One that is still connecting is closed by `run`, since closing it now may throw.
    if (this.#writer) this.#transport?.close();
    this.#transport = this.#writer = undefined;
  }
}

/** @param {Offer} offer */
const connect = ({ host, port, token, hash }) => {
  // This module came from the WebSocket's host. For `localhost` Chromium tries only ::1 over QUIC, and the
  // server listens on IPv4 by default.
  host ??= new URL(import.meta.url).hostname.replace(/^localhost$/, "127.0.0.1");
  const value = Uint8Array.from(hash?.match(/../g) ?? [], (pair) => parseInt(pair, 16));
  const options = hash ? { serverCertificateHashes: [{ algorithm: "sha-256", value }] } : {};
  return new WebTransport(`https://${host}:${port}/${token}`, options);
};
