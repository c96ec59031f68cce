// Watches the built-ins that engines disagree on, and that no stand-in can replace. It runs before the
// game.js, in a runtime that only `thinwire check` has. docs/games/determinism.md lists the same things.

/** @type {any} */
const global = globalThis;
const { apply, construct, defineProperty, getOwnPropertyDescriptor, getPrototypeOf } = Reflect;

/** What the server has and an engine that the SDK supports may lack, by the path of its owner. */
const NOT_EVERYWHERE = {
  globalThis:
    "AsyncDisposableStack DisposableStack Float16Array InternalError Iterator SharedArrayBuffer SuppressedError",
  Array: "fromAsync",
  "ArrayBuffer.prototype":
    "detached immutable sliceToImmutable transfer transferToFixedLength transferToImmutable",
  Atomics: "pause",
  "DataView.prototype": "getFloat16 setFloat16",
  Error: "isError",
  "Function.prototype": "columnNumber fileName lineNumber",
  "Iterator.prototype":
    "chunks drop every filter find flatMap forEach includes join map reduce some take toArray windows",
  JSON: "isRawJSON rawJSON",
  Map: "groupBy",
  "Map.prototype": "getOrInsert getOrInsertComputed",
  Math: "f16round sumPrecise",
  Object: "groupBy",
  Promise: "try withResolvers",
  RegExp: "escape",
  "Set.prototype": "difference intersection isDisjointFrom isSubsetOf isSupersetOf symmetricDifference union",
  Uint8Array: "fromBase64 fromHex",
  "Uint8Array.prototype": "setFromBase64 setFromHex toBase64 toHex",
  "WeakMap.prototype": "getOrInsert getOrInsertComputed",
};

const INEXACT_MATH =
  "acos acosh asin asinh atan atan2 atanh cbrt cos cosh exp expm1 hypot log log10 log1p log2 pow sin sinh tan tanh";
const REGEXP_STATICS =
  "$1 $2 $3 $4 $5 $6 $7 $8 $9 $& $+ $` $' $_ input lastMatch lastParen leftContext rightContext";
/** A library looks for these to learn how it was bundled. */
const MODULE_GLOBALS = ["define", "exports", "module", "require"];
/** The parts of Unicode whose letters have lately gained an upper or a lower case. */
const NEW_LETTERS = /[\u019b\u0264\u1c80-\u1c8f\ua720-\ua7ff\u{10000}-\u{1efff}]/u;
/** QuickJS reads this many digits of a decimal number, where other engines read all. */
const EXACT_DIGITS = 38;
const MAX_WATCHED_ARRAYS = 64;
const MAX_ZEROS_NAMED = 3;
const MAX_GLOBALS_NAMED = 20;

const DEFERRED = "a promise's callbacks never run on the server, and run after the frame in a client";
const MISSING = "is missing from some browsers or from Node 20";
const NAN_BITS = "the bits of NaN differ between engines";

/** @type {Set<string>} The messages already reported. Each is reported only once. */
const named = new Set();
/** @type {Error[]} Errors, so that each has the stack of its call. */
let findings = [];
let isRepeatable = true;
/** @type {Float64Array[]} Arrays of floats whose bytes the rules can read. */
const exposed = [];
/** @type {string[]} */
let zeros = [];

/** @type {WeakMap<Error, string | undefined>} The file whose call made each error, apart from this one. */
const callers = new WeakMap();

/** @param {string} message */
function record(message) {
  if (!named.has(message)) findings.push(Object.assign(new Error(message), { name: "" }));
  named.add(message);
}

/**
 * Records a finding, if the game.js made the call and not the sandbox.
 * @param {string} message
 */
function note(message) {
  const isGame = !named.has(message) && callers.get(new Error())?.startsWith("thinwire:") === false;
  if (isGame) record(message);
  return isGame;
}

/**
 * Like `note`, for a hazard that may make this runtime's state differ from that of any other.
 * @param {string} message
 */
function noteUnrepeatable(message) {
  if (note(message)) isRepeatable = false;
}

/** @type {(owner: any, key: string, seen: (self: any) => unknown) => void} */
function watchReads(owner, key, seen) {
  const { get, set, value, enumerable } = getOwnPropertyDescriptor(owner, key) ?? {};
  defineProperty(owner, key, {
    enumerable,
    configurable: true,
    get() {
      seen(this);
      return get ? apply(get, this, []) : value;
    },
    set(value) {
      if (set) apply(set, this, [value]);
      else defineProperty(this, key, { value, writable: true, configurable: true, enumerable: true });
    },
  });
}

