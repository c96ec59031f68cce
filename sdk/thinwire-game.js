// `defineGame`, which is bundled into a game's rules and so imports nothing. docs/games/typescript.md is its
// reference.

/** @import { Context } from "./thinwire.js" */

/**
 * Returns the game as the server takes it: without the keys that only carry types, and with rules that get
 * only the commands that their declarations accept.
 * @param {any} definition
 */
export function defineGame(definition) {
  const game = { ...definition };
  delete game.effects;
  delete game.saved;
  const declared = Object.entries(game.commands ?? {}).filter(([, it]) => it?.accepts !== undefined);
  for (const [name, { accepts }] of declared) {
    if (!isPlainFunction(accepts)) throw new TypeError(`commands.${name}.accepts must be a plain function`);
  }
  if (!declared.length) return game;

  /** @type {(command: Context["commands"][number]) => boolean} */
  const isAccepted = ({ name, argument }) => {
    const { accepts } = game.commands[name];
    try {
      return !accepts || accepts(argument);
    } catch (error) {
      // A guard such as `it.x > 0` throws this for null, and no player may end the room so.
      if (error instanceof TypeError) return false;
      throw error;
    }
  };
  // Any other kind of hook is left for the server to refuse.
  for (const hook of ["join", "step", "leave"].filter((hook) => isPlainFunction(game[hook]))) {
    game[hook] = (/** @type {any[]} */ ...args) => {
      const context = args[args.length - 1];
      if (context.commands.length) context.commands = context.commands.filter(isAccepted);
      definition[hook].apply(game, args);
    };
  }
  return game;
}

/** @param {unknown} value */
const isPlainFunction = (value) => Object.getPrototypeOf(value ?? {}) === Function.prototype;
