// Reads where in a game's rules an error was thrown, although the browser runs a longer text than the file.

/**
 * Text that was put into the rules, and where. Lines and columns count from 1.
 * @typedef {{ line: number, column: number, length: number }} Insertion
 * @typedef {[name: string, line: number, column: number]} Call
 */

/** The SDK puts an import before the first line. This call comes next, and so tells how long that is. */
const MARK = "$thinwireMark();";

/** The SDK names the rules `game.js`. V8 writes `at name (place)`, and other engines `name@place`. */
const CALL = /^(?:\s+at (?:(?:Object\.)?(.*) \()?|(.*)@)game\.js:(\d+):(\d+)\)?$/gm;

/** @type {Insertion[]} Those in the rules that were loaded last. */
let inserted = [];

/** @type {(error: any) => Call[]} */
const rawCalls = (error) =>
  [...String(error?.stack).matchAll(CALL)].map(([, inV8, name, line, column]) => [
    inV8 ?? name ?? "",
    Number(line),
    Number(column),
  ]);

/**
 * Returns the text to load in place of `source`, after which `callsInRules` gives places in the file itself.
 * @param {string} source
 * @param {Insertion[]} insertions What it already has that the file does not, in order, by places in the file.
 */
export function traced(source, insertions = []) {
  Reflect.set(globalThis, "$thinwireMark", () => {
    const column = rawCalls(new Error())[0]?.[2] ?? 1;
    inserted = [{ line: 1, column: 1, length: column - 1 + MARK.length }, ...insertions];
  });
  return MARK + source;
}

/**
 * The calls of an error's stack that are in the rules, with the innermost first.
 * @type {(error: unknown) => Call[]}
 */
export const callsInRules = (error) =>
  rawCalls(error).map(([name, line, column]) => {
    for (const insertion of inserted) {
      if (insertion.line === line && insertion.column <= column)
        column = Math.max(column - insertion.length, insertion.column);
    }
    return [name, line, column];
  });
