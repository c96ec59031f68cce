// The manual's links, its index, and the pages that code refers to.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import Slugger from "github-slugger";
import { marked } from "marked";
import { ROOT } from "../support/server.js";
import { filesUnder } from "./imports.js";

const INDEX = join(ROOT, "docs/README.md");
const pages = filesUnder(join(ROOT, "docs"), ".md");
const others = ["README.md", "CHANGELOG.md", "games/ball/README.md", "tests/vectors/README.md"];

function tokensOf(page, ...types) {
  const found = [];
  marked.walkTokens(marked.lexer(readFileSync(page, "utf8")), (token) => {
    if (types.includes(token.type)) found.push(token);
  });
  return found;
}

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(page) {
  const slugger = new Slugger();
  return tokensOf(page, "heading").map(({ text }) => slugger.slug(text));
}

const linksOf = (page) =>
  tokensOf(page, "link", "image")
    .filter(({ href }) => !URL.canParse(href))
    .map(({ href }) => {
      const [path, anchor] = href.split("#");
      return { href, file: path ? join(dirname(page), path) : page, anchor };
    });

test("every link leads to a file, and to a heading in it", () => {
  const broken = [...pages, ...others.map((path) => join(ROOT, path))].flatMap((page) =>
    linksOf(page)
      .filter(({ file, anchor }) => !existsSync(file) || (anchor && !anchorsOf(file).includes(anchor)))
      .map(({ href }) => `${page}: ${href}`),
  );
  assert.deepEqual(broken, []);
});

test("the index lists every page", () => {
  const listed = new Set([INDEX, ...linksOf(INDEX).map(({ file }) => file)]);
  assert.deepEqual(
    pages.filter((page) => !listed.has(page)),
    [],
  );
});

test("every page that the code names is there", () => {
  const code = ["crates", "sdk", "games", "deploy", "Dockerfile", "bench/src", "fuzz/run", ".ci"];
  const found = execFileSync("grep", ["-rhoIE", "docs/[a-z/-]+\\.md", ...code], {
    cwd: ROOT,
    encoding: "utf8",
  });
  const named = new Set(found.trim().split("\n"));
  assert.ok(named.size > 10);
  assert.deepEqual(
    [...named].filter((path) => !existsSync(join(ROOT, path))),
    [],
  );
});
