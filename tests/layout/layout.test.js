// The rules of the layout, which docs/internals/architecture.md explains.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { folder } from "../support/server.js";
import { filesUnder, findCircle, javaScriptImports, rustImports } from "./imports.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const PROTOCOLS = ["native", "noita", "okayworld"];
const MAX_CRATE_LINES = 7000;

const cargo = (command) => execFileSync("cargo", command.split(" "), { cwd: ROOT, encoding: "utf8" });
const shortName = (name) => name.replace("thinwire-", "");

/** The workspace's crates by their short names, but for those that only embed `sdk/` and `games/`. */
const crates = new Map(
  JSON.parse(cargo("metadata --no-deps --format-version 1 --offline"))
    .packages.filter(({ manifest_path }) => relative(ROOT, manifest_path).startsWith("crates"))
    .map(({ name, manifest_path, dependencies }) => [
      shortName(name),
      { name, src: join(dirname(manifest_path), "src"), uses: dependencies.map((it) => shortName(it.name)) },
    ]),
);

/** Every package that goes into a crate when it is built by itself. */
const builtWith = (crate) =>
  cargo(`tree --locked --edges normal,build --prefix none --package ${crates.get(crate).name}`)
    .match(/^\S+/gm)
    .map(shortName);

const sourceOf = (crate) =>
  filesUnder(crates.get(crate).src, ".rs").map((file) => readFileSync(file, "utf8"));

test("no crates import each other in a circle, even in their tests", () => {
  assert.equal(findCircle(new Map([...crates].map(([name, { uses }]) => [name, uses]))), undefined);
});

test("no crate's top-level modules import each other in a circle", () => {
  const circles = [...crates].map(([name, { src }]) => [name, findCircle(rustImports(src))?.join(" -> ")]);
  assert.deepEqual(Object.fromEntries(circles.filter(([, circle]) => circle)), {});
});

test("no modules of the SDK, the games or the pages import each other in a circle", () => {
  for (const path of ["sdk", "games", "crates/assets/web"]) {
    const graph = javaScriptImports(join(ROOT, path));
    assert.ok([...graph.values()].some((imports) => imports.size > 0));
    assert.equal(findCircle(graph), undefined);
  }
});

test("a circle is found however its imports are written", () => {
  const circleIn = (files, imports) => {
    const root = folder();
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(root, name)), { recursive: true });
      writeFileSync(join(root, name), text);
    }
    return findCircle(imports(root))?.join(" ");
  };
  const crate = { "lib.rs": "mod a;\nmod b;\npub use a::{\n    One, Two,\n};", "a.rs": "use crate::b::B;" };
  for (const back of [
    { "b.rs": "use crate::Two;" },
    { "b.rs": "use super::a::One;" },
    { "b.rs": "use crate::{\n    b::{X, Y},\n    a::One,\n};" },
    { "b/mod.rs": "fn f() { crate::a::g() }" },
    { "b/mod.rs": "mod c;", "b/c.rs": "use super::super::One;" },
  ]) {
    assert.equal(circleIn({ ...crate, ...back }, rustImports), "a b a", JSON.stringify(back));
  }
  const inner = { "b/mod.rs": "mod a;\n// crate::One", "b/a.rs": "use super::One;" };
  assert.equal(circleIn({ ...crate, ...inner }, rustImports), undefined);
  const throughRoot = { "lib.rs": "mod a;\nstruct Node(a::A);", "a.rs": "use crate::Node;" };
  assert.equal(circleIn(throughRoot, rustImports), "a lib a");
  const pages = { "a.js": 'import {\n  b,\n} from "./in/b.js";', "in/b.js": 'export * from "../a.js";' };
  assert.equal(circleIn(pages, javaScriptImports), "a.js in/b.js a.js");
});

test("hosting, cluster and network code name no protocol", () => {
  for (const crate of ["host", "cluster", "net"]) {
    assert.deepEqual(
      builtWith(crate).filter((name) => PROTOCOLS.includes(name)),
      [],
    );
    // The system's root certificates come from the library `rustls_native_certs`.
    const source = sourceOf(crate).join().replaceAll("native_certs", "");
    assert.doesNotMatch(source, new RegExp(PROTOCOLS.join("|"), "i"), crate);
  }
});

test("protocol and room logic has no runtime, and reads no clock", () => {
  for (const crate of [...PROTOCOLS, "session", "rooms", "rollback", "motion", "datagram"]) {
    assert.ok(!builtWith(crate).includes("tokio"), crate);
    const code = sourceOf(crate).map((text) => text.split("#[cfg(test)]")[0]);
    assert.doesNotMatch(code.join(), /(Instant|SystemTime)::now|\.elapsed\(\)|std::(net|fs)\b/, crate);
  }
});

test("the Rust client is built with no other protocol, and no protobuf", () => {
  const used = builtWith("client");
  assert.ok(used.includes("native"));
  assert.deepEqual(
    used.filter((name) => /^(noita|okayworld|prost.*|server|host|net)$/.test(name)),
    [],
  );
});

test("no crate has outgrown its size", () => {
  for (const crate of crates.keys()) {
    const lines = sourceOf(crate).join("").split("\n").length;
    assert.ok(lines <= MAX_CRATE_LINES, `${crate} has ${lines} lines; split it`);
  }
});

test("the picture in docs/internals/architecture.md has every crate, above all that it imports", () => {
  const picture = /## The crates[^]*?```text\n([^]*?)```/.exec(
    readFileSync(join(ROOT, "docs/internals/architecture.md"), "utf8"),
  )[1];
  // Each row has crates, and then a remark after a bar.
  const rows = picture.split("\n").map((row) => row.split("|")[0].match(/[a-z]+/g) ?? []);
  const rowOf = (crate) => rows.findIndex((row) => row.includes(crate));
  for (const [crate, { uses }] of crates) {
    assert.notEqual(rowOf(crate), -1, `${crate} is missing`);
    for (const used of uses.filter((name) => crates.has(name))) {
      assert.ok(rowOf(crate) < rowOf(used), `${crate} imports ${used}`);
    }
  }
});
