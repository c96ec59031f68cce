// The home page: the server's games and open rooms, kept up to date.

import { parseCode, pathOfRoom } from "/thinwire-ui/address.js";
import { chosenName } from "/thinwire-ui/name.js";
import { describeValues } from "/thinwire-ui/options.js";
import { joinByCode } from "/thinwire-ui/password.js";
import { explain } from "/thinwire-ui/problems.js";
import { element, find, keyed, update } from "../dom.js";
import { aboutPage } from "./about.js";
import { client, rename } from "./guest.js";

/** @import { Listing } from "/thinwire.js" */

const REFRESH_MS = 2000;

/** @param {Listing["games"][number]} game */
async function gameCard({ name, title, kind, maxPlayers }) {
  const href = `/games/${encodeURIComponent(name)}/`;
  const { description = "", picture } = await aboutPage(href);
  const hue = [...name].reduce((sum, letter) => (sum * 7 + letter.charCodeAt(0)) % 360, 0);
  const image = picture
    ? `url(${JSON.stringify(picture)})`
    : `linear-gradient(120deg, hsl(${hue} 55% 32%), hsl(${hue + 60} 55% 16%))`;
  const cover = {
    className: "cover",
    href,
    tabIndex: -1,
    ariaHidden: "true",
    style: `background-image: ${image}`,
  };
  const tags = [kind, `up to ${maxPlayers}`].map((text) => element("span", { className: "tag" }, text));
  const play = element("a", { className: "button primary", href, ariaLabel: `Play ${title}` }, "Play");
  const create = element("button", { onclick: () => openPrivateRoom(name) }, "Private room");
  return element(
    "article",
    { className: "card" },
    element("a", cover, picture ? "" : ([...title][0] ?? "").toUpperCase()),
    element("h2", { className: "row" }, title, ...tags),
    element("p", { className: "muted" }, description),
    element("div", { className: "row" }, play, create),
  );
}

/**
 * @param {Listing["rooms"][number]} room
 * @param {Listing["games"]} games
 */
function roomRow({ code, game, title, players, maxPlayers, password, locked, options, listing }, games) {
  const gameTitle = games.find(({ name }) => name === game)?.title ?? game;
  const facts = [`${players} of ${maxPlayers} players`, code, ...(password ? ["password"] : [])];
  if (title && title !== gameTitle) facts.unshift(gameTitle);
  const details = describeValues({ ...options, ...listing, open: undefined }).join(" · ");
  const barred = locked ? "Locked" : players >= maxPlayers ? "Full" : "";
  return element(
    "li",
    {},
    element(
      "div",
      {},
      element("strong", {}, title || gameTitle),
      element("small", { className: "muted" }, facts.join(" · ")),
      element("small", { className: "muted details" }, details),
    ),
    barred
      ? element("span", { className: "tag" }, barred)
      : element("a", { className: "button", href: pathOfRoom({ game, code }) }, "Join"),
  );
}

/**
 * @param {HTMLElement} place
 * @param {unknown} [error] With none, the place is cleared.
 */
function showProblem(place, error) {
  place.hidden = !error;
  if (!error) return;
  const { title, text } = explain(error);
  place.textContent = `${title}. ${text}`;
}

async function refresh() {
  try {
    const { games, rooms } = await (await client()).list();
    const nobody = element(
      "li",
      { className: "muted" },
      "Nobody is playing yet. Start a game, and add a bot.",
    );
    const rows = rooms.map((room) => keyed(room.code, roomRow(room, games)));
    update(find("#games"), await Promise.all(games.map(gameCard)));
    update(find("#rooms"), rows.length ? rows : [nobody]);
    showProblem(find("#problem"));
  } catch (error) {
    showProblem(find("#problem"), error);
  }
}

let isEntering = false;

/**
 * Goes to a room's page. A seat that was taken here is held meanwhile, and that page reclaims it. So this
 * works for any page that joins the room in its address.
 * @param {() => Promise<{ game: string, code: string }>} findRoom
 * @param {HTMLElement} problem Where to say why not.
 */
async function goToRoom(findRoom, problem) {
  // A double click would take two seats.
  if (isEntering) return;
  isEntering = true;
  showProblem(problem);
  try {
    location.assign(pathOfRoom(await findRoom()));
  } catch (error) {
    isEntering = false;
    showProblem(problem, error);
    problem.scrollIntoView({ block: "nearest" });
  }
}

/** @param {string} game */
function openPrivateRoom(game) {
  const create = async () => (await (await client()).create(game, { unlisted: true })).info;
  return goToRoom(create, find("#create-problem"));
}

/** @param {string} text A code, or a link with one. */
function followCode(text) {
  const code = parseCode(text);
  const lookUp = async () => {
    const listed = (await (await client()).list()).rooms.find((room) => room.code === code);
    // The only way to learn an unlisted room's game is to join it.
    return listed ?? (await joinByCode(await client(), code)).info;
  };
  return goToRoom(lookUp, find("#code-problem"));
}

find("#local").hidden = !["127.0.0.1", "localhost", "[::1]"].includes(location.hostname);

const nameInput = find("input#name");
nameInput.value = chosenName() ?? "";
nameInput.oninput = () => nameInput.setCustomValidity("");
nameInput.onchange = () => {
  const name = nameInput.value.trim();
  // A guest always has a name, so an empty field changes nothing.
  if (!name) return void (nameInput.value = chosenName() ?? "");
  const done = rename(name).then(
    () => true,
    (error) => {
      nameInput.setCustomValidity(explain(error).text);
      return nameInput.reportValidity();
    },
  );
  // The click that ends the typing is often on a game's link, which must wait for the new name.
  const delayLink = async (/** @type {MouseEvent} */ event) => {
    const link = event.target instanceof Element && event.target.closest("a");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if (await done) location.assign(link.href);
  };
  addEventListener("click", delayLink);
  done.then(() => removeEventListener("click", delayLink));
};

const codeInput = find("input#code");
find("form#by-code").onsubmit = (event) => {
  event.preventDefault();
  followCode(codeInput.value);
};

const codeInAddress = new URLSearchParams(location.search).get("room");
if (codeInAddress) {
  // Otherwise the Back button would lead straight into the room again.
  history.replaceState(null, "", location.pathname);
  followCode((codeInput.value = codeInAddress));
}

// A page that the Back button restores would resume the seat that it handed to the game's page.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

// A hidden tab gets no animation frames, so it stops polling.
for (;;) {
  await refresh();
  await new Promise((resolve) => setTimeout(() => requestAnimationFrame(resolve), REFRESH_MS));
}
