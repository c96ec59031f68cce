/** @template [State=any] */
export class Room<State = any> {
  /**
   * Games get a room from `client.join` or `client.create`.
   * @param {Session} session
   * @param {Connection} connection
   * @param {Welcome} welcome
   * @param {Rules | undefined} rules
   * @param {(room: Room<State>) => void} onReady Called once there is something to draw.
   * @param {(reason: Error) => void} onClose
   */
  constructor(
    session: Session,
    connection: Connection,
    welcome: Welcome,
    rules: Rules | undefined,
    onReady: (room: Room<State>) => void,
    onClose: (reason: Error) => void,
  );
  /** Our own player id. @readonly */
  readonly me: number;
  /** The game's declaration: its game.js without the functions. @readonly */
  readonly declaration: import("./types.js").Declaration;
  /** The short code that others join by. */
  get code(): string;
  /** The room's game, title and settings. */
  get info(): import("./types.js").RoomInfo;
  /** The owner's player id. */
  get owner(): number;
  /**
   * Everyone with a seat, by player id, ourselves and spectators included.
   * @returns {ReadonlyMap<number, Member>}
   */
  get members(): ReadonlyMap<number, Member>;
  get status(): "closed" | "connected" | "reconnecting";
  /** @returns {Stats} */
  get stats(): Stats;
  /**
   * The predicted present. Read it anew for each picture, and do not change it.
   * @returns {State}
   */
  get state(): State;
  /** The frame of `state`. */
  get frame(): number;
  /** How far the clock is past the `state` last read, from 0 to 1 frames. */
  get fraction(): number;
  /**
   * The newest state that no late event can change, and its frame. It is up to a second old.
   * @returns {{ state: State, frame: number }}
   */
  get final(): {
    state: State;
    frame: number;
  };
  /** Each other player's motion as it should be drawn now, by player id. */
  get others(): Map<number, Record<string, any>>;
  /**
   * Sets the whole input: fields that are left out are at rest. Only changes are sent.
   * @param {Record<string, number | boolean | undefined>} input
   */
  setInput(input: Record<string, number | boolean | undefined>): void;
  /**
   * Makes something happen once, or else reports it as `refused`.
   * @param {string} name
   * @param {unknown} [argument] Any JSON value.
   */
  command(name: string, argument?: unknown): void;
  /**
   * Sets our value of every channel, at any rate. Other keys are ignored.
   * @param {Record<string, any>} motion
   */
  setMotion(motion: Record<string, any>): void;
  /**
   * Delivers a value once, or else reports it as `refused`.
   * @param {unknown} value Any JSON value.
   * @param {number | "owner"} [to] By default, everyone else.
   */
  send(value: unknown, to?: number | "owner"): void;
  /**
   * Says a line to everyone, ourselves included.
   * @param {string} text
   */
  chat(text: string): void;
  /** @param {Settings} settings Only the owner may change them. */
  configure(settings: Settings): Promise<void>;
  /** @param {number} player Whom the owner removes. */
  kick(player: number): Promise<void>;
  /** @param {number} player Whose user the owner removes for as long as the room lasts. */
  ban(player: number): Promise<void>;
  /** Frees the seat. */
  leave(): Promise<void>;
  /**
   * Adds a listener, and returns a function that removes it.
   * @template {keyof RoomEvents} Name
   * @param {Name} name
   * @param {(...args: RoomEvents[Name]) => void} listener
   */
  on<Name extends keyof RoomEvents>(
    name: Name,
    listener: (...args: RoomEvents[Name]) => void,
  ): () => undefined;
  #private;
}
import type { Member } from "./types.js";
import type { Stats } from "./types.js";
import type { Settings } from "./types.js";
import type { RoomEvents } from "./types.js";
import type { Session } from "./connection.js";
import type { Connection } from "./connection.js";
import type { Welcome } from "./wire.js";
import type { Rules } from "./sandbox.js";
