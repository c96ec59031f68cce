// Takes the SDK's place in a game's page during a replay. Whatever the page joins, it gets the
// room that game-page.js has left on its frame.

export { ThinwireError } from "/thinwire/error.js";

document.documentElement.dataset.replay = "";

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
