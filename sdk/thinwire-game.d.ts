// The types of `defineGame`, which infers a rollback game's types from its declaration.

import type {
  Context,
  Declaration,
  Effect,
  Game,
  Player,
  Room,
  RoomInfo,
  RoomListing,
  TypesOf,
} from "./thinwire.js";

/**
 * Declares a rollback game, as the default export of its rules. The state has the type that `setup` returns,
 * so write `setup` above the other functions.
 */
export function defineGame<
  State extends object = {},
  const Input extends Declared<"input"> = {},
  const Commands extends Record<string, CommandDeclaration> = {},
  const Options extends Declared<"options"> = {},
  Board extends string = never,
  Effects extends object = {},
  Saved extends object = {},
>(
  game: Omit<Declaration, "motion" | "batch" | "view" | "input" | "commands" | "options" | "leaderboards"> & {
    input?: Input;
    commands?: Commands & Record<string, CommandDeclaration>;
    options?: Options;
    leaderboards?: Record<Board, Declared<"leaderboards">[string]>;
    /** Each effect's data by its name, as a type only: `{} as { kick: { by: number }; whistle: null }`. */
    effects?: Effects;
    /** What the game keeps for a user, as a type only: `{} as { hat: string }`. */
    saved?: Saved;
    /** Returns the first state. */
    setup?(context: { random: () => number; options: NoInfer<OptionValues<Options>> }): State;
  } & Hooks<Inferred<State, Input, Commands, Options, Board, Effects, Saved>>,
): DefinedGame<Inferred<State, Input, Commands, Options, Board, Effects, Saved>>;

/** The state of a game, as in `StateOf<typeof game>`. */
export type StateOf<G extends Game> = TypesOf<G>["state"];

/** The second argument of a game's `step`, for functions that it calls. */
export type ContextOf<G extends Game> = TypesOf<G>["context"];

/** A room of a game, as `enter<typeof game>()` gives it. */
export type RoomOf<G extends Game> = Room<StateOf<G>, G>;

export interface CommandDeclaration {
  perFrame?: number;
  maxBytes?: number;
  /**
   * A player can send any JSON value as the argument. The rules get only the commands for which this returns
   * true, and a type guard gives the argument its type.
   */
  accepts?: (argument: unknown) => boolean;
}

export interface DefinedGame<Types extends Game["~types"]> extends Declaration, Hooks<Types> {
  readonly "~types": Types;
}

interface Hooks<Types extends Game["~types"]> {
  /** Runs before the step of a player's first frame. `saved` is what the game has saved for their user. */
  join?(state: Types["state"], player: Player & { saved: Types["saved"] }, context: Types["context"]): void;
  /** Runs every frame, and changes `state` in place. */
  step(state: Types["state"], context: Types["context"]): void;
  /** Runs after the step of a player's last frame. */
  leave?(state: Types["state"], player: Player, context: Types["context"]): void;
  /** Describes the room for lists. It must not change `state`. */
  listing?(state: Types["state"]): RoomListing;
  /**
   * What a simulated player does now, for `thinwire check` and `thinwire dev`. It must not change `state`.
   */
  bot?(
    state: Types["state"],
    me: number,
    context: { frame: number; random: () => number },
  ): { input?: Types["input"]; commands?: (CommandObject<Types["command"]> & KeepLiterals)[] } | undefined;
}

export interface Inferred<State, Input, Commands, Options, Board extends string, Effects, Saved> {
  state: State;
  input: Some<InputValues<Input>>;
  command: { [Name in keyof Commands]: CommandCall<Name, Argument<Commands[Name]>> }[keyof Commands];
  choices: Some<OptionValues<Options>>;
  info: keyof Options extends never
    ? RoomInfo
    : Omit<RoomInfo, "options"> & { options: OptionValues<Options> };
  board: Board;
  effect: {
    [Name in keyof Effects]: Pick<Effect, "key" | "frame"> & { name: Name; data: Effects[Name] };
  }[keyof Effects];
  saved: Partial<Saved>;
  context: TypedContext<Input, Commands, Board, Effects, Saved>;
}

interface TypedContext<Input, Commands, Board, Effects, Saved> extends Omit<
  Context,
  "inputs" | "commands" | "emit" | "save" | "score"
> {
  /** By player id, with every declared field. */
  inputs: Record<number | string, InputValues<Input>>;
  commands: {
    [Name in keyof Commands]: { player: number; name: Name; argument: Argument<Commands[Name]> };
  }[keyof Commands][];
  /** Tells pages of an effect, such as a sound. The key says which effects of one name are the same. */
  emit<Name extends keyof Effects>(
    name: Name,
    ...rest: null extends Effects[Name]
      ? [data?: Effects[Name], key?: string | number]
      : [data: Effects[Name], key?: string | number]
  ): void;
  /** Sets these keys of the data that the game keeps for the player's user. A null deletes its key. */
  save(player: number, values: Some<{ [Key in keyof Saved]: Saved[Key] | null }>): void;
  /** Enters a score for the player's user on a declared leaderboard. */
  score(player: number, board: Board, score: number): void;
}

type Declared<Key extends keyof Declaration> = NonNullable<Declaration[Key]>;

/** Like `Partial`, but of an empty type it takes no keys, where `{}` would take any. */
type Some<Values> = keyof Values extends never ? Record<string, never> : Partial<Values>;

type InputValues<Input> = { -readonly [Name in keyof Input]: Input[Name] extends "flag" ? boolean : number };

type OptionValues<Options> = {
  -readonly [Name in keyof Options]: Options[Name] extends readonly (infer Choice)[]
    ? Choice
    : Options[Name] extends "flag"
      ? boolean
      : number;
};

type Argument<Command> = Command extends { accepts: (argument: any) => argument is infer Type }
  ? Type
  : unknown;

/** An argument that is left out reaches the rules as null. */
type CommandCall<Name, Type> = null extends Type
  ? [name: Name, argument?: Type]
  : [name: Name, argument: Type];

type CommandObject<Call> = Call extends [infer Name, infer Type]
  ? { name: Name; argument: Type }
  : Call extends [infer Name, (infer Type)?]
    ? { name: Name; argument?: Type }
    : never;

/**
 * Any command. It keeps the compiler from widening a bot's `"red"` to `string` before the game's types are
 * known.
 */
type KeepLiterals = { name: Literal; argument?: Literal };
type Literal = "" | 0 | boolean | null | undefined | {} | { [key: string]: Literal };

export {};
