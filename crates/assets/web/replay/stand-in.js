// Replaces the SDK in a game's page during a replay. Whichever room the page asks for, it gets the
// stub that game-page.js has attached to its iframe.

export { ThinwireError } from "/thinwire/error.js";

document.documentElement.dataset.replay = "";

// A recording cannot be played, so the toolbar and the touch buttons of /thinwire-ui.js are hidden.
const sheet = new CSSStyleSheet();
sheet.replaceSync("thinwire-toolbar, thinwire-pad { display: none !important }");
document.adoptedStyleSheets.push(sheet);

export async function connect() {
  const { room } = /** @type {any} */ (frameElement);
  const { user: id = "", name = "" } = room.members.get(room.me) ?? {};
  return {
    user: { id, name },
    token: "",
    list: async () => ({ games: [], rooms: [] }),
    join: async () => room,
    create: async () => room,
    close: async () => {},
  };
}
