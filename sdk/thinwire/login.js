// Logging in: with a token, as an account, or as the guest whom the browser remembers.

import { Connection } from "./connection.js";
import { ThinwireError } from "./error.js";
import { checkRequest } from "./json.js";
import { MAX_REMEMBERED_GUESTS } from "./limits.js";
import { recall, store } from "./storage.js";

/** @import { Endpoint } from "./connection.js" */
/** @import { ConnectOptions } from "../thinwire.js" */

/**
 * @typedef {object} LoggedIn
 * @property {Connection} connection
 * @property {() => Promise<object>} [nextLogin] For a later connection, if `endpoint.token` will not do.
 * @property {() => void} [release] Lets the page's next `connect` have this guest.
 */

/** @type {Set<string>} The storage keys of the guests that this page's open clients are. */
const guestsInUse = new Set();

/**
 * @param {Endpoint} endpoint
 * @param {ConnectOptions} options
 * @returns {Promise<LoggedIn>}
 */
export const logIn = async (endpoint, { name = "", password, token, remember = true }) => {
  if (token) {
    // A guest's token is renewed by each login. An outside issuer's has to come from the page.
    const nextLogin = async () => ({
      token: typeof token === "function" ? await fetchToken(token) : (endpoint.token ?? token),
      name: name || undefined,
    });
    return { connection: await open(endpoint, await nextLogin()), nextLogin };
  }
  if (password !== undefined) return { connection: await open(endpoint, { account: name, password }) };

  // Each of a page's open clients is another guest, and the same one again after a reload.
  const keys = Array.from({ length: MAX_REMEMBERED_GUESTS }, (_, index) => `guest ${index} ${endpoint.url}`);
  const key = remember && keys.find((it) => !guestsInUse.has(it));
  if (!key) return { connection: await open(endpoint, { guest: name }) };
  guestsInUse.add(key);
  const release = () => void guestsInUse.delete(key);
  try {
    return { connection: await openAsRemembered(endpoint, key, name), release };
  } catch (error) {
    release();
    throw error;
  }
};

/**
 * @param {Endpoint} endpoint
 * @param {string} key
 * @param {string} name
 * @returns {Promise<Connection>}
 */
const openAsRemembered = async (endpoint, key, name) => {
  const known = recall("localStorage", key);
  const asNewGuest = () => open(endpoint, { guest: name || (known?.name ?? "") });
  const connection = await (typeof known?.token === "string"
    ? open(endpoint, { token: known.token, name: name || undefined }).catch(
        (/** @type {ThinwireError} */ error) =>
          error.code === "login" ? asNewGuest() : Promise.reject(error),
      )
    : asNewGuest());
  // Two tabs that open at once on a first visit agree on the guest who was stored first.
  if (!known && recall("localStorage", key)) {
    connection.close();
    return openAsRemembered(endpoint, key, name);
  }
  store("localStorage", key, { token: endpoint.token, name: endpoint.user.name });
  return connection;
};

/**
 * @param {Endpoint} endpoint
 * @param {object} login
 */
const open = async (endpoint, login) => {
  const connection = new Connection(endpoint, checkRequest(login));
  await connection.expect("accepted");
  return connection;
};

/** @param {Function} getToken */
const fetchToken = async (getToken) => {
  try {
    const token = await getToken();
    if (typeof token === "string" && token) return token;
    throw new TypeError("it returned no string");
  } catch (cause) {
    throw new ThinwireError("login", `the token function failed: ${cause}`, { cause });
  }
};
