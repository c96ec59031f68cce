// The home page: the server's games and open rooms, kept up to date.

import { ThinwireError } from "/thinwire.js";
import { element, find, messageOf, update } from "../dom.js";
import { chosenName, logIn, logInAs } from "../guest.js";

/** @import { Client, Listing } from "/thinwire.js" */

const REFRESH_MS = 2000;

/** @type {Map<string, string>} */
const EXAMPLES = new Map([
  ["arena", "Duel round a star that bends your shots. Your keys act at once, however far the server is."],
  ["caves", "Race by jetpack through a cave that is new in every room, with the others as ghosts."],
]);

/** @type {Client | undefined} */
let client;

/** @type {(game: string, query?: string) => string} */
const pageOf = (game, query = "") => `/games/${encodeURIComponent(game)}/${query}`;

/** @param {Listing["games"][number]} game */
function gameCard({ name, title, kind, maxPlayers }) {
  const about = EXAMPLES.get(name);
  const href = pageOf(name);
  const hue = [...name].reduce((sum, letter) => sum * 7 + letter.charCodeAt(0), 0) % 360;
  const image = about
    ? `url(/assets/home/${name}.svg)`
    : `linear-gradient(120deg, hsl(${hue} 55% 32%), hsl(${hue + 60} 55% 16%))`;
  const cover = {
    className: "cover",
    href,
    tabIndex: -1,
    ariaHidden: "true",
    style: `background-image: ${image}`,
  };
  const tags = [kind, `up to ${maxPlayers}`].map((text) => element("span", { className: "tag" }, text));
  const links = [element("a", { className: "button primary", href, ariaLabel: `Play ${title}` }, "Play")];
  // Only the examples' pages are known to handle `?new`.
  if (about) links.push(element("a", { className: "button", href: pageOf(name, "?new") }, "Private room"));
  return element(
    "article",
    { className: "card" },
    element("a", cover, about ? "" : ([...title][0] ?? "").toUpperCase()),
    element("h2", { className: "row" }, title, ...tags),
    element("p", { className: "muted" }, about ?? ""),
    element("div", { className: "row" }, ...links),
  );
}

/**
 * @param {Listing["rooms"][number]} room
 * @param {Listing["games"]} games
 */
function roomRow({ code, game, title, players, maxPlayers, password, locked }, games) {
  const gameTitle = games.find(({ name }) => name === game)?.title ?? game;
  const facts = [`${players} of ${maxPlayers} players`, code, ...(password ? ["password"] : [])];
  if (title && title !== gameTitle) facts.unshift(gameTitle);
  const barred = locked ? "Locked" : players >= maxPlayers ? "Full" : "";
  return element(
    "li",
    {},
    element(
      "div",
      {},
      element("strong", {}, title || gameTitle),
      element("small", { className: "muted" }, facts.join(" · ")),
    ),
    barred
      ? element("span", { className: "tag" }, barred)
      : element("a", { className: "button", href: pageOf(game, `?room=${code}`) }, "Join"),
  );
}

/**
 * @param {HTMLElement} place
 * @param {string} text
 */
function showProblem(place, text) {
  place.textContent = text;
  place.hidden = !text;
}

async function refresh() {
  try {
    client ??= await logIn();
    const { games, rooms } = await client.list();
    const nobody = element(
      "li",
      { className: "muted" },
      "Nobody is playing yet. Start a game, and add a bot.",
    );
    update(find("#games"), games.map(gameCard));
    update(find("#rooms"), rooms.length ? rooms.map((room) => roomRow(room, games)) : [nobody]);
    showProblem(find("#problem"), "");
  } catch (error) {
    client = undefined;
    showProblem(find("#problem"), `There is nothing to play: ${messageOf(error)}.`);
  }
}

find("#local").hidden = !["127.0.0.1", "localhost", "[::1]"].includes(location.hostname);

const nameInput = find("input#name");
nameInput.value = chosenName();
nameInput.oninput = () => nameInput.setCustomValidity("");
nameInput.onchange = async () => {
  try {
    await (await logInAs(nameInput.value.trim())).close();
  } catch (error) {
    nameInput.setCustomValidity(messageOf(error));
    nameInput.reportValidity();
  }
};

find("form#by-code").onsubmit = async (event) => {
  event.preventDefault();
  const code = find("input#code").value.trim().toUpperCase();
  try {
    location.assign(pageOf(await gameOfRoom(code), `?room=${encodeURIComponent(code)}`));
  } catch (error) {
    const needsLink = error instanceof ThinwireError && error.code === "password";
    const reason = needsLink ? "that room is private, so ask for its link" : messageOf(error);
    showProblem(find("#code-problem"), `Could not join: ${reason}.`);
  }
};

/** @param {string} code */
async function gameOfRoom(code) {
  client ??= await logIn();
  const listed = (await client.list()).rooms.find((room) => room.code === code);
  if (listed) return listed.game;
  // The only way to learn an unlisted room's game is to join it.
  const room = await client.join({ code, spectate: true });
  await room.leave();
  return room.info.game;
}

// A hidden tab gets no animation frames, so it stops polling.
for (;;) {
  await refresh();
  await new Promise((resolve) => setTimeout(() => requestAnimationFrame(resolve), REFRESH_MS));
}
