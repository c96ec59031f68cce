// A player whose game is open, with the app's copy of the bank and what they have taken from it.

import { until } from "../support/server.js";
import { App } from "./app.js";

const LISTS = ["spells", "wands", "flasks", "objects"];

export class Player {
  bank = { gold: 0, items: new Map() };
  taken = { gold: 0, items: [] };
  failed = 0;

  /** Starts the app, as the same user as `before` if that is given. */
  static async start(server, name, before) {
    return new Player(await App.connect(server, name, { token: before?.app.token }));
  }

  constructor(app) {
    this.app = app;
    app.socket.on("message", () => this.#apply(app.inbox.at(-1)));
  }

  /** Joins the room once it is listed, and opens the game. */
  async enter(id) {
    await until(async () => (await this.app.rooms()).some((room) => room.id === id), "the room");
    const room = await this.app.join(id);
    await this.openGame();
    return room;
  }

  /** Resolves once the run has let the game in. */
  openGame() {
    this.app.send("cReadyState", { ready: true, seed: "1", mods: [this.app.name] });
    return this.app.take("sHostStart");
  }

  #apply({ action, body }) {
    const isMine = body.userId === this.app.id;
    if (action === "sHostItemBank") this.bank = { gold: body.gold, items: new Map() };
    if (action === "sPlayerAddGold") this.bank.gold += body.amount;
    if (action === "sPlayerAddItem") {
      for (const item of LISTS.flatMap((list) => body[list]?.list ?? [])) this.bank.items.set(item.id, item);
    }
    if (!/^sHostUserTake/.test(action)) return;
    if (!body.success) this.failed += Number(isMine);
    else if (action === "sHostUserTakeGold") {
      this.bank.gold -= body.amount;
      if (isMine) this.taken.gold += body.amount;
    } else if (this.bank.items.delete(body.id) && isMine) this.taken.items.push(body.id);
  }
}

/** A run in a kept room, with a player on each of these servers. The first is its host. */
export async function keptRun(servers) {
  const players = await Promise.all(servers.map((server, index) => Player.start(server, `user${index}`)));
  const { id } = await players[0].app.create({ maxUsers: 5 });
  players[0].app.send("cStartRun");
  await players[0].app.take("sHostStart");
  await players[0].openGame();
  for (const guest of players.slice(1)) await guest.enter(id);
  return Object.assign(players, { id });
}

/** Spells whose `usesRemaining` of zero must stay on the wire. */
export const spells = (...ids) => ({
  spells: { list: ids.map((id) => ({ id, gameId: "BOMB", usesRemaining: 0 })) },
});
