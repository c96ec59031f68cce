// Finds what a state would lose on its way through JSON.

/**
 * What a value is, if JSON cannot hold it.
 * @param {unknown} value
 */
function misfit(value) {
  if (typeof value === "number") return Number.isFinite(value) ? undefined : String(value);
  if (value === null || typeof value === "string" || typeof value === "boolean") return undefined;
  if (value === undefined) return "undefined";
  if (typeof value !== "object") return `a ${typeof value}`;
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Array.prototype || prototype === Object.prototype || prototype === null) return undefined;
  return `an instance of ${prototype.constructor?.name || "a class"}`;
}

/**
 * Describes the first value that would be lost, and the first object that is in two places.
 * @param {unknown} state
 * @returns {[lost?: string, shared?: string]}
 */
export function audit(state) {
  /** @type {Map<object, string>} */
  const paths = new Map();
  /** @type {Set<object>} */
  const ancestors = new Set();
  /** @type {string | undefined} */
  let shared;

  /** @type {(value: any, path: string) => string | undefined} */
  function visit(value, path) {
    const problem = misfit(value);
    if (problem) return `${path} is ${problem}`;
    if (typeof value !== "object" || value === null) return undefined;
    if (ancestors.has(value)) return `${path} leads back to ${paths.get(value)}`;
    if (paths.has(value)) return void (shared ??= `${path} is the same object as ${paths.get(value)}`);
    paths.set(value, path);
    ancestors.add(value);
    const isArray = Array.isArray(value);
    const keys = Object.keys(value);
    // An array's indexes come first among its keys, and those of its holes are missing.
    for (const key of isArray ? value.keys() : keys) {
      const lost = visit(value[key], isArray ? `${path}[${key}]` : `${path}.${key}`);
      if (lost) return lost;
    }
    if (isArray && keys.length > value.length) return `${path}.${keys.at(-1)} is a named field of an array`;
    ancestors.delete(value);
    return undefined;
  }

  return [visit(state, "state"), shared];
}
