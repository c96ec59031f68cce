// The server's rule for giving commands their frames. It must agree with crates/rollback/src/placement.rs.

/**
 * The frame of a player's latest command, and how many of each command that frame has, by index.
 * @typedef {{ frame: number, used: number[] }} Cursor
 */

/** @type {Cursor} */
export const NO_COMMANDS = { frame: 0, used: [] };

/**
 * The cursor after one more command, which takes the first frame from `earliest` on that has room for it.
 * @param {Cursor} cursor
 * @param {number} earliest
 * @param {number} index
 * @param {number} perFrame
 * @returns {Cursor}
 */
export const placeCommand = (cursor, earliest, index, perFrame) => {
  const frame = Math.max(earliest, cursor.frame + Number(cursor.used[index] >= perFrame));
  const used = frame > cursor.frame ? [] : [...cursor.used];
  used[index] = (used[index] ?? 0) + 1;
  return { frame, used };
};
