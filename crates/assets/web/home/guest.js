// The visitor's login, which the games' pages share.

import { chooseName, connectAsGuest } from "/thinwire-ui/name.js";

/** @import { Client } from "/thinwire.js" */

/** @type {Promise<Client> | undefined} */
let login;

/** The page has one client, because a second would be another guest. */
export function client() {
  return (login ??= connectAsGuest()).catch((error) => {
    login = undefined;
    throw error;
  });
}

/**
 * Renames the guest, or rejects with the server's reason.
 * @param {string} name
 */
export async function rename(name) {
  const chosen = chooseName(name);
  const closed = login?.then((previous) => previous.close());
  login = Promise.allSettled([chosen, closed]).then(() => connectAsGuest());
  await Promise.all([chosen, client()]);
}
