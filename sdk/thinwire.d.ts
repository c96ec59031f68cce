// The types of Thinwire's JavaScript client, and of a game.js.

/**
 * Logs in: as a guest, unless there is a token or a password. A browser remembers its guest. Takes the
 * server's address, or options. With `connect<typeof game>()` the client has the types of that game.
 */
export function connect<G extends Game = any>(options?: string | URL | ConnectOptions): Promise<Client<G>>;

export interface ConnectOptions {
  /** The server. By default it is the one that served the SDK. */
  url?: string | URL;
  /** A guest's name, which replaces any earlier one, or with `password` an account's. */
  name?: string;
  password?: string;
  /** An earlier `client.token` or an outside issuer's, or a function that gives one for each login. */
  token?: string | (() => string | Promise<string>);
  /** With false, a page is a new guest and stores nothing, as a bot should. */
  remember?: boolean;
  /** Used instead of the platform's. Every message then passes through it, and none goes by WebTransport. */
  WebSocket?: new (url: string) => any;
}

/** Every failure that the SDK throws, rejects with or reports. Match on `code`; show `message`. */
export class ThinwireError extends Error {
  constructor(code: string, message: string, options?: { cause?: unknown });
  readonly code: string;
}

/** A logged-in user. Each room has a connection of its own, so a client can be in several. */
export interface Client<G = any> {
  readonly user: { id: string; name: string };
  /** Logs the same user in again. Keep it secret. */
  readonly token: string;
  /** The server's games and its listed rooms, or only one game's rooms. */
  list(game?: string): Promise<Listing>;
  /** A page of one of a game's leaderboards, the best first. `limit` is 10 by default, and 100 at most. */
  leaderboard(
    game: string,
    board: TypesOf<G>["board"],
    page?: { offset?: number; limit?: number },
  ): Promise<Leaderboard>;
  /**
   * Joins an open room of a game, making one if need be, or else the room with a code. With no argument it
   * takes the game, or the room, from the page's address: `/games/NAME/?room=CODE`. If a seat is held there
   * for this user, they get it back. With `options`, only a room with those options matches, and the ones
   * left out have their defaults.
   */
  join<State = TypesOf<G>["state"]>(
    target?: string | { code: string; password?: string; spectate?: boolean },
    match?: { options?: TypesOf<G>["choices"] },
  ): Promise<Room<State, G>>;
  /** Makes a room, and joins it as its owner. */
  create<State = TypesOf<G>["state"]>(
    game: string,
    settings?: Settings & { options?: TypesOf<G>["choices"] },
  ): Promise<Room<State, G>>;
  /** Leaves every room, cancels every request under way, and closes every connection. */
  close(): Promise<void>;
}

export interface Listing {
  games: { name: string; title: string; kind: "rollback" | "relay"; maxPlayers: number }[];
  /** A room's `listing` is what that function of its game gives. */
  rooms: (RoomInfo & { players: number; spectators: number; listing?: RoomListing })[];
}

export interface Leaderboard {
  entries: LeaderboardEntry[];
  /** How many users have a score on it. */
  total: number;
  /** This user's entry, on whatever page it is. */
  own: LeaderboardEntry | null;
}

export interface LeaderboardEntry {
  /** From 1. Equal scores share a rank. */
  rank: number;
  /** The user's id. */
  user: string;
  name: string;
  score: number;
}

/** The values of a room's options, by name. */
export type Options = Record<string, string | number | boolean | undefined>;

/** What a game shows of a room in lists. With `open: false`, quick matches pass the room over. */
export type RoomListing = { open?: boolean } & Record<string, any>;

/** What an owner can choose. An empty password removes it. */
export interface Settings {
  title?: string;
  password?: string;
  maxPlayers?: number;
  locked?: boolean;
  unlisted?: boolean;
}

/** A room as anyone may see it. */
export interface RoomInfo {
  code: string;
  game: string;
  title: string;
  maxPlayers: number;
  /** Whether the room has a password. */
  password: boolean;
  locked: boolean;
  unlisted: boolean;
  /** The value of each option, if the game declares any. */
  options?: Options;
}

export interface Room<State = any, G = any> {
  /** The short code that others join by. */
  readonly code: string;
  /** Our own player id. */
  readonly me: number;
  /** The owner's player id. */
  readonly owner: number;
  /** Everyone with a seat, by player id, ourselves and spectators included. */
  readonly members: ReadonlyMap<number, Member>;
  readonly info: TypesOf<G>["info"];
  /** Says which of the members below the room has. The SDK always sets it; a mock may leave it out. */
  readonly kind?: "rollback" | "relay";
  /** The game's game.js without its functions. */
  readonly declaration: Declaration;
  readonly status: "connected" | "reconnecting" | "closed";
  readonly stats: Stats;

