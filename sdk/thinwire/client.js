// Logging in, and the lobby.

import { Connection } from "./connection.js";
import { ThinwireError, invalid, show } from "./error.js";
import { checkRequest } from "./json.js";
import { Room } from "./room.js";
import { loadRules } from "./sandbox.js";
import { encode } from "./wire.js";

/** @import { Session } from "./connection.js" */
/** @import * as api from "../thinwire.js" */

/** An unused connection is closed well before the server would give up on it. */
const SPARE_MS = 5000;

/** @type {typeof api.connect} */
export async function connect(options = {}) {
  const isAddress = typeof options === "string" || options instanceof URL;
  const {
    url,
    name = "",
    password,
    token,
    WebSocket,
  } = isAddress ? /** @type {api.ConnectOptions} */ ({ url: options }) : options;
  /** @type {Session} */
  const session = {
    url: socketUrl(url),
    WebSocket: WebSocket ?? globalThis.WebSocket ?? (await import("./node-socket.js")).NodeSocket,
    token: "",
    user: { id: "", name },
  };
  const login = token ? { token } : password === undefined ? { guest: name } : { account: name, password };
  const connection = new Connection(session, checkRequest(login));
  await connection.expect("accepted");
  return new Client(session, connection);
}

/** @param {string | URL} [address] */
function socketUrl(address) {
  const home = [import.meta.url, globalThis.location?.href].find((href) => href?.startsWith("http"));
  const text = String(address ?? (home ? new URL(home).origin : "http://127.0.0.1:4444"));
  const url = text.replace(/^http/, "ws").replace(/(\/play)?\/?$/, "/play");
  if (/^wss?:\/\/[^?#]+$/.test(url) && URL.canParse?.(url) !== false) return url;
  throw invalid(`${show(text)} is not a server's address, such as "https://example.com"`);
}

/** What a game's page, at /games/NAME/ and perhaps with ?room=CODE, is to join. */
function pageTarget() {
  const { pathname, search } = globalThis.location ?? {};
  const code = new URLSearchParams(search).get("room");
  return code ? { code } : decodeURIComponent(/\/games\/([^/]+)\//.exec(pathname)?.[1] ?? "") || undefined;
}

/** @implements {api.Client} */
class Client {
  #session;
  /** @type {Connection | undefined} A connection with no seat and no request under way. */
  #spare;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #spareTimer;
  /** @type {Set<Room>} */
  #rooms = new Set();

  /**
   * @param {Session} session
   * @param {Connection} connection
   */
  constructor(session, connection) {
    this.#session = session;
    this.#swapSpare(connection);
  }

  get user() {
    return this.#session.user;
  }

  get token() {
    return this.#session.token;
  }

  /** @type {api.Client["list"]} */
  async list(game) {
    const { connection, answer } = await this.#request({ op: "list", game }, "listing");
    this.#swapSpare(connection);
    return { games: answer.games, rooms: answer.rooms };
  }

  /** @type {api.Client["join"]} */
  async join(target = pageTarget()) {
    if (typeof target === "string") return this.#enter({ op: "match", game: target });
    if (typeof target?.code !== "string") throw invalid("join takes a game's name, or { code }");
    return this.#enter({
      op: "join",
      room: target.code,
      password: target.password,
      spectate: target.spectate,
    });
  }

  /** @type {api.Client["create"]} */
  create(game, settings) {
    return this.#enter({ ...settings, op: "create", game });
  }

  async close() {
    this.#swapSpare()?.close();
    await Promise.all([...this.#rooms].map((room) => room.leave()));
  }

  /**
   * Returns the spare connection if no other replaces it, and otherwise closes it.
   * @param {Connection} [next]
   */
  #swapSpare(next) {
    const previous = this.#spare;
    this.#spare = next;
    clearTimeout(this.#spareTimer);
    if (!next) return previous?.isClosed ? undefined : previous;
    previous?.close();
    this.#spareTimer = setTimeout(() => next.close(), SPARE_MS);
  }

  /**
   * @template {"listing" | "welcome"} Type
   * @param {object} request
   * @param {Type} type
   */
  async #request(request, type) {
    const bytes = encode.request(checkRequest(request));
    const connection = this.#swapSpare() ?? new Connection(this.#session);
    connection.send(bytes);
    try {
      return { connection, answer: await connection.expect(type) };
    } catch (error) {
      if (!connection.isClosed) this.#swapSpare(connection);
      throw error;
    }
  }

  /**
   * @param {object} request
   * @returns {Promise<Room>}
   */
  async #enter(request) {
    const { connection, answer: welcome } = await this.#request(request, "welcome");
    const { source, declaration, room: info } = welcome;
    const failToLoad = (/** @type {unknown} */ cause) => {
      connection.send(encode.request({ op: "leave" }));
      connection.close();
      throw new ThinwireError("fault", `cannot load the rules of ${info.game}: ${cause}`, { cause });
    };
    const rules = source && !declaration.motion ? await loadRules(source).catch(failToLoad) : undefined;
    /** @type {Room} */
    const room = await new Promise(
      (resolve, reject) => new Room(this.#session, connection, welcome, rules, resolve, reject),
    );
    this.#rooms.add(room);
    room.on("close", () => this.#rooms.delete(room));
    return room;
  }
}
