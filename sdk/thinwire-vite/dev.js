// Joins Vite's dev server and `thinwire dev` at one address. Vite serves the game's page, and passes on all
// else: the side-by-side page, the players' sockets and the bundled rules.

import { mkdir, writeFile } from "node:fs/promises";
import { SourceMap } from "node:module";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { stripVTControlCharacters } from "node:util";
import { startServer } from "./process.js";

/** @import { IncomingMessage, ServerResponse } from "node:http" */
/** @import { ViteDevServer } from "vite" */

/** @typedef {(folder: string) => Promise<{ code: string, map: string, files: string[] }>} Bundle */

export class DevSession {
  #vite;
  #name;
  #bundle;
  /** What `thinwire dev` serves and watches. */
  #folder;
  /** @type {string[] | undefined} The rules' sources, which are not known while they do not build. */
  #files;
  #written = Promise.resolve();
  /** @type {Awaited<ReturnType<typeof startServer>> | undefined} */
  #server;
  /** The tags that `thinwire dev` puts into a game's page, for the simulated link, reloads and errors. */
  scripts = "";

  /**
   * @param {ViteDevServer} vite
   * @param {string} name
   * @param {Bundle} bundle
   */
  constructor(vite, name, bundle) {
    this.#vite = vite;
    this.#name = name;
    this.#bundle = bundle;
    this.#folder = join(vite.config.cacheDir, "thinwire", name);
  }

  async start() {
    const { config, middlewares } = this.#vite;
    await mkdir(this.#folder, { recursive: true });
    await writeFile(join(this.#folder, "index.html"), "<!doctype html>");
    await this.#writeRules();
    const { url } = (this.#server = await startServer(this.#folder, (text) => config.logger.error(text)));
    const page = await (await fetch(url + config.base)).text();
    this.scripts = /<script.*<\/script>/s.exec(page)?.[0] ?? "";

    const outsidePage = `^(?!${config.base}(?!game\\.js$))`;
    config.server.proxy = { ...config.server.proxy, [outsidePage]: { target: url, ws: true } };
    middlewares.use("/dev/error", (request, response, next) => {
      if (request.headers["content-type"] !== "application/json") return next();
      this.#passError(url, request, response).catch(next);
    });
    this.#announceSideBySidePage();
  }

  async stop() {
    await this.#server?.stop();
  }

  /**
   * Bundles the rules again if `file` is one of theirs, and says whether it is. `thinwire dev` then reloads
   * the pages.
   * @param {string} file
   */
  async update(file) {
    if (this.#files && !this.#files.includes(file)) return false;
    await (this.#written = this.#written.catch(() => {}).then(() => this.#writeRules()));
    return true;
  }

  async #writeRules() {
    let source;
    try {
      // `thinwire dev` takes the folder to be just below the working directory, when it names a source.
      const { code, map, files } = await this.#bundle(join(this.#vite.config.root, this.#name));
      source = `${code}\n//# sourceMappingURL=data:application/json;base64,${Buffer.from(map).toString("base64")}\n`;
      this.#files = files;
      this.#vite.watcher.add(files);
    } catch (error) {
      // Rules that do not load are shown in the page and the terminal, and the last good ones stay in play.
      const message = stripVTControlCharacters(/** @type {Error} */ (error).message);
      source = `throw new Error(${JSON.stringify(message)});`;
      this.#files = undefined;
    }
    await writeFile(join(this.#folder, "game.js"), source);
  }

  /**
   * Forwards a page's error to `thinwire dev`, with its line number mapped from Vite's output to the source.
   * @param {string} url
   * @param {IncomingMessage} request
   * @param {ServerResponse} response
   */
  async #passError(url, request, response) {
    const error = /** @type {{ text: string }} */ (await json(request));
    const [place, path, line] = new RegExp(`^${this.#name}/([^:]+):(\\d+)`).exec(error.text) ?? [];
    const { moduleGraph } = this.#vite.environments.client;
    const map = place && (await moduleGraph.getModuleByUrl(`/${path}`))?.transformResult?.map;
    const entry = map ? new SourceMap(/** @type {any} */ (map)).findEntry(Number(line) - 1, 2 ** 30) : {};
    if (place && "originalLine" in entry) {
      error.text = `${path}:${Number(entry.originalLine) + 1}${error.text.slice(place.length)}`;
    }
    const headers = { "content-type": "application/json" };
    const answer = await fetch(`${url}/dev/error`, { method: "POST", headers, body: JSON.stringify(error) });
    response.writeHead(answer.status, headers).end(await answer.text());
  }

  /** Vite would print the address of the game's page alone. */
  #announceSideBySidePage() {
    const { printUrls } = this.#vite;
    this.#vite.printUrls = () => {
      const urls = this.#vite.resolvedUrls;
      for (const list of urls ? [urls.local, urls.network] : []) {
        list.forEach((address, index) => (list[index] = new URL("/", address).href));
      }
      printUrls();
    };
  }
}
