// Replaces the SDK in a game's page during a replay. Whichever room the page asks for, it gets the
// stub that game-page.js has attached to its iframe.

export { ThinwireError } from "/thinwire/error.js";

export async function connect() {
  const { room } = /** @type {any} */ (frameElement);
  const { user: id = "", name = "" } = room.members.get(room.me) ?? {};
  return {
    user: { id, name },
    token: "",
    list: async () => ({ games: [], rooms: [] }),
    leaderboard: async () => ({ entries: [], total: 0, own: null }),
    join: async () => room,
    create: async () => room,
    close: async () => {},
  };
}
