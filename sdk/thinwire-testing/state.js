// The trip through JSON that a state makes whenever it is saved, or sent to a player who joins.

import { ThinwireError } from "../thinwire/error.js";
import { isContainer } from "../thinwire/sandbox.js";

/**
 * Returns the copy that a joiner would get. It throws for whatever that copy would lack.
 * @param {unknown} state
 */
export function throughJson(state) {
  const loss = findLoss(state, []);
  if (loss) throw new ThinwireError("fault", `state${loss}, which does not survive saving`);
  return JSON.parse(JSON.stringify(state));
}

/**
 * Returns the path to the first value that JSON changes, and what that value is.
 * @param {unknown} value
 * @param {unknown[]} around The containers that hold it.
 * @returns {string | undefined}
 */
function findLoss(value, around) {
  if (value === null || Number.isFinite(value) || typeof value === "string" || typeof value === "boolean")
    return;
  if (value === undefined || typeof value === "number") return ` is ${value}`;
  if (!isContainer(value)) return ` is a ${typeof value}`;
  if (around.includes(value)) return " leads back to what holds it";
  const isArray = Array.isArray(value);
  const prototype = Object.getPrototypeOf(value);
  if (prototype && prototype !== (isArray ? Array : Object).prototype) {
    return ` is an instance of ${prototype.constructor?.name}`;
  }
  around.push(value);
  for (const key of isArray
    ? new Set([...[...value.keys()].map(String), ...Object.keys(value)])
    : Object.keys(value)) {
    if (isArray && !/^\d+$/.test(key)) return `.${key} is a property of an array`;
    const loss = findLoss(Reflect.get(value, key), around);
    if (loss) return (isArray ? `[${key}]` : `.${key}`) + loss;
  }
  around.pop();
}
