// Logging in, and the lobby.

import { Connection } from "./connection.js";
import { ThinwireError, invalid, show } from "./error.js";
import { checkRequest } from "./json.js";
import { KINDS, kindOf } from "./kinds.js";
import { IDLE_MS, MAX_LOBBY_REQUESTS } from "./limits.js";
import { NodeSocket } from "./node-socket.js";
import { Room } from "./room.js";
import { encode } from "./wire.js";

/** @import { Endpoint } from "./connection.js" */
/** @import * as api from "../thinwire.js" */

/** @type {typeof api.connect} */
export const connect = async (options = {}) => {
  const isAddress = typeof options === "string" || options instanceof URL;
  const {
    url,
    name = "",
    password,
    token,
    WebSocket,
  } = isAddress ? /** @type {api.ConnectOptions} */ ({ url: options }) : options;
  // The token and the user are set when the login is accepted.
  const endpoint = /** @type {Endpoint} */ ({
    url: socketUrl(url),
    WebSocket: WebSocket ?? globalThis.WebSocket ?? NodeSocket,
  });
  const login = token ? { token } : password === undefined ? { guest: name } : { account: name, password };
  const connection = new Connection(endpoint, checkRequest(login));
  await connection.expect("accepted");
  return new Client(endpoint, connection);
};

/** @param {string | URL} [address] */
const socketUrl = (address) => {
  const home = [import.meta.url, globalThis.location?.href].find((href) => href?.startsWith("http"));
  const text = String(address ?? (home ? new URL(home).origin : "http://127.0.0.1:4444"));
  const url = text.replace(/^http/, "ws").replace(/(\/play)?\/?$/, "/play");
  if (/^wss?:\/\/[^?#]+$/.test(url) && URL.canParse?.(url) !== false) return url;
  throw invalid(`${show(text)} is not a server's address, such as "https://example.com"`);
};

/** The game or room that the page's address names: /games/NAME/, perhaps with ?room=CODE. */
const pageTarget = () => {
  const { pathname, search } = globalThis.location ?? {};
  const code = new URLSearchParams(search).get("room");
  return code ? { code } : decodeURIComponent(/\/games\/([^/]+)\//.exec(pathname)?.[1] ?? "") || undefined;
};

/** @implements {api.Client} */
class Client {
  #endpoint;
  /** @type {Connection | undefined} A connection with no seat and no request under way. */
  #idle;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #idleTimer;
  /** @type {Set<Room>} */
  #rooms = new Set();

  /**
   * @param {Endpoint} endpoint
   * @param {Connection} connection
   */
  constructor(endpoint, connection) {
    this.#endpoint = endpoint;
    this.#swapIdle(connection);
  }

  get user() {
    return this.#endpoint.user;
  }

  get token() {
    return this.#endpoint.token;
  }

  /** @type {api.Client["list"]} */
  async list(game) {
    const [connection, { games, rooms }] = await this.#request({ op: "list", game }, "listing");
    this.#swapIdle(connection);
    return { games, rooms };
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
    this.#swapIdle()?.close();
    await Promise.all([...this.#rooms].map((room) => room.leave()));
  }

  /**
   * With an argument, replaces the idle connection and closes the old one. Without, takes it for use.
   * @param {Connection} [next]
   */
  #swapIdle(next) {
    const previous = this.#idle;
    this.#idle = next;
    clearTimeout(this.#idleTimer);
    if (!next) return previous?.isClosed ? undefined : previous;
    previous?.close();
    if (next.traffic.packetsSent > MAX_LOBBY_REQUESTS) next.close();
    else this.#idleTimer = setTimeout(() => next.close(), IDLE_MS);
  }

  /**
   * @template {"listing" | "welcome"} Type
   * @param {object} request
   * @param {Type} type
   */
  async #request(request, type) {
    const bytes = encode.request(checkRequest(request));
    const connection = this.#swapIdle() ?? new Connection(this.#endpoint);
    connection.send(bytes);
    try {
      return /** @type {const} */ ([connection, await connection.expect(type)]);
    } catch (error) {
      if (!connection.isClosed) this.#swapIdle(connection);
      throw error;
    }
  }

  /**
   * @param {object} request
   * @returns {Promise<Room>}
   */
  async #enter(request) {
    const [connection, welcome] = await this.#request(request, "welcome");
    const { game } = welcome.room;
    const kind = KINDS.get(kindOf(welcome));
    /** @type {Room} */
    let room;
    try {
      if (!kind) throw new ThinwireError("unsupported", `${game} is a ${welcome.kind} game; upgrade the SDK`);
      const loaded = await kind.load?.(welcome)?.catch((cause) => {
        throw new ThinwireError("fault", `cannot load the rules of ${game}: ${cause}`, { cause });
      });
      room = await new Promise(
        (resolve, reject) => new Room(this.#endpoint, connection, welcome, kind, loaded, resolve, reject),
      );
    } catch (error) {
      connection.abandon();
      throw error;
    }
    this.#rooms.add(room);
    room.on("close", () => this.#rooms.delete(room));
    return room;
  }
}
