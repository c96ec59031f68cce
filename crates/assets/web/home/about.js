// A game's description and picture, from the meta tags of its own page.

/** @typedef {{ description?: string, picture?: string }} About */

/** @type {Map<string, Promise<About>>} By the page's address. */
const known = new Map();

/**
 * A game with no page has neither.
 * @param {string} address
 */
export function aboutPage(address) {
  const about = known.get(address) ?? read(address);
  known.set(address, about);
  return about.catch(() => {
    known.delete(address);
    return /** @type {About} */ ({});
  });
}

/**
 * @param {string} address
 * @returns {Promise<About>}
 */
async function read(address) {
  const response = await fetch(address);
  // A parsed document runs no scripts and loads nothing.
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const meta = (/** @type {string} */ name) =>
    page.querySelector(`meta[name="${name}"], meta[property="${name}"]`)?.getAttribute("content");
  const picture = meta("og:image");
  return {
    description: meta("description") ?? undefined,
    picture: picture && URL.canParse(picture, response.url) ? new URL(picture, response.url).href : undefined,
  };
}
