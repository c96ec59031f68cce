/**
 * Logs in: as a guest, unless there is a token or a password.
 * @param {string | URL | ConnectOptions} [options] The server's address, or options.
 */
export function connect(options?: string | URL | ConnectOptions): Promise<Client>;
/** A logged-in user. Each room has a connection of its own, so a client can be in several. */
export class Client {
  /**
   * Games get a client from `connect`.
   * @param {Session} session
   * @param {Connection} connection
   */
  constructor(session: Session, connection: Connection);
  get user(): {
    id: string;
    name: string;
  };
  /** Logs the same user in again. Keep it secret. */
  get token(): string;
  /**
   * The server's games and its listed rooms.
   * @param {string} [game] Only this game's rooms.
   * @returns {Promise<Listing>}
   */
  list(game?: string): Promise<Listing>;
  /**
   * Joins an open room of a game, making one if need be, or else the room with a code.
   * @template [State=any]
   * @param {string | { code: string, password?: string, spectate?: boolean }} target
   * @returns {Promise<Room<State>>}
   */
  join<State = any>(
    target:
      | string
      | {
          code: string;
          password?: string;
          spectate?: boolean;
        },
  ): Promise<Room<State>>;
  /**
   * Makes a room, and joins it as its owner.
   * @template [State=any]
   * @param {string} game
   * @param {Settings} [settings]
   * @returns {Promise<Room<State>>}
   */
  create<State = any>(game: string, settings?: Settings): Promise<Room<State>>;
  /** Leaves every room and closes every connection. */
  close(): Promise<void>;
  #private;
}
import type { ConnectOptions } from "./types.js";
import type { Listing } from "./types.js";
import { Room } from "./room.js";
import type { Settings } from "./types.js";
import type { Session } from "./connection.js";
import { Connection } from "./connection.js";