  /** Rollback: the predicted current state. Read it again each time you draw, and do not change it. */
  readonly state: State;
  /** Rollback: the frame of `state`. */
  readonly frame: number;
  /** Rollback: how far the clock is past the `state` last read, from 0 to 1 frames. */
  readonly fraction: number;
  /** Rollback: the newest state that no late event can change, and its frame. It is up to a second old. */
  readonly final: { state: State; frame: number };
  /** Rollback: sets the whole input. Fields that are left out are at rest, and only changes are sent. */
  setInput(input: TypesOf<G>["input"]): void;
  /** Rollback: makes something happen once, or else reports it as `refused`. Takes any JSON value. */
  command(...command: TypesOf<G>["command"]): void;

  /** Relay: each other player's motion as it should be drawn now, by player id. */
  readonly others: Map<number, Record<string, any>>;
  /** Relay: sets our value of every channel, at any rate. Other keys are ignored. */
  setMotion(motion: Record<string, any>): void;

  /** Delivers a JSON value once, or else reports it as `refused`. By default it goes to everyone else. */
  send(value: unknown, to?: number | "owner"): void;
  /** Sends a chat line to everyone, ourselves included. */
  chat(text: string): void;
  /** Changes the room's settings, if we own it. */
  configure(settings: Settings): Promise<void>;
  /** Removes a player, if we own the room. */
  kick(player: number): Promise<void>;
  /** Removes a player's user for as long as the room lasts, if we own it. */
  ban(player: number): Promise<void>;
  /** Frees the seat. */
  leave(): Promise<void>;
  /** Adds a listener, and returns a function that removes it. */
  on<Name extends keyof RoomEvents>(name: Name, listener: (...args: RoomEvents<G>[Name]) => void): () => void;
}

/** What each event's listeners are given. */
export interface RoomEvents<G = any> {
  /** Someone else took a seat or, in a relay room, came back to theirs after a reload. */
  join: [member: Member];
  /** Someone else's seat was freed. */
  leave: [member: Member, reason: string];
  /** `info`, `owner`, `members` or `status` changed. */
  change: [];
  message: [value: any, from: number];
  chat: [line: { from: number; name: string; text: string }];
  /** Something that we sent has no effect. */
  refused: [refusal: Refusal];
  /** Messages or chat were lost while we were away. */
  missed: [];
  /** Our final state was wrong, and is being repaired. */
  desync: [frame: number, cause?: unknown];
  /** The rules have called `emit`. It fires once, as soon as that is predicted. */
  effect: [effect: TypesOf<G>["effect"]];
  /** No late event can change this effect any more. */
  effectFinal: [effect: TypesOf<G>["effect"]];
  /** An effect that was predicted did not happen. */
  effectUndone: [effect: TypesOf<G>["effect"]];
  close: [reason: ThinwireError];
}

/** One call of the rules' `emit`. An argument that was left out is null. */
export interface Effect {
  name: string;
  data: any;
  key: string | number | null;
  frame: number;
}

export interface Refusal {
  kind: "command" | "message" | "chat";
  /** The command's name, if a command was refused. */
  name?: string;
  value: any;
  reason: "late" | "full" | "noPlayer" | "flood" | "limit" | "closed" | "undone" | "unknown";
}

export interface Player {
  /** Names a seat. A room never gives one out twice. */
  id: number;
  name: string;
  /** The id of whoever sits there, which is the same in every room. */
  user: string;
}

export interface Member extends Player {
  spectator: boolean;
  /** Whether the seat is being held for them, since they have dropped. */
  away: boolean;
}

/** Counts are totals since joining. */
export interface Stats {
  /** The latest round-trip time, once one has been measured. */
  roundTripMs: number | undefined;
  packetsSent: number;
  /** Messages that arrive together count as one. */
  packetsReceived: number;
  /** With WebSocket framing, without the headers of TCP, QUIC and IP. */
  bytesSent: number;
  bytesReceived: number;
  /** How many frames the latest rollback ran again. */
  rollbackFrames: number;
  /** What carries the room's messages now. The server uses WebTransport while a link loses packets. */
  transport?: "websocket" | "webtransport";
  /** The fraction of datagrams lost, from 0 to 1. It is absent on a WebSocket, whose loss cannot be seen. */
  loss?: number;
}

