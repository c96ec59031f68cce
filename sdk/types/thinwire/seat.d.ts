export class Seat {
  /**
   * @param {Session} session
   * @param {Connection} connection
   * @param {Welcome} welcome
   * @param {SeatListener} listener
   */
  constructor(session: Session, connection: Connection, welcome: Welcome, listener: SeatListener);
  /** @type {"connected" | "reconnecting" | "closed"} */
  status: "connected" | "reconnecting" | "closed";
  traffic: {
    packetsSent: number;
    packetsReceived: number;
    bytesSent: number;
    bytesReceived: number;
  };
  frameRate: number;
  clock: Clock;
  /** The room's time in frames, with a fraction. */
  get frames(): number;
  start(): void;
  /**
   * Sends something that is worth nothing later.
   * @param {Uint8Array} bytes
   */
  send(bytes: Uint8Array): void;
  /**
   * Sends a message that takes effect once or is reported. Returns its number, unless it failed at once.
   * @param {Entry["body"]} body
   * @param {Sent} [sent]
   */
  sendNumbered(body: Entry["body"], sent?: Sent): number | undefined;
  /**
   * The server answers a seated request only to refuse it. So a ping follows, and its pong means success.
   * @param {object} request
   * @returns {Promise<void>}
   */
  request(request: object): Promise<void>;
  leave(): void;
  #private;
}
export type SeatListener = {
  /**
   * Each message while seated, a resume's welcome included.
   */
  message: (message: Message) => void;
  refused: (sent: Sent, reason: RefusalReason) => void;
  dropped: () => void;
  closed: (reason: ThinwireError) => void;
};
import { Clock } from "./clock.js";
import type { Entry } from "./ledger.js";
import type { Sent } from "./types.js";
import type { Session } from "./connection.js";
import { Connection } from "./connection.js";
import type { Welcome } from "./wire.js";
import type { Message } from "./wire.js";
import type { RefusalReason } from "./types.js";
import { ThinwireError } from "./error.js";
