// Lets the `bot` of a game's rules play in a real room.

/** @import { RollbackGame, Room } from "/thinwire.js" */

/**
 * Returns what `botButtons` takes: given a room, it returns a function to call in each frame.
 * @param {Pick<RollbackGame, "bot">} game
 */
export const driveBy = (game) => (/** @type {Room} */ room) => {
  let asked = -1;
  return () => {
    const { state, frame } = room;
    if (frame === asked) return;
    asked = frame;
    const { input = {}, commands = [] } = game.bot?.(state, room.me, { frame, random: Math.random }) ?? {};
    room.setInput(input);
    for (const { name, argument } of commands) room.command(name, argument);
  };
};
