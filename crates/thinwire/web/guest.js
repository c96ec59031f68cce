// The visitor as a guest, who stays the same from page to page.

import { ThinwireError, connect } from "/thinwire.js";

const TOKEN = "thinwire.token";
const NAME = "thinwire.name";

/** A browser that blocks cookies throws at the mention of its storage. */
function storage() {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}

/** The name that the visitor chose, or an empty one. */
export const chosenName = () => storage()?.getItem(NAME) ?? "";

/**
 * Becomes a new guest, unless the server refuses the name.
 * @param {string} name
 */
export async function logInAs(name) {
  const client = await connect({ name });
  storage()?.setItem(NAME, name);
  storage()?.setItem(TOKEN, client.token);
  return client;
}

export async function logIn() {
  const token = storage()?.getItem(TOKEN);
  // The players that `thinwire dev` shows side by side share their storage.
  if (window !== top) return connect();
  try {
    if (token) return await connect({ token });
  } catch (error) {
    if (!(error instanceof ThinwireError) || error.code !== "login") throw error;
  }
  return logInAs(chosenName());
}