export interface Declaration {
  /** What lists call the game. By default it is the folder's name. */
  title?: string;
  /** 1 to 200, and 16 by default. */
  maxPlayers?: number;
  /** Frames a second: 1 to 120, and 30 by default. */
  frameRate?: number;
  /** Seconds for which a dropped player's seat is kept from others: 30 by default. */
  holdSeat?: number;
  /** Seconds for which a room lasts when all its players have dropped: 600 by default. */
  keepEmpty?: number;
  /** What a room's creator chooses. The first choice, false or the least number is the default. */
  options?: Record<string, readonly (string | number | boolean)[] | "flag" | { range: readonly number[] }>;
  /** How each leaderboard combines a user's scores. */
  leaderboards?: Record<string, "sum" | "highest" | "lowest">;
  /** What players hold, such as keys. */
  input?: Record<string, "flag" | { angle: number } | { range: number[]; steps?: number }>;
  /** What players do once, such as a shot. */
  commands?: Record<string, { perFrame?: number; maxBytes?: number }>;
  /** Frames by which an event may land in the past. */
  maxLateness?: number;
  /** Frames by which a player's own events are delayed. */
  inputDelay?: number;
  /** The channels that each player streams to the others. */
  motion?: Record<string, "flag" | "stable" | { position: number } | { angle: number }>;
  /** Frames of motion that are sent together: 1 to 32, and 3 by default. */
  batch?: number;
  /** How far a player sees. Of players who are further away, they get only positions. */
  view?: number;
}

/** The default export of a rollback game's game.js. */
export interface RollbackGame<State = any> extends Omit<Declaration, "motion" | "batch" | "view"> {
  /** Returns the first state. */
  setup?(context: { random: () => number; options: Record<string, any> }): State;
  /** Runs before the step of a player's first frame. `saved` is what the game has saved for their user. */
  join?(state: State, player: Player & { saved: Record<string, any> }, context: Context): void;
  /** Runs every frame, and changes `state` in place. */
  step(state: State, context: Context): void;
  /** Runs after the step of a player's last frame. */
  leave?(state: State, player: Player, context: Context): void;
  /** Describes the room for lists. It must not change `state`. */
  listing?(state: State): RoomListing;
  /**
   * What a simulated player does now, for `thinwire check` and `thinwire dev`. It must not change `state`.
   */
  bot?(state: State, me: number, context: { frame: number; random: () => number }): BotMove | undefined;
}

/** What a bot does on one frame. */
export interface BotMove {
  /** Fields that are left out are at rest. */
  input?: Record<string, number | boolean>;
  commands?: { name: string; argument?: unknown }[];
}

/** What the rules know of a frame. */
export interface Context {
  frame: number;
  /** Seconds in a frame. */
  dt: number;
  /** Returns a number from 0 up to 1, the same on every machine. */
  random: () => number;
  /** By rising id. */
  players: Player[];
  /** By player id, with every declared field. */
  inputs: Record<string, Record<string, any>>;
  commands: { player: number; name: string; argument: any }[];
  /** The id of the room's owner, who is one of `players`, or 0 if there are none. */
  owner: number;
  /** Tells pages of an effect, such as a sound. The key says which effects of one name are the same. */
  emit(name: string, data?: unknown, key?: string | number): void;
  /** Sets these keys of the data that the game keeps for the player's user. A null deletes its key. */
  save(player: number, values: Record<string, unknown>): void;
  /** Enters a score for the player's user on a declared leaderboard. */
  score(player: number, board: string, score: number): void;
  /** Hands a result to the operator's backend. */
  report(result: unknown): void;
}

/** The default export of a relay game's game.js. */
export interface RelayGame extends Omit<
  Declaration,
  "input" | "commands" | "maxLateness" | "inputDelay" | "leaderboards"
> {
  motion: NonNullable<Declaration["motion"]>;
}

/** What `defineGame`, of `thinwire/game`, returns. Its types exist only for the compiler. */
export interface Game {
  readonly "~types": Record<keyof Untyped, any>;
}

/** The types of a game's state, input, commands and so on, as a page uses them. */
export type TypesOf<G> = 0 extends 1 & G ? Untyped : G extends Game ? G["~types"] : Untyped;

/** What `TypesOf` gives when the game's type is not known. */
export interface Untyped {
  state: any;
  input: Record<string, number | boolean | undefined>;
  command: [name: string, argument?: unknown];
  /** The options that a room's creator gives. */
  choices: Options;
  info: RoomInfo;
  board: string;
  effect: Effect;
  saved: Record<string, any>;
  /** The second argument of `step`. */
  context: Context;
}