/** @type {(owner: any, key: string, seen: (result: any, args: any[], self: any) => unknown) => void} */
function watchCalls(owner, key, seen) {
  const original = owner[key];
  owner[key] = new Proxy(original, {
    apply(target, self, args) {
      const result = apply(target, self, args);
      seen(result, args, self);
      return result;
    },
    construct(target, args, newTarget) {
      const result = construct(target, args, newTarget);
      seen(result, args, undefined);
      return result;
    },
  });
  if (original.prototype) original.prototype.constructor = owner[key];
}

function watchErrors() {
  const types = ["RangeError", "ReferenceError", "SyntaxError", "TypeError", "URIError"];
  const madeByGame = new WeakSet();
  for (const type of types) watchCalls(global, type, (error) => madeByGame.add(error));
  // QuickJS calls this for every error, also for those that it throws itself.
  Error.prepareStackTrace = (error, sites) => {
    const calls = sites.filter((site) => !site.isNative() && site.getFileName() !== "thinwire:hazards.js");
    callers.set(error, calls[0]?.getFileName() ?? undefined);
    if (types.includes(error.name)) {
      const message = "each engine words the messages of its own errors differently";
      watchReads(error, "message", () => madeByGame.has(error) || noteUnrepeatable(message));
    }
    const place = (/** @type {NodeJS.CallSite} */ site) =>
      `${site.getFileName()}:${site.getLineNumber()}:${site.getColumnNumber()}`;
    return calls
      .map((site) => `    at ${site.getFunctionName() || "<anonymous>"} (${place(site)})\n`)
      .join("");
  };
  watchReads(Error.prototype, "stack", () => noteUnrepeatable("an error's `stack` differs between engines"));
  watchCalls(Function.prototype, "toString", (text) => {
    if (text.includes("[native code]"))
      noteUnrepeatable("a built-in function's text differs between engines");
  });
}

function watchNumbers() {
  const longWhole = "engines round a whole number above 2^53 differently, unless it is written in decimal";
  /** @type {(result: number, args: any[]) => void} */
  const parsed = (result, [text, radix = 10]) => {
    if (typeof text !== "string" || !Number.isFinite(result)) return;
    if ((+radix || 10) !== 10 || /^\s*[+-]?0[xob]/i.test(text)) {
      if (Math.abs(result) > Number.MAX_SAFE_INTEGER) note(longWhole);
    } else if (/^\s*[+-]?[0.]*([\d.]*)/.exec(text)?.[1].replace(".", "")[EXACT_DIGITS]) {
      note(`engines round a number of over ${EXACT_DIGITS} digits differently`);
    }
  };
  for (const owner of [global, Number]) {
    watchCalls(owner, "parseInt", parsed);
    watchCalls(owner, "parseFloat", (result, [text]) => parsed(result, [text]));
  }
  watchCalls(global, "Number", (result, [text]) => parsed(+result, [text]));

  /** @param {any} array */
  const expose = (array) => {
    if (!/^Float/.test(array[Symbol.toStringTag]) || exposed.includes(array)) return;
    if (exposed.push(array) > MAX_WATCHED_ARRAYS) exposed.shift();
    if (array.includes(NaN)) note(NAN_BITS);
  };
  watchReads(getPrototypeOf(Int8Array.prototype), "buffer", expose);
  for (const bits of [16, 32, 64]) {
    watchCalls(
      DataView.prototype,
      `setFloat${bits}`,
      (_, [, value]) => Number.isNaN(value) && note(NAN_BITS),
    );
    watchCalls(global, `Float${bits}Array`, (array, [from]) => from instanceof ArrayBuffer && expose(array));
  }
}

