// The types of the interface that Thinwire offers to a game's page.

import type { Client, ConnectOptions, Game, Room, TypesOf } from "./thinwire.js";

/**
 * Logs in, takes a seat and shows the toolbar. The room is the one in the page's address (`?room=CODE`), a
 * new private one (`?new`), or else any open one. If that fails, a dialog tells the player why and offers a
 * way on, and the promise stays pending. It rejects only for a wrong option. Call it once in a page.
 * @template T The type of the state, or of a game from `defineGame`.
 */
export function enter<T = any>(
  options?: EnterOptions<T>,
): Promise<Room<T extends Game ? TypesOf<T>["state"] : T, T> & { readonly client: Client<T> }>;

/** Shows a dialog in which the player picks the game's options, and leaves for a room that has them. */
export function showOptions(room: Room<any, any>): void;

export interface EnterOptions<G = any> extends ConnectOptions {
  /** The game's name. By default it comes from the page's address: `/games/NAME/`. */
  game?: string;
  /** A line on how to play. By default it is the page's `<meta name="description">`. */
  help?: string;
  /** The options of a room that is made or matched. `?options=JSON` in the address replaces them. */
  options?: TypesOf<G>["choices"];
}

/**
 * Returns which controls are held, and keeps that up to date. Each control has one or more keys, by their
 * `KeyboardEvent.code`, and a button on touch screens. The toolbar's help lists them. Call it once in a page.
 * @param onChange Called on every change, even for a tap that is shorter than a frame.
 * @param touch With `stick`, a thumb stick replaces the buttons of the controls whose first key is an arrow.
 */
export function controls<Name extends string>(
  keys: Record<Name, string | string[]>,
  onChange?: (held: Readonly<Record<Name, boolean>>) => void,
  touch?: { stick?: boolean },
): Readonly<Record<Name, boolean>>;
