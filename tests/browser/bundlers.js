// Real builds of a page's script, with each bundler's default settings.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as esbuild from "esbuild";
import * as vite from "vite";
import webpack from "webpack";
import { ROOT, folder } from "../support/server.js";

/** A fresh project with `script` as its main.js, and the SDK installed as `npm pack` makes it. */
export function project(script) {
  const root = folder();
  const npm = (args, cwd) => execFileSync("npm", [...args, "--silent"], { cwd, encoding: "utf8" }).trim();
  writeFileSync(join(root, "package.json"), '{ "type": "module" }');
  writeFileSync(join(root, "index.html"), '<script type="module" src="./main.js"></script>');
  writeFileSync(join(root, "main.js"), script);
  const tarball = npm(["pack", "--pack-destination", root], join(ROOT, "sdk"));
  npm(["install", "--offline", "--no-audit", `./${tarball}`], root);
  return root;
}

/** Each builds a project, and resolves to `{ script, warnings }`. */
export const BUNDLERS = {
  async webpack(root) {
    const stats = await new Promise((resolve, reject) =>
      webpack(
        { mode: "production", context: root, entry: "./main.js", output: { path: join(root, "dist") } },
        (error, stats) => (error ? reject(error) : resolve(stats)),
      ),
    );
    const { errors, warnings } = stats.toJson("errors-warnings");
    assert.deepEqual(errors, []);
    return { script: readFileSync(join(root, "dist/main.js"), "utf8"), warnings };
  },

  async Vite(root) {
    const warnings = [];
    const warn = (warning) => warnings.push(warning);
    const customLogger = { ...vite.createLogger("silent"), warn, warnOnce: warn };
    const { output } = await vite.build({ root, customLogger, logLevel: "warn", build: { write: false } });
    return { script: output.find(({ isEntry }) => isEntry).code, warnings };
  },

  async esbuild(root) {
    const options = { entryPoints: [join(root, "main.js")], bundle: true, write: false };
    const { outputFiles, warnings } = await esbuild.build(options);
    return { script: outputFiles[0].text, warnings };
  },
};
