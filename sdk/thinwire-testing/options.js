// A room's options. It must agree with crates/rollback/src/declaration/features.rs.

import { invalid, show } from "../thinwire/error.js";

/** @import { Declaration, Options } from "../thinwire.js" */

/**
 * Checks what a creator chose, and fills in the defaults.
 * @param {NonNullable<Declaration["options"]>} declared
 * @param {Options} chosen
 */
export function completeOptions(declared, chosen) {
  const unknown = Object.keys(chosen).find((name) => !Object.hasOwn(declared, name));
  if (unknown !== undefined) throw invalid(`the game has no option named ${show(unknown)}`);
  const given = new Map(Object.entries(chosen).filter(([, value]) => value !== undefined));
  const entries = Object.entries(declared).map(([name, option]) => {
    const allowed = option === "flag" ? [false, true] : option;
    const isRange = "range" in allowed;
    const list = /** @type {any[]} */ (isRange ? allowed.range : allowed);
    const value = given.has(name) ? given.get(name) : list[0];
    if (isRange ? Number.isInteger(value) && value >= list[0] && value <= list[1] : list.includes(value)) {
      return [name, value];
    }
    const expected = isRange
      ? `a whole number from ${list[0]} to ${list[1]}`
      : `one of ${JSON.stringify(list)}`;
    throw invalid(`the option ${name} must be ${expected}`);
  });
  return Object.fromEntries(entries);
}
