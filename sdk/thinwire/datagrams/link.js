// Puts the datagram layer beneath a connection's WebSocket. docs/internals/protocol.md specifies it, under
// "Datagrams".
//
// A page imports this folder from the server with its first offer, as /play/datagrams.js. So it adds nothing
// to a bundle. Every released SDK calls the default export, so it must go on working with each: with a socket
// whose `onmessage` takes bytes, and with counts that the connection has already added to. A page keeps these
// modules when it resumes on a newer server, so a changed format needs a new capability.

import { nowMs } from "../clock.js";
import { framedLength } from "../wire.js";
import { Channel, SEGMENT } from "./channel.js";
import { Session } from "./session.js";
import { StallDetector } from "./stalls.js";

/** @import { Traffic } from "../connection.js" */

const DETACH = 0x32;
const STALL = 0x33;

/**
 * The tags of a request and of `Desync`. A client may close right after either, so they go on the WebSocket.
 */
const PLAIN_TAGS = [0x02, 0x16];

/** The masking key, which only a client's WebSocket frames have. */
const MASK_BYTES = 4;

/** @type {WeakMap<WebSocket, Link>} */
const links = new WeakMap();

/**
 * Takes up an offer. From the first on, the socket's `send`, `close` and `onmessage` go through a link.
 * @param {WebSocket} socket
 * @param {Traffic} traffic What the connection adds each of its messages to, as a WebSocket frame.
 * @param {Uint8Array} offer
 */
export default function takeOffer(socket, traffic, offer) {
  if (socket.readyState > WebSocket.OPEN) return;
  const link = links.get(socket) ?? new Link(socket, traffic);
  links.set(socket, link);
  return link.open(JSON.parse(new TextDecoder().decode(offer.subarray(1))));
}

class Link {
  #socket;
  /** The socket's functions from before the link. */
  #plain;
  #traffic;
  #channel = new Channel((message) => this.#write(message));
  #stalls = new StallDetector();
  /** @type {Session | undefined} */
  #session;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  /**
   * @param {WebSocket} socket
   * @param {Traffic} traffic
   */
  constructor(socket, traffic) {
    const deliver = /** @type {(event: { data: unknown }) => void} */ (socket.onmessage);
    this.#socket = socket;
    this.#plain = { send: socket.send.bind(socket), close: socket.close.bind(socket), deliver };
    this.#traffic = traffic;
    socket.send = (message) => this.#send(/** @type {Uint8Array} */ (message));
    socket.onmessage = ({ data }) => this.#handleSocket(new Uint8Array(data));
    socket.close = () => this.#closeSocket();
  }

  /**
   * Opens the offered session, and settles when it ends. Errors are ignored: play goes on, and the server
   * will offer another.
   * @param {import("./session.js").Offer} offer
   */
  async open(offer) {
    this.#closeSession();
    const session = (this.#session = new Session());
    const onOpen = () => this.#channel.open(nowMs());
    await session.run(offer, onOpen, (datagram) => this.#handleDatagram(datagram)).catch(() => {});
    if (this.#session === session) this.#closeSession();
  }

  /** @param {Uint8Array} message */
  #send(message) {
    this.#stalls.handleSent(nowMs(), message);
    const isTaken = PLAIN_TAGS.includes(message[0])
      ? this.#channel.bypass()
      : this.#channel.send(nowMs(), message);
    if (!isTaken) return this.#plain.send(/** @type {Uint8Array<ArrayBuffer>} */ (message));
    this.#countSent(-1, -(framedLength(message.length) + MASK_BYTES));
    // A second datagram could not leave before the caller returns anyway, so all its further messages share
    // one.
    if (this.#session?.isCongested) queueMicrotask(() => this.#transmit());
    else this.#transmit();
  }

  /** @param {Uint8Array} message */
  #handleSocket(message) {
    // The connection counts this layer's messages, and otherwise ignores them.
    this.#plain.deliver({ data: message });
    if (message[0] === SEGMENT) this.#deliver(() => this.#channel.handleSegment(nowMs(), message));
    if (message[0] === DETACH) {
      this.#closeSession();
      this.#stalls.isWatching = true;
    }
    if (this.#stalls.handleReceived(nowMs(), message)) this.#write(Uint8Array.of(STALL));
  }

  /** @param {Uint8Array} datagram */
  #handleDatagram(datagram) {
    this.#traffic.bytesReceived += datagram.length;
    // The connection counts a packet for messages that arrive together.
    if (!this.#deliver(() => this.#channel.handleDatagram(nowMs(), datagram)))
      this.#traffic.packetsReceived++;
    // Browsers throttle a hidden tab's timers, so check the deadlines here too.
    this.#handleTimeout();
  }

  /**
   * Passes on the messages that `receive` completes, and returns how many they were.
   * @param {() => Uint8Array[]} receive
   */
  #deliver(receive) {
    let messages;
    try {
      messages = receive();
    } catch {
      // The stream cannot go on, so the seat is resumed on a new connection.
      return this.#closeSocket();
    }
    for (const data of messages) {
      this.#traffic.bytesReceived -= framedLength(data.length);
      this.#plain.deliver({ data });
      this.#stalls.handleReceived(nowMs(), data);
    }
    this.#transmit();
    return messages.length;
  }

  #handleTimeout() {
    if (!this.#channel.session) return;
    this.#channel.handleTimeout(nowMs());
    if (this.#channel.session) this.#transmit();
    else this.#closeSession();
  }

  /** Sends the datagrams that are due, and sets the timer for the next. */
  #transmit() {
    const [channel, session, now] = [this.#channel, this.#session, nowMs()];
    if (!session || !channel.session) return;
    for (const datagram of channel.pollDatagrams(now, session.isCongested)) {
      this.#countSent(1, datagram.length);
      session.send(datagram);
    }
    if (channel.isCarrying)
      Object.assign(this.#traffic, { transport: "webtransport", loss: channel.session.loss.rate });
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#handleTimeout(), Math.ceil(channel.deadline - now));
  }

  /** @param {Uint8Array} message One of this layer's own. */
  #write(message) {
    if (this.#socket.readyState > WebSocket.OPEN) return;
    this.#countSent(1, framedLength(message.length) + MASK_BYTES);
    this.#plain.send(/** @type {Uint8Array<ArrayBuffer>} */ (message));
  }

  /**
   * @param {number} packets
   * @param {number} bytes
   */
  #countSent(packets, bytes) {
    this.#traffic.packetsSent += packets;
    this.#traffic.bytesSent += bytes;
  }

  /** Ends the WebTransport session, and falls back to the WebSocket. */
  #closeSession() {
    clearTimeout(this.#timer);
    this.#channel.close();
    this.#session?.close();
    this.#session = undefined;
    this.#stalls.isWatching = false;
    this.#traffic.transport = "websocket";
    delete this.#traffic.loss;
  }

  #closeSocket() {
    this.#closeSession();
    this.#plain.close();
  }
}
