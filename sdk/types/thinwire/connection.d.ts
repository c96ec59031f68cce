/** Hands on the server's messages in order. The last is always a `close`, whatever ended the connection. */
export class Connection {
  /**
   * @param {Session} session
   * @param {object} login
   * @param traffic The counts to add to.
   */
  constructor(
    session: Session,
    login?: object,
    traffic?: {
      packetsSent: number;
      packetsReceived: number;
      bytesSent: number;
      bytesReceived: number;
    },
  );
  isClosed: boolean;
  traffic: {
    packetsSent: number;
    packetsReceived: number;
    bytesSent: number;
    bytesReceived: number;
  };
  /** @param {Uint8Array} bytes */
  send(bytes: Uint8Array): undefined;
  /** @param {(message: Message) => void} listener */
  listen(listener: (message: Message) => void): void;
  /**
   * Waits for a message of one type, or for a refusal. Later messages wait for the next listener.
   * @template {Message["type"]} Type
   * @param {Type} type
   * @returns {Promise<Extract<Message, { type: Type }>>}
   */
  expect<Type extends Message["type"]>(
    type: Type,
  ): Promise<
    Extract<
      Message,
      {
        type: Type;
      }
    >
  >;
  close(code?: string, message?: string, resume?: boolean): void;
  #private;
}
/**
 * Where to connect, and as whom. Each accepted login renews the token.
 */
export type Session = {
  url: string;
  WebSocket: new (url: string) => any;
  token: string;
  user: {
    id: string;
    name: string;
  };
};
import type { Message } from "./wire.js";
