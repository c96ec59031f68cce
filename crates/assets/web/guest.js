// Logs the visitor in as a guest, and keeps that identity from page to page.

import { ThinwireError, connect } from "/thinwire.js";

const TOKEN = "thinwire.token";
const NAME = "thinwire.name";

/** Reading `localStorage` throws in a browser that blocks cookies. */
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
 * Logs in as a new guest. The name is stored first, because the visitor may be leaving the page.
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
  // The iframes of `thinwire dev` share one storage, so each logs in as a new guest and stores nothing.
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
