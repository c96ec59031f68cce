// A kept Noita run whose host drops and returns, and whose every item and coin must be accounted for.

import { Player, keptRun, spells } from "../noita/bank.js";

const DEPOSIT = 10;

/** More than one deposit, so that some requests fail. */
const WITHDRAWAL = 35;

export async function bank({ server, fail }) {
  const players = await keptRun([server, server, server]);
  const { id } = players;
  /** What each connection has taken, including the host's earlier ones. */
  const takings = players.map(({ taken }) => taken);
  const deposited = { gold: 0, items: [] };
  let returns = 0;

  const ask = ({ app }, request, body, answer) => {
    app.send(request, body);
    return app.take(answer, ({ userId }) => userId === app.id);
  };

  /** Everyone deposits, and then all ask for the same things. The last deposits stay for the next turn. */
  async function trade(traders) {
    const wanted = [...traders[0].bank.items.keys()];
    for (const trader of traders) {
      const item = `spell ${deposited.items.length}`;
      deposited.items.push(item);
      deposited.gold += DEPOSIT;
      await ask(trader, "cPlayerAddItem", spells(item), "sPlayerAddItem");
      await ask(trader, "cPlayerAddGold", { amount: DEPOSIT }, "sPlayerAddGold");
    }
    const withdraw = async (trader) => {
      await ask(trader, "cPlayerTakeGold", { amount: WITHDRAWAL }, "sHostUserTakeGold");
      for (const item of wanted) await ask(trader, "cPlayerTakeItem", { id: item }, "sHostUserTake");
    };
    await Promise.all(traders.map(withdraw));
  }

  async function dropHostAndReturn() {
    const [host, ...guests] = players;
    host.app.socket.terminate();
    await guests[0].app.take("sUserLeftRoom", ({ userId }) => userId === host.app.id);
    await trade(guests);
    players[0] = await Player.start(server, "", host);
    takings.push(players[0].taken);
    const { users } = await players[0].enter(id);
    if (users.find(({ owner }) => owner)?.userId !== host.app.id) fail("the kept room's host lost the role");
    returns++;
  }

  return {
    async play({ pause }) {
      // The host drops only once its requests are answered, since the app would lose what is on its way.
      while (await pause(1000)) {
        await trade(players);
        await dropHostAndReturn();
      }
    },
    async check() {
      // A newcomer gets the server's own copy of the bank.
      const auditor = await Player.start(server, "auditor");
      players.push(auditor);
      await auditor.enter(id);
      const left = auditor.bank;
      const items = takings.flatMap((taken) => taken.items);
      const gold = takings.reduce((sum, taken) => sum + taken.gold, 0);
      const line =
        `Kept run: the host returned ${returns} times. Of ${deposited.items.length} items and ` +
        `${deposited.gold} gold, ${items.length} and ${gold} were taken, and ${left.items.size} and ${left.gold} are left`;
      const hasEachItemOnce =
        `${[...items, ...left.items.keys()].sort()}` === `${deposited.items.toSorted()}`;
      if (!hasEachItemOnce || gold + left.gold !== deposited.gold) fail(`the bank does not add up. ${line}`);
      return line;
    },
    close: () => players.forEach(({ app }) => app.socket.close(1000)),
  };
}
