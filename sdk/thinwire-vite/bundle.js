// Bundles a game's rules into one module. Developing, testing and building all run this same bundle.

import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { build, normalizePath } from "vite";

/** @import { Rolldown, UserConfig } from "vite" */

/**
 * Returns the game.js, its source map as JSON, and the files that went into it.
 * @param {string} entry The absolute path of the file whose default export is the game.
 * @param {UserConfig & { root: string }} project The rules share its `resolve` and `define`.
 * @param {string} folder The source map names files relative to this.
 */
export async function bundleRules(entry, { root, resolve, define }, folder) {
  if (!existsSync(entry)) throw new Error(`the game's rules should be in ${entry}, which does not exist`);
  const { NODE_ENV } = process.env;
  /** @type {string[]} */
  let files = [];
  const built = await build({
    configFile: false,
    envDir: false,
    publicDir: false,
    logLevel: "silent",
    root,
    resolve,
    define: {
      ...define,
      // Vite would otherwise take these from the process, and leave the first in a library.
      "process.env.NODE_ENV": '"production"',
      "import.meta.env.DEV": "false",
      "import.meta.env.PROD": "true",
    },
    plugins: [
      {
        name: "thinwire:files",
        // A file of constants that were all inlined is in no chunk.
        buildEnd() {
          const paths = [...this.getModuleIds()].map((id) => id.replace(/\?.*/, "")).filter(isAbsolute);
          // Vite names a changed file with forward slashes, on Windows too.
          files = paths.map(normalizePath);
        },
      },
    ],
    build: {
      // A file that the page shares may import a style sheet. Vite wants a name for it, though it is left
      // out.
      lib: { entry, formats: ["es"], fileName: () => "game.js", cssFileName: "unused" },
      outDir: folder,
      write: false,
      target: "es2022",
      minify: false,
      sourcemap: "hidden",
      // A minifier may compute a call of `Math` by itself, and would not get the bits that the sandbox does.
      rolldownOptions: { output: { codeSplitting: false, minify: false, comments: { jsdoc: false } } },
    },
  }).finally(() => {
    if (NODE_ENV === undefined) delete process.env.NODE_ENV;
  });
  const [chunk] = /** @type {Rolldown.RolldownOutput[]} */ (built)[0].output;
  return { code: chunk.code, map: String(chunk.map), files };
}
