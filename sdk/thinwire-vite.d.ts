// The types of the Vite plugin.

import type { Plugin } from "vite";

/** Makes `vite` develop a game with `thinwire dev`, and `vite build` write its folder. */
export function thinwire(options: PluginOptions): Plugin;

export interface PluginOptions {
  /** The game's name on the server, under which it also keeps saved data and leaderboards. */
  name: string;
  /** The file whose default export is the game, from the project's root. By default `src/game.ts`. */
  rules?: string;
  /** The server that a built page connects to, if the page is hosted elsewhere. */
  url?: string;
}
