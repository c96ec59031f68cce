// The types of `thinwire/testing`, which steps a game's rules in a unit test.

import type { Game, Player, RoomListing, TypesOf } from "./thinwire.js";

/**
 * Loads a rollback game into the sandbox that players' pages use.
 * @param path A game's folder, or else the source file that exports the game, which Vite bundles. A relative path
 * starts at the working directory.
 */
export function loadGame<G extends Game = any>(path: string | URL): Promise<TestGame<G>>;

export interface TestGame<G = any> {
  /**
   * Makes a room that shares nothing with any other. The seed decides its random numbers, and is 1 by
   * default.
   */
  createRoom(settings?: { options?: TypesOf<G>["choices"]; seed?: number }): TestRoom<G>;
}

export interface TestRoom<G = any> {
  /** A test may change it. Every frame replaces it with a copy, so read it anew after `step`. */
  state: TypesOf<G>["state"];
  /** The number of the next frame to run. */
  readonly frame: number;
  /** What the game's `listing` gives now. */
  readonly listing: RoomListing | undefined;
  /** Every call of `emit` so far. */
  readonly effects: TypesOf<G>["effect"][];
  /** The value of every call of `report` so far. */
  readonly results: any[];
  /** Adds a player on the next frame. Players with the same `user` share their saved data and scores. */
  join(player?: { name?: string; user?: string; saved?: TypesOf<G>["saved"] }): TestPlayer<G>;
  /** Runs one frame, or so many. It throws what would end a real room, and so does every later call. */
  step(frames?: number): void;
}

export interface TestPlayer<G = any> extends Readonly<Player> {
  /** What the game keeps for this user now. */
  readonly saved: TypesOf<G>["saved"];
  /** This user's score on each leaderboard that has one. */
  readonly scores: { [Board in TypesOf<G>["board"]]?: number };
  /** Sets the whole input, rounded to its declared steps. Fields that are left out are at rest. */
  setInput(input: TypesOf<G>["input"]): void;
  /** Makes something happen on the first frame that has room for it. */
  command(...command: TypesOf<G>["command"]): void;
  /** Makes the next frame this player's last. */
  leave(): void;
}
