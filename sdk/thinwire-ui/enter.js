// Takes the page from its address to a seat, and tells the player when that seat is lost.

import { ThinwireError, connect } from "../thinwire.js";
import { addressOf, gameInAddress, homePage, parseCode, pathOfRoom } from "./address.js";
import { canStoreName, chooseName, chosenName, connectAsGuest } from "./name.js";
import { joinByCode } from "./password.js";
import { showProblem } from "./problems.js";
import { showToolbar } from "./toolbar.js";

/** @import { Client, Options, Room } from "../thinwire.js" */
/** @import * as api from "../thinwire-ui.js" */

/** @type {Promise<never>} */
const NEVER = new Promise(() => {});

/** @type {typeof api.enter} */
export const enter = async ({ game = gameInAddress(), help = description(), options, ...login } = {}) => {
  if (!game)
    throw new ThinwireError("invalid", "enter needs the game option, unless the page is at /games/NAME/");
  const isGuest = !login.token && login.name === undefined && login.remember !== false;
  const query = new URLSearchParams(location.search);
  const invitation = query.get("room");
  const code = parseCode(invitation ?? "");
  const home = homePage(login.url);

  let client, room;
  try {
    client = await (isGuest ? connectAsGuest(login) : connect(login));
    if (invitation) room = await joinInvited(client, code, game, home);
    else room = await findRoom(client, game, query, options);
  } catch (error) {
    if (!(error instanceof ThinwireError) || error.code === "invalid") throw error;
    console.warn(error);
    showProblem(error, { home });
    return NEVER;
  }

  // The address of an iframe with `srcdoc` cannot change.
  if (location.protocol !== "about:") history.replaceState(history.state, "", addressOf({ room: room.code }));
  document.title ||= room.declaration.title ?? game;
  room.on("close", (error) => {
    if (error.code === "noSeat") rejoinWhenVisible();
    else if (error.code !== "left") showProblem(error, { home, wasSeated: true });
  });
  // A seat takes its user's new name when it is reclaimed, as it is after a reload.
  const rename = (/** @type {string} */ name) => chooseName(name, login).then(() => location.reload());
  const canRename = isGuest && canStoreName();
  const asksName = Boolean(code) && chosenName() === undefined;
  showToolbar(room, { help, home, asksName, rename: canRename ? rename : undefined });
  return Object.assign(room, { client });
};

const description = () => document.querySelector('meta[name="description"]')?.getAttribute("content") ?? "";

/**
 * @param {Client} client
 * @param {string} game
 * @param {URLSearchParams} query
 * @param {Options} [options] The page's own choice, which one in the address replaces.
 */
async function findRoom(client, game, query, options) {
  const inAddress = query.get("options");
  try {
    if (inAddress) options = JSON.parse(inAddress);
    return await (query.has("new")
      ? client.create(game, { unlisted: true, options })
      : client.join(game, { options }));
  } catch (error) {
    // Invalid options in a link are shown to the player. The page's own are thrown, for its developer.
    const isInvalid =
      error instanceof SyntaxError || (error instanceof ThinwireError && error.code === "invalid");
    throw inAddress && isInvalid ? new ThinwireError("wrongOptions", error.message) : error;
  }
}

/**
 * @param {Client} client
 * @param {string} code
 * @param {string} game
 * @param {string | undefined} home
 * @returns {Promise<Room>}
 */
async function joinInvited(client, code, game, home) {
  const room = await joinByCode(client, code);
  if (room.info.game === game) return room;
  if (home) {
    // The seat is held meanwhile, and the other game's page reclaims it.
    location.replace(pathOfRoom(room.info));
    return NEVER;
  }
  await room.leave();
  throw new ThinwireError("otherGame", `its code works in ${room.declaration.title ?? room.info.game}`);
}

/** Rejoins after the seat's hold has expired. A hidden tab waits, so that it does not take a seat. */
function rejoinWhenVisible() {
  if (document.hidden) document.addEventListener("visibilitychange", rejoinWhenVisible, { once: true });
  else location.reload();
}
