// A logged-in user, and the lobby.

import { Connection } from "./connection.js";
import { ThinwireError, invalid, show } from "./error.js";
import { checkRequest } from "./json.js";
import { KINDS, kindOf } from "./kinds.js";
import { IDLE_MS, MAX_LOBBY_REQUESTS } from "./limits.js";
import { logIn } from "./login.js";
import { NodeSocket } from "./node-socket.js";
import { Room } from "./room.js";
import { recall, store } from "./storage.js";
import { encode } from "./wire.js";

/** @import { Endpoint } from "./connection.js" */
/** @import { LoggedIn } from "./login.js" */
/** @import { Welcome } from "./wire.js" */
/** @import * as api from "../thinwire.js" */

/** @type {typeof api.connect} */
export const connect = async (options = {}) => {
  const isAddress = typeof options === "string" || options instanceof URL;
  /** @type {api.ConnectOptions} */
  const settings = isAddress ? { url: options } : options;
  // The token and the user are set when the login is accepted.
  const endpoint = /** @type {Endpoint} */ ({
    url: socketUrl(settings.url),
    WebSocket: settings.WebSocket ?? globalThis.WebSocket ?? NodeSocket,
  });
  return new Client(endpoint, await logIn(endpoint, settings));
};

/** @param {string | URL} [address] */
const socketUrl = (address) => {
  const home = [import.meta.url, globalThis.location?.href].find((href) => /^http/.test(href));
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
  #nextLogin;
  #releaseGuest;
  /** @type {Connection | undefined} A connection with no seat and no request under way. */
  #idle;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #idleTimer;
  /** @type {Set<Connection>} The connections with a request under way. */
  #busy = new Set();
  /** @type {Promise<unknown> | undefined} Each `close` replaces it. It settles when the server has undone the requests. */
  #cancelled;
  /** @type {Set<Room>} */
  #rooms = new Set();

  /**
   * @param {Endpoint} endpoint
   * @param {LoggedIn} loggedIn
   */
  constructor(endpoint, { connection, nextLogin, release }) {
    this.#endpoint = endpoint;
    this.#nextLogin = nextLogin;
    this.#releaseGuest = release;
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
    return this.#query({ op: "list", game }, "listing");
  }

  /** @type {api.Client["leaderboard"]} */
  async leaderboard(game = "", board = "", page) {
    return this.#query({ ...page, op: "leaderboard", game, board }, "leaderboard");
  }

  /** @type {api.Client["join"]} */
  async join(target = pageTarget(), { options } = {}) {
    if (typeof target === "string") return this.#enter({ op: "match", game: target, options });
    if (typeof target?.code !== "string") throw invalid("join takes a game's name, or { code }");
    return this.#enter({
      op: "join",
      room: target.code,
      password: target.password,
      spectate: target.spectate,
    });
  }

  /** @type {api.Client["create"]} */
  async create(game, settings) {
    return this.#enter({ ...settings, op: "create", game });
  }

  async close() {
    this.#swapIdle()?.close();
    this.#releaseGuest?.();
    this.#releaseGuest = undefined;
    this.#cancelled = Promise.all([this.#cancelled, ...[...this.#busy].map((it) => it.cancel())]);
    this.#busy.clear();
    await Promise.all([this.#cancelled, ...[...this.#rooms].map((room) => room.leave())]);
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
   * Makes a request that takes no seat, and gives the body of its answer.
   * @param {object} request
   * @param {"listing" | "leaderboard"} type
   * @returns {Promise<any>}
   */
  #query(request, type) {
    return this.#request(checkRequest(request), async (connection) => {
      /** @type {{ type?: string }} */
      const answer = await connection.expect(type);
      this.#swapIdle(connection);
      delete answer.type;
      return answer;
    });
  }

  /**
   * Runs a request on a connection of its own, until it is done or `close` cancels it.
   * @template Result
   * @param {object} request
   * @param {(connection: Connection) => Promise<Result>} finish Takes the answer.
   */
  async #request(request, finish) {
    const cancelled = this.#cancelled;
    const checkOpen = () => {
      if (cancelled !== this.#cancelled) throw new ThinwireError("closed", "the client was closed");
    };
    // A seat that an earlier request has taken must be free, or held again, before this one asks.
    await cancelled;
    let connection = this.#swapIdle();
    const login = connection ? undefined : await this.#nextLogin?.();
    // If `close` came meanwhile, it has closed any idle connection.
    checkOpen();
    connection ??= new Connection(this.#endpoint, login);
    this.#busy.add(connection);
    connection.send(encode.request(request));
    try {
      const result = await finish(connection);
      checkOpen();
      return result;
    } catch (error) {
      checkOpen();
      if (!connection.isClosed) this.#swapIdle(connection);
      throw error;
    } finally {
      connection.isJoining = false;
      this.#busy.delete(connection);
    }
  }

  /**
   * @param {{ op: string, game?: string } & Record<string, unknown>} request
   * @returns {Promise<Room>}
   */
  #enter(request) {
    checkRequest(request);
    const seatKey = `seat ${this.user.id}`;
    const { game, ...former } = recall("sessionStorage", seatKey) ?? {};
    if (game && (request.op === "join" || (request.op === "match" && request.game === game)))
      request.former = former;
    return this.#request(request, async (connection) => {
      connection.isJoining = true;
      const welcome = await connection.expect("welcome");
      const room = await this.#openRoom(connection, welcome);
      // Store the seat's key only on unload, so that a duplicated tab cannot inherit it and take the seat.
      const storeSeat = (/** @type {PageTransitionEvent} */ { persisted }) =>
        persisted ||
        store("sessionStorage", seatKey, { game: room.info.game, room: room.code, key: welcome.key });
      globalThis.addEventListener?.("pagehide", storeSeat);
      this.#rooms.add(room);
      room.on("close", () => {
        globalThis.removeEventListener?.("pagehide", storeSeat);
        this.#rooms.delete(room);
      });
      return room;
    });
  }

  /**
   * @param {Connection} connection
   * @param {Welcome} welcome
   * @returns {Promise<Room>}
   */
  async #openRoom(connection, welcome) {
    const { game } = welcome.room;
    const kind = KINDS.get(kindOf(welcome));
    try {
      if (!kind) throw new ThinwireError("unsupported", `${game} is a ${welcome.kind} game; upgrade the SDK`);
      const loaded = await kind.load?.(welcome, this.#endpoint.url)?.catch((cause) => {
        throw new ThinwireError("fault", `cannot load the rules of ${game}: ${cause}`, { cause });
      });
      if (!this.#busy.has(connection)) throw new ThinwireError("closed", "the client was closed");
      return await new Promise(
        (resolve, reject) => new Room(this.#endpoint, connection, welcome, kind, loaded, resolve, reject),
      );
    } catch (error) {
      connection.abandon();
      throw error;
    }
  }
}
