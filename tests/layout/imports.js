// Reads which modules import which, from Rust and JavaScript source.

import { readFileSync, readdirSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";

export const filesUnder = (folder, extension) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => name.endsWith(extension))
    .map((name) => join(folder, name));

/** A path through `graph`, a Map of Sets, that ends where it began. Undefined if there is none. */
export function findCircle(graph) {
  const cleared = new Set();
  const visit = (node, path) => {
    if (path.includes(node)) return [...path.slice(path.indexOf(node)), node];
    if (cleared.has(node)) return undefined;
    for (const next of graph.get(node) ?? []) {
      const circle = visit(next, [...path, node]);
      if (circle) return circle;
    }
    cleared.add(node);
  };
  for (const node of graph.keys()) {
    const circle = visit(node, []);
    if (circle) return circle;
  }
}

/** The imports between the JavaScript files under a folder. */
export function javaScriptImports(folder) {
  const imported = (file) =>
    [...readFileSync(file, "utf8").matchAll(/^(?:import|export)\b[^;"]*"(\.[^"]+)";/gm)].map(([, path]) =>
      relative(folder, resolve(dirname(file), path)),
    );
  return new Map(filesUnder(folder, ".js").map((file) => [relative(folder, file), new Set(imported(file))]));
}

/**
 * The imports between the top-level modules of the crate in a `src` folder. A name that `lib.rs`
 * re-exports counts as its module's, and what `lib.rs` defines itself as a module called `lib`.
 */
export function rustImports(src) {
  const root = withoutCommentsAndTests(readFileSync(join(src, "lib.rs"), "utf8"));
  const modules = [...root.matchAll(/\bmod (\w+);/g)].map(([, name]) => name);
  const home = new Map(modules.map((name) => [name, name]));
  for (const [, module, names] of root.matchAll(/\buse (?:self::|crate::)?(\w+)::([^;]+);/g)) {
    for (const name of names.match(/\w+(?=\s*(?:[,}]|$))/g) ?? []) {
      if (!modules.includes(name)) home.set(name, modules.includes(module) ? module : null);
    }
  }
  const graph = new Map([...modules, "lib"].map((name) => [name, new Set()]));
  const ownCode = root.replace(/\bpub(\(crate\))? use [^;]+;/g, "");
  for (const [, name] of ownCode.matchAll(/\b(\w+)::/g))
    if (modules.includes(name)) graph.get("lib").add(name);

  for (const file of filesUnder(src, ".rs")) {
    const path = relative(src, file)
      .replace(/(.mod)?\.rs$/, "")
      .split(sep);
    if (!modules.includes(path[0])) continue;
    const code = withoutCommentsAndTests(readFileSync(file, "utf8"));
    const rootPath = new RegExp(`(?<![\\w:])(?:crate::|(?:super::){${path.length}})`, "g");
    for (const { 0: prefix, index } of code.matchAll(rootPath)) {
      for (const name of firstSegments(code.slice(index + prefix.length))) {
        const module = home.has(name) ? home.get(name) : "lib";
        if (module && module !== path[0]) graph.get(path[0]).add(module);
      }
    }
  }
  return graph;
}

/** Unit tests stand last in their file, and may import anything. */
function withoutCommentsAndTests(code) {
  return code.replace(/^#\[cfg\(test\)\]\s*mod \w+(;| \{[^]*)/gm, "").replace(/^\s*\/\/.*/gm, "");
}

/** The names that a path or a `use` tree starts with: `a` for `a::b`, and `a`, `c` for `{a::{b}, c}`. */
function firstSegments(text) {
  if (!text.startsWith("{")) return text.match(/^\w+/) ?? [];
  let tree = text.slice(1, text.indexOf(";"));
  while (tree.includes("{")) tree = tree.replace(/\{[^{}]*\}/g, "");
  return tree.split(",").flatMap((item) => item.trim().match(/^\w+/) ?? []);
}
