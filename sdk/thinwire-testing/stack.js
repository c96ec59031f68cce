// Makes the stack of an error in the rules name the files that their author wrote.

import { SourceMap } from "node:module";
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";

/** Vitest's stacks have the URL that the sandbox imported, and Node's the name that it gave. */
const IN_RULES = /(?<=[ (])(?:data:\S*)?game\.js:(\d+):(\d+)/g;

const SDK = new URL("..", import.meta.url);

/** @param {string} line */
const isOutsideSdk = (line) => !line.includes(SDK.href) && !line.includes(fileURLToPath(SDK));

/**
 * Returns a function that rewrites an error's stack in place, without the SDK's own calls, and returns the
 * error.
 * @param {string} file Where the game.js is, or would be.
 * @param {string} [map] Its source map, as JSON.
 */
export function stackMapper(file, map) {
  const sourceMap = map ? new SourceMap(JSON.parse(map)) : undefined;
  /** @type {(text: string, line: string, column: string) => string} */
  const place = (_, line, column) => {
    const entry = sourceMap?.findEntry(Number(line) - 1, Number(column) - 1) ?? {};
    if (!("originalSource" in entry) || !entry.originalSource) return `${file}:${line}:${column}`;
    const { originalSource, originalLine, originalColumn } =
      /** @type {import("node:module").SourceMapping} */ (entry);
    return `${resolve(dirname(file), originalSource)}:${originalLine + 1}:${originalColumn + 1}`;
  };
  return (/** @type {unknown} */ error) => {
    if (error instanceof Error) {
      error.stack = error.stack?.split("\n").filter(isOutsideSdk).join("\n").replace(IN_RULES, place);
    }
    return error;
  };
}