function watchText() {
  const byVersion = "depends on the engine's version of Unicode";
  const { exec } = RegExp.prototype;
  /** @type {(pattern: RegExp, text: unknown) => unknown} */
  const matches = (pattern, text) => apply(exec, pattern, [text]);
  for (const name of ["toLowerCase", "toUpperCase", "toLocaleLowerCase", "toLocaleUpperCase"]) {
    watchCalls(String.prototype, name, (text) => {
      if (matches(NEW_LETTERS, text)) note(`the case of a rare letter ${byVersion}`);
    });
  }
  watchCalls(String.prototype, "normalize", () => note(`\`normalize\` of a new character ${byVersion}`));
  watchCalls(RegExp.prototype, "exec", (_result, _args, { source, unicode, unicodeSets }) => {
    if ((unicode || unicodeSets) && matches(/\\p\{/i, source)) note(`what \\p{...} matches ${byVersion}`);
    if (matches(/(?<!\\)\(\?[ims-]+:|\(\?<(\w+)>.*\(\?<\1>/, source)) {
      note("older engines refuse a regular expression with a modifier, or with two groups of one name");
    }
  });
  for (const key of REGEXP_STATICS.split(" ")) {
    watchReads(RegExp, key, () =>
      note(`RegExp.${key} is undefined on the server. Use the result of \`exec\``),
    );
  }
}

function watchGlobals() {
  const advice = "is the engine's own, and differs between players. Leave out `globalThis.`";
  for (const name of [...INEXACT_MATH.split(" "), "random"]) {
    watchCalls(Math, name, () => noteUnrepeatable(`globalThis.Math.${name} ${advice}`));
  }
  for (const name of ["Date", "performance", "WeakRef", "FinalizationRegistry"]) {
    watchReads(global, name, () => noteUnrepeatable(`globalThis.${name} ${advice}`));
  }
  const compiled = "code made from text gets no stand-ins, and a Content-Security-Policy may forbid it";
  watchReads(global, "eval", () => note(`\`eval\`: ${compiled}`));
  watchCalls(global, "Function", () => note(`\`Function\`: ${compiled}`));
  watchCalls(global, "queueMicrotask", () => note(DEFERRED));
  watchCalls(Promise.prototype, "then", () => note(DEFERRED));
  let globalsNamed = 0;
  /** @type {ProxyHandler<object>} A name that the global object lacks is looked for in its prototype. */
  const missing = {
    get(target, name, receiver) {
      if (typeof name === "string" && !(name in target) && !MODULE_GLOBALS.includes(name)) {
        const message =
          globalsNamed < MAX_GLOBALS_NAMED
            ? `the server has no \`${name}\`, so a client that has it may take another path here`
            : `the rules look for over ${MAX_GLOBALS_NAMED} globals that the server lacks`;
        if (note(message)) globalsNamed++;
      }
      return Reflect.get(target, name, receiver);
    },
  };
  Object.setPrototypeOf(global, new Proxy({}, missing));
}

function watchNewBuiltIns() {
  for (const [path, names] of Object.entries(NOT_EVERYWHERE)) {
    const owner = path.split(".").reduce((object, key) => object[key], global);
    for (const key of names.split(" ")) {
      const name = owner === global ? key : `${path}.${key}`;
      watchReads(owner, key, () => note(`${name} ${MISSING}`));
    }
  }
  watchCalls(JSON, "parse", (_, [, reviver]) => {
    if (reviver?.length > 2) note(`the third argument of a JSON.parse reviver ${MISSING}`);
  });
}

watchErrors();
watchNumbers();
watchText();
watchNewBuiltIns();
watchGlobals();

/**
 * Returns what has been found since the last call.
 * @param {boolean} hasJobs Whether a promise's callback waits to be run.
 */
export function takeFindings(hasJobs) {
  if (hasJobs) record(DEFERRED);
  if (exposed.some((array) => array.length && array.includes(NaN))) record(NAN_BITS);
  const taken = findings;
  findings = [];
  return taken;
}

/**
 * Turns each -0 of a state into 0, as saving does, and changes nothing else.
 * @param {any} state
 */
export function clearNegativeZeros(state) {
  /** @type {string[]} */
  const paths = [];
  /** @type {(container: any, path: () => string) => void} */
  const clear = (container, path) => {
    const isArray = Array.isArray(container);
    for (const key of isArray ? container.keys() : Object.keys(container)) {
      const value = container[key];
      const isNegativeZero = Object.is(value, -0);
      if (!isNegativeZero && (typeof value !== "object" || value === null)) continue;
      const place = () => path() + (isArray ? `[${key}]` : `.${key}`);
      if (!isNegativeZero) clear(value, place);
      else if (Reflect.set(container, key, 0) && paths.length < MAX_ZEROS_NAMED) paths.push(place());
    }
  };
  clear(state, () => "state");
  zeros = [...new Set([...paths, ...zeros])].slice(0, MAX_ZEROS_NAMED);
}

/** The latest paths that held -0, or none if another hazard could explain a difference in the state. */
export const suspectedZeros = () => (isRepeatable ? zeros : []);
