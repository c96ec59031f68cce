// Opens the WebTransport sessions that the server offers, and drives a channel with them. A page loads this
// folder with its first offer. docs/protocol.md specifies it, under "Datagrams".

import { nowMs } from "../clock.js";
import { ACK_TIMEOUT_MS, Channel, SEGMENT } from "./channel.js";

const OFFER = 0x30;
const DETACH = 0x32;
const STALL = 0x33;

/** The tags of a request and of `Desync`. A client may close right after either, so they go on the WebSocket. */
const PLAIN_TAGS = [0x02, 0x16];

/** A round trip that is so much longer than the last has probably waited for TCP to retransmit. */
const STALL_MS = 100;

/** What the browser drops while the page is busy would count as the link's loss. */
const UNREAD_DATAGRAMS = 256;

/** @typedef {{ host?: string, port: number, token: string, hash?: string }} Offer */

export class Link {
  #url;
  #traffic;
  #write;
  #deliver;
  #fail;
  #channel;
  /** @type {WebTransport | undefined} */
  #transport;
  /** @type {WritableStreamDefaultWriter<Uint8Array> | undefined} */
  #writer;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  /** Whether the server has found the link clean, and has not been told of a stall since. */
  #reportsStall = false;
  #lastRoundTrip = Infinity;

  /**
   * @param {string} url The WebSocket's.
   * @param {import("../connection.js").Traffic} traffic
   * @param {(message: Uint8Array) => void} write Sends on the WebSocket.
   * @param {(message: Uint8Array) => void} deliver Takes a message of the server's stream.
   * @param {(error: unknown) => void} fail Ends the connection.
   */
  constructor(url, traffic, write, deliver, fail) {
    this.#url = url;
    this.#traffic = traffic;
    this.#write = write;
    this.#deliver = deliver;
    this.#fail = fail;
    this.#channel = new Channel(write);
  }

  /**
   * Takes a message, or returns false and leaves it to be sent on the WebSocket.
   * @param {Uint8Array} message
   */
  send(message) {
    const isTaken = PLAIN_TAGS.includes(message[0])
      ? this.#channel.bypass()
      : this.#channel.send(nowMs(), message);
    // Whatever else the caller sends now shares the datagram.
    if (isTaken) queueMicrotask(() => this.#transmit());
    return isTaken;
  }

  /**
   * Looks at a WebSocket message, before any that came after it is delivered.
   * @param {Uint8Array} message
   */
  handleSocket(message) {
    const [tag] = message;
    if (tag === SEGMENT) this.#receive(() => this.#channel.handleSegment(nowMs(), message));
    if (tag !== OFFER && tag !== DETACH) return;
    this.close();
    this.#reportsStall = tag === DETACH;
    if (tag === OFFER) this.#run(message);
  }

  /**
   * A ping's round trip is all that shows the loss on a WebSocket.
   * @param {number} roundTrip
   */
  handleRoundTrip(roundTrip) {
    if (this.#reportsStall && roundTrip > this.#lastRoundTrip + STALL_MS) {
      this.#reportsStall = false;
      this.#write(Uint8Array.of(STALL));
    }
    this.#lastRoundTrip = roundTrip;
  }

  /** Ends the session, or the attempt to open one. The WebSocket takes over. */
  close() {
    const transport = this.#transport;
    this.#transport = this.#writer = undefined;
    this.#traffic.transport = "websocket";
    clearTimeout(this.#timer);
    this.#channel.close();
    try {
      transport?.close();
    } catch {
      // Firefox throws if the session is still connecting.
    }
  }

  /**
   * Lasts as long as the session. Why that fails does not matter: play goes on, and the server will offer another.
   * @param {Uint8Array} offer
   */
  async #run(offer) {
    let transport;
    try {
      transport = this.#transport = connect(
        this.#url,
        JSON.parse(new TextDecoder().decode(offer.subarray(1))),
      );
      transport.closed.catch(() => {});
      await transport.ready;
      if (this.#transport !== transport) return transport.close();
      /** @type {WebTransportDatagramDuplexStream & { createWritable?(): WritableStream }} */
      const datagrams = transport.datagrams;
      datagrams.incomingHighWaterMark = UNREAD_DATAGRAMS;
      datagrams.outgoingMaxAge = ACK_TIMEOUT_MS;
      // The standard has replaced `writable`, and browsers have one or the other.
      this.#writer = (datagrams.createWritable?.() ?? datagrams.writable).getWriter();
      this.#channel.open(nowMs());
      const reader = datagrams.readable.getReader();
      for (let read; !(read = await reader.read()).done && this.#transport === transport;) {
        const datagram = read.value;
        this.#traffic.packetsReceived++;
        this.#traffic.bytesReceived += datagram.length;
        this.#receive(() => this.#channel.handleDatagram(nowMs(), datagram));
      }
    } catch {
      // It is closed below, like one that has ended in order.
    }
    if (this.#transport === transport) this.close();
  }

  /** @param {() => Uint8Array[]} handle */
  #receive(handle) {
    try {
      handle().forEach((message) => this.#deliver(message));
    } catch (error) {
      this.#fail(error);
    }
    this.#transmit();
  }

  /** Does what is due. A hidden tab's timers are slow, so each arrival leads here too. */
  #transmit() {
    const [channel, writer, now] = [this.#channel, this.#writer, nowMs()];
    if (!writer) return;
    channel.handleTimeout(now);
    if (!channel.session) return this.close();
    for (const datagram of channel.pollDatagrams(now, (writer.desiredSize ?? 0) <= 0)) {
      this.#traffic.packetsSent++;
      this.#traffic.bytesSent += datagram.length;
      writer.write(datagram).catch(() => {});
    }
    if (channel.isCarrying)
      Object.assign(this.#traffic, { transport: "webtransport", loss: channel.session.loss.rate });
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#transmit(), Math.ceil(channel.deadline - now));
  }
}

/**
 * @param {string} socketUrl
 * @param {Offer} offer
 */
const connect = (socketUrl, { host, port, token, hash }) => {
  // For `localhost` a browser tries only ::1 over QUIC, and the server listens on IPv4 by default.
  host ??= new URL(socketUrl).hostname.replace(/^localhost$/, "127.0.0.1");
  const value = Uint8Array.from(hash?.match(/../g) ?? [], (pair) => parseInt(pair, 16));
  const options = hash ? { serverCertificateHashes: [{ algorithm: "sha-256", value }] } : {};
  return new WebTransport(`https://${host}:${port}/${token}`, options);
};
