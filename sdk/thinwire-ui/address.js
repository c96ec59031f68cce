// The page's address, which names its game and its room, and so is the link that invites others.

/** Longer than any code, and short enough for a request, so that the server says that no room has it. */
const MAX_CODE_LENGTH = 32;

/**
 * The room code in what someone typed or pasted: a whole link, or a code with spaces or hyphens.
 * @param {string} text
 */
export function parseCode(text) {
  const inLink = /[?&]room=([^&#\s]*)/.exec(text)?.[1].replace(/%[\da-f]{2}/gi, "");
  return (inLink ?? text)
    .replace(/[^a-z\d]/gi, "")
    .toUpperCase()
    .slice(0, MAX_CODE_LENGTH);
}

/** The game of a page at `/games/NAME/`. */
export const gameInAddress = () =>
  decodeURIComponent(/\/games\/([^/]+)\//.exec(location.pathname)?.[1] ?? "");

/**
 * This page's address, with a request for a room. With no key it asks for any open room.
 * @param {{ room?: string, new?: "", options?: string }} request The options are JSON.
 */
export function addressOf(request) {
  const address = new URL(location.href);
  for (const key of ["room", "new", "options"]) address.searchParams.delete(key);
  for (const [key, value] of Object.entries(request)) address.searchParams.set(key, value);
  return address.href;
}

/**
 * The server's home page, if this is one of the server's own pages and not in a frame.
 * @param {string | URL} [url] The server, as `connect` takes it.
 */
export function homePage(url = import.meta.url) {
  // In a bundle `import.meta.url` may be a file, and the SDK then connects to the page's host.
  const isElsewhere = /^(http|ws)/.test(String(url)) && new URL(url).host !== location.host;
  return !isElsewhere && window === top && location.pathname.startsWith("/games/") ? "/" : undefined;
}

/**
 * A room's link on the server's own pages.
 * @param {{ game: string, code: string }} room
 */
export const pathOfRoom = ({ game, code }) => `/games/${encodeURIComponent(game)}/?room=${code}`;

/**
 * Call this before leaving a room and navigating away. The Back button may restore the page with its room
 * closed, so the page is then reloaded.
 */
export const reloadOnReturn = () => addEventListener("pageshow", () => location.reload());
