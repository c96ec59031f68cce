// The Vite plugin for a game whose rules and page are in one project. docs/games/typescript.md is its
// reference.

import { join, resolve } from "node:path";
import { bundleRules } from "./thinwire-vite/bundle.js";
import { DevSession } from "./thinwire-vite/dev.js";

/** @import { ResolvedConfig, UserConfig } from "vite" */
/** @import * as api from "./thinwire-vite.js" */

/** @type {typeof api.thinwire} */
export const thinwire = (options) => {
  const { name, rules = "src/game.ts", url } = checkOptions({ ...options });
  /** @type {UserConfig} */
  let written;
  /** @type {ResolvedConfig} */
  let config;
  /** @type {DevSession | undefined} */
  let session;
  /** @param {string} folder */
  const bundle = (folder) =>
    bundleRules(resolve(config.root, rules), { ...written, root: config.root }, folder);

  return {
    name: "thinwire",
    // Vitest loads the project's config too, and needs no server.
    apply: () => !process.env.VITEST,

    config(given, { command, isPreview }) {
      written = given;
      const isDeveloping = command === "serve" && !isPreview;
      return {
        // Relative links let the built page live at any path.
        base: isDeveloping ? `/games/${name}/` : (given.base ?? "./"),
        build: { outDir: given.build?.outDir ?? join("dist", name) },
        define: {
          "import.meta.env.THINWIRE_GAME": JSON.stringify(name),
          "import.meta.env.THINWIRE_URL": isDeveloping || !url ? "undefined" : JSON.stringify(url),
        },
      };
    },

    configResolved(resolved) {
      config = resolved;
    },

    async generateBundle() {
      const { code, map, files } = await bundle(resolve(config.root, config.build.outDir));
      for (const file of files) this.addWatchFile(file);
      this.emitFile({ type: "asset", fileName: "game.js", source: code });
      this.emitFile({ type: "asset", fileName: "game.js.map", source: map });
    },

    async configureServer(server) {
      session = new DevSession(server, name, bundle);
      await session.start();
    },

    transformIndexHtml: {
      order: "post",
      // The dev scripts must run first, so they go before even Vite's client script.
      handler: (html) => (session ? html.replace("<script", () => `${session?.scripts}<script`) : html),
    },

    // A reload by Vite would come before the new rules do, and return to a room that has the old ones.
    async hotUpdate({ file }) {
      if (this.environment.name === "client" && (await session?.update(file))) return [];
    },

    closeBundle: () => session?.stop(),
  };
};

/** @param {api.PluginOptions} options */
function checkOptions(options) {
  const { name, rules = "", url, ...others } = options;
  const [unknown] = Object.keys(others);
  const problem =
    (unknown !== undefined && `has no option named ${unknown}`) ||
    (!(typeof name === "string" && /^[\w-]+$/.test(name)) &&
      "needs a `name` of ASCII letters, digits, - and _") ||
    (typeof rules !== "string" && "takes a path as `rules`") ||
    (url &&
      !/^(http|ws)s?:\/\/[^\s?#]+$/.test(url) &&
      'takes an address such as "https://example.com" as `url`');
  if (problem) throw new Error(`the thinwire plugin ${problem}`);
  return options;
}
