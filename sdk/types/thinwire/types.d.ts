export type ConnectOptions = {
  /**
   * The server. By default it is the one that served the SDK.
   */
  url?: string | URL | undefined;
  /**
   * A guest's name or, with `password`, an account's.
   */
  name?: string | undefined;
  password?: string | undefined;
  /**
   * An earlier `client.token`, or an outside issuer's.
   */
  token?: string | undefined;
  /**
   * Used instead of the platform's.
   */
  WebSocket?: (new (url: string) => any) | undefined;
};
/**
 * What an owner can choose. An empty password removes it.
 */
export type Settings = {
  title?: string;
  password?: string;
  maxPlayers?: number;
  locked?: boolean;
  unlisted?: boolean;
};
/**
 * A room as anyone may see it. `password` says whether it has one.
 */
export type RoomInfo = {
  code: string;
  game: string;
  title: string;
  maxPlayers: number;
  password: boolean;
  locked: boolean;
  unlisted: boolean;
};
export type Listing = {
  games: {
    name: string;
    title: string;
    kind: "rollback" | "relay";
    maxPlayers: number;
  }[];
  rooms: (RoomInfo & {
    players: number;
    spectators: number;
  })[];
};
/**
 * `id` names a seat, and `user` is the id of whoever sits in it.
 */
export type Player = {
  id: number;
  name: string;
  user: string;
};
export type Member = Player & {
  spectator: boolean;
  away: boolean;
};
/**
 * A command, message or chat line of our own.
 */
export type Sent = {
  kind: "command" | "message" | "chat";
  name?: string;
  value: any;
};
export type RefusalReason =
  "late" | "full" | "noPlayer" | "flood" | "limit" | "closed" | "undone" | "unknown";
/**
 * What each event's listeners are given.
 */
export type RoomEvents = {
  /**
   * Someone else took a seat.
   */
  join: [member: Member];
  /**
   * Someone else's seat was freed.
   */
  leave: [member: Member, reason: string];
  /**
   * `info`, `owner`, `members` or `status` changed.
   */
  change: [];
  message: [value: any, from: number];
  chat: [
    line: {
      from: number;
      name: string;
      text: string;
    },
  ];
  /**
   * Something that we sent has no effect.
   */
  refused: [
    refusal: Sent & {
      reason: RefusalReason;
    },
  ];
  /**
   * Messages or chat were lost while we were away.
   */
  missed: [];
  /**
   * Our final state was wrong, and is being repaired.
   */
  desync: [frame: number, cause?: unknown];
  close: [reason: ThinwireError];
};
/**
 * Counts are totals since joining.
 */
export type Stats = {
  /**
   * The latest, once there is one.
   */
  roundTripMs: number | undefined;
  packetsSent: number;
  /**
   * Messages that arrive together count as one.
   */
  packetsReceived: number;
  /**
   * With WebSocket framing, without TCP and IP headers.
   */
  bytesSent: number;
  bytesReceived: number;
  /**
   * How many frames the latest rollback ran again.
   */
  rollbackFrames: number;
};
export type InputField =
  | "flag"
  | {
      angle: number;
    }
  | {
      range: number[];
      steps?: number;
    };
export type Declaration = {
  title?: string | undefined;
  maxPlayers?: number | undefined;
  frameRate?: number | undefined;
  input?: Record<string, InputField> | undefined;
  commands?:
    | Record<
        string,
        {
          perFrame?: number;
          maxBytes?: number;
        }
      >
    | undefined;
  maxLateness?: number | undefined;
  inputDelay?: number | undefined;
  motion?: Motion | undefined;
  batch?: number | undefined;
  view?: number | undefined;
};
/**
 * What the rules know of a frame.
 */
export type Context = {
  frame: number;
  /**
   * Seconds in a frame.
   */
  dt: number;
  random: () => number;
  players: Player[];
  /**
   * By player id.
   */
  inputs: Record<string, Record<string, any>>;
  commands: {
    player: number;
    name: string;
    argument: any;
  }[];
};
/**
 * The default export of a rollback game's game.js.
 */
export type RollbackGame<State> = Omit<Declaration, "motion" | "batch" | "view"> & {
  setup?(context: { random: () => number }): State;
  join?(state: State, player: Player, context: Context): void;
  leave?(state: State, player: Player, context: Context): void;
  step(state: State, context: Context): void;
};
/**
 * The default export of a relay game's game.js.
 */
export type RelayGame = Pick<Declaration, "title" | "maxPlayers" | "frameRate" | "batch" | "view"> & {
  motion: Motion;
};
import type { ThinwireError } from "./error.js";
import type { Motion } from "./schema.js";
