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
 * Becomes a new guest. The name is kept at once, for the visitor may already be leaving the page.
 * @param {string} name
 */
export async function logInAs(name) {
  storage()?.setItem(NAME, name);
  storage()?.removeItem(TOKEN);
  try {
    const client = await connect({ name });
    storage()?.setItem(TOKEN, client.token);
    return client;
  } catch (error) {
    if (isRefusal(error)) storage()?.removeItem(NAME);
    throw error;
  }
}

export async function logIn() {
  // The players that `thinwire dev` shows side by side share their storage.
  if (window !== top) return connect();
  const token = storage()?.getItem(TOKEN);
  try {
    if (token) return await connect({ token });
  } catch (error) {
    if (!isRefusal(error)) throw error;
  }
  return logInAs(chosenName());
}

/** @param {unknown} error */
const isRefusal = (error) => error instanceof ThinwireError && error.code === "login";
