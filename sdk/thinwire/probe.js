// Firefox delays a WebSocket handshake after each one that fails, by up to a minute (RFC 6455, 7.2.3). So
// during an outage it asks over HTTP, which has no such backoff, whether the server is back.

import { SILENCE_MS } from "./limits.js";

/** @param {string} url The WebSocket's. */
export const isReachable = (url) =>
  fetch(url.replace("ws", "http"), { method: "HEAD", signal: AbortSignal.timeout(SILENCE_MS) }).then(
    ({ ok }) => ok,
    () => false,
  );

/**
 * Whether to probe. Call it while the server is up: a page's policy or a proxy may let only WebSockets
 * through.
 * @param {string} url
 */
export const shouldProbe = async (url) => /Firefox/.test(globalThis.navigator?.userAgent) && isReachable(url);
