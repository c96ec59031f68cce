// Defines the globals that an okayworld playsets script expects, and runs its playsets.

/** @typedef {Record<string, any>} Playset */
/** @typedef {{ c: number, u: string, d: string }} Connect */
/** @typedef {{ c: number, o: string, a: string }} Command */
/** @typedef {{ c: string, i: string }} Input */
/** @typedef {[Connect[], Command[], Input[], number[]]} Frame */

/** @type {Map<string, Playset>} */
const playsets = new Map();

/** @type {(a: number, b: number) => number} */
const mix = (a, b) => (a * 65537 + b * 8191 + 127) % 2147483647;

/** @param {string} text */
function hashText(text) {
  let hash = 0;
  for (let i = 0; i < text.length; i++) hash = mix(hash, text.charCodeAt(i));
  return mix(hash, 300);
}

/** @type {(value: any) => number} The hash of a playset that has none of its own. */
function hashValue(value) {
  const constant = [null, undefined, true, false].indexOf(value);
  if (constant >= 0) return 100 + constant;
  if (typeof value !== "object") {
    const tag = typeof value === "number" ? 106 : typeof value === "string" ? 107 : 109;
    return mix(tag, hashText(String(value)));
  }
  const members = Object.getOwnPropertyNames(value)
    .sort()
    .reduce((hash, key) => mix(mix(hash, hashText(key)), hashValue(value[key])), 0);
  return mix(Array.isArray(value) ? 105 : 108, mix(members, 200));
}

/** @type {(controller: number, commands: Command[]) => { o: string, a: string }[]} */
const commandsOf = (controller, commands) =>
  commands.filter(({ c }) => c === controller).map(({ o, a }) => ({ o, a }));

/**
 * Runs a frame of a playset that has a hook for each kind of event.
 * @this {Playset}
 * @param {unknown} state
 * @param {Connect[]} connects
 * @param {Command[]} commands
 * @param {Input[]} inputs
 * @param {number[]} disconnects
 */
function advanceByHooks(state, connects, commands, inputs, disconnects) {
  for (const { c, u, d } of connects) this.applyConnect(state, c, u, d);
  for (const { c, o, a } of commands) this.applyCommand?.(state, c, o, a);
  for (const { c, i } of inputs) {
    this.applyControllerFrame(state, c, i, commands.length ? commandsOf(+c, commands) : []);
  }
  this.applyStateFrame?.(state);
  for (const c of disconnects) this.applyDisconnect(state, c);
}

/** @param {Playset} playset */
function registerPlayset(playset) {
  const required = ["getName"];
  if (!playset.advanceGameState) required.push("applyConnect", "applyControllerFrame", "applyDisconnect");
  const missing = required.find((hook) => typeof playset[hook] !== "function");
  if (missing) throw new TypeError(`this playset needs a method \`${missing}\``);

  // The defaults go on the playset itself, since its own methods may call them.
  const plainJson = !("serializeGameState" in playset || "deserializeGameState" in playset);
  const defaults = {
    advanceGameState: advanceByHooks,
    serializeGameState: JSON.stringify,
    deserializeGameState: JSON.parse,
    hashGameState: plainJson ? hashValue : null,
  };
  for (const [hook, value] of Object.entries(defaults)) if (!(hook in playset)) playset[hook] = value;
  playsets.set(String(playset.getName()), playset);
}

Object.assign(globalThis, { registerPlayset, global: globalThis });

/** @type {(value: unknown, what: string) => number} */
function limit(value, what) {
  if (!(Number(value) >= 0)) throw new TypeError(`${what} must be a number, 0 or more`);
  return Math.min(Number(value), 2 ** 32 - 1);
}

/** @type {(playset: Playset, hook: string) => number} */
const lengthLimit = (playset, hook) =>
  Math.floor(limit(playset[hook]?.() ?? Infinity, `the result of ${hook} in "${playset.getName()}"`));

/** Each playset's name, and its limits as JSON. */
export function describe() {
  return [...playsets].map(([name, playset]) => {
    // The client sends a frame's first command of each kind without looking at the limit.
    const commands = Object.entries(playset.getCommandLimits?.() ?? {}).map(([command, perFrame]) => [
      command,
      Math.max(1, Math.ceil(limit(perFrame, `the limit of command "${command}" in "${name}"`))),
    ]);
    const limits = {
      commands: Object.fromEntries(commands),
      input: lengthLimit(playset, "getInputLengthLimit"),
      argument: lengthLimit(playset, "getArgumentLengthLimit"),
    };
    return [name, JSON.stringify(limits)];
  });
}

/**
 * One instance of the named playset.
 * @param {string} name
 */
export function start(name) {
  const playset = playsets.get(name);
  if (!playset) throw new Error(`the playset "${name}" was not registered this time`);
  /** @type {unknown} */
  let state;
  return {
    /** @param {string} json A serialized state as a string, or a hand-written one as it is. */
    load(json) {
      const saved = JSON.parse(json);
      state = typeof saved === "string" ? playset.deserializeGameState(saved) : saved;
    },
    save() {
      const saved = playset.serializeGameState(state);
      if (typeof saved !== "string") throw new TypeError("serializeGameState must return a string");
      return JSON.stringify(saved);
    },
    /** @type {(...frame: Frame) => void} */
    step(connects, commands, inputs, disconnects) {
      playset.advanceGameState(state, connects, commands, inputs, disconnects);
    },
    hash: () => (playset.hashGameState ? JSON.stringify(playset.hashGameState(state)) : undefined),
  };
}
