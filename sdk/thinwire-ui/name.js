// The name that a guest chose. The home page sets it too, so it holds in every game.

import { ThinwireError, connect } from "../thinwire.js";

/** @import { ConnectOptions } from "../thinwire.js" */

const KEY = "thinwire.name";

/** Reading `localStorage` throws in a browser that blocks cookies, and in a sandboxed iframe. */
function storage() {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}

export const canStoreName = () => Boolean(storage());

/** It is empty if the guest declined to choose, and undefined if they have not been asked. */
export const chosenName = () => storage()?.getItem(KEY) ?? undefined;

/** @param {string} name */
export const storeName = (name) => storage()?.setItem(KEY, name);

/**
 * Logs in as the remembered guest, under the chosen name. A name that the server refuses is forgotten.
 * @param {ConnectOptions} [options]
 */
export async function connectAsGuest(options) {
  const name = chosenName() || undefined;
  try {
    return await connect({ ...options, name });
  } catch (error) {
    if (!name || !(error instanceof ThinwireError && error.code === "login")) throw error;
    const client = await connect({ ...options, name: undefined });
    storage()?.removeItem(KEY);
    return client;
  }
}

/**
 * Stores a name, or rejects with the server's reason for refusing it.
 * @param {string} name
 * @param {ConnectOptions} [options]
 */
export async function chooseName(name, options) {
  await (await connect({ ...options, name, remember: false })).close();
  storeName(name);
}
