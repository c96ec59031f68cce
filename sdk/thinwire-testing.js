// Steps a game's rules in a unit test, in Node. docs/games/typescript.md is its reference.

import { readFile, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { invalid } from "./thinwire/error.js";
import { loadRules } from "./thinwire/sandbox.js";
import { TestRoom } from "./thinwire-testing/room.js";
import { stackMapper } from "./thinwire-testing/stack.js";

/** @import * as api from "./thinwire-testing.js" */

/** @type {typeof api.loadGame} */
export const loadGame = async (path) => {
  const absolute = path instanceof URL ? fileURLToPath(path) : resolve(path);
  const found = await stat(absolute).catch(() => {
    throw invalid(`there is no file or folder ${absolute}`);
  });
  const { file, code, map } = await (found.isDirectory() ? readFolder : bundle)(absolute);
  const mapStack = stackMapper(file, map);
  const rules = await loadRules(code).catch((error) => Promise.reject(mapStack(error)));
  if (typeof rules.game?.step !== "function") {
    throw invalid(`the default export of ${absolute} has no \`step\`, so it is not a rollback game`);
  }
  const game = hasOwnListing(rules.game, code) ? { ...rules.game, listing: undefined } : rules.game;
  return { createRoom: (settings = {}) => new TestRoom({ ...rules, game }, settings, mapStack) };
};

/**
 * Whether `listing` is a method that the game calls itself. It must agree with crates/script/src/game.rs.
 * @type {(game: any, source: string) => boolean}
 */
const hasOwnListing = ({ options, leaderboards }, source) =>
  Object.keys({ ...options, ...leaderboards }).length === 0 && source.includes(".listing(");

/** @param {string} folder */
async function readFolder(folder) {
  const file = join(folder, "game.js");
  const code = await readFile(file, "utf8").catch((error) => {
    throw invalid(`cannot read the game in ${folder}: ${error.message}`);
  });
  return { file, code, map: await readFile(`${file}.map`, "utf8").catch(() => undefined) };
}

/** @param {string} entry */
async function bundle(entry) {
  const vite = await import("vite").catch(() => {
    throw invalid(`bundling ${entry} needs the package vite. For a plain game.js, give its folder`);
  });
  const { bundleRules } = await import("./thinwire-vite/bundle.js");
  const root = process.cwd();
  const loaded = await vite.loadConfigFromFile({ command: "build", mode: "production" }, undefined, root);
  return { file: join(root, "game.js"), ...(await bundleRules(entry, { ...loaded?.config, root }, root)) };
}
