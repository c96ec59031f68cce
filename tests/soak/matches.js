// The same few users play one short match after another, whose saves, scores and results must count once.

import { isDeepStrictEqual } from "node:util";
import { connect } from "../../sdk/thinwire.js";
import { until } from "../support/server.js";
import { collect, list } from "../web/site.js";

const PLAYERS = 3;

export async function matches({ server, hook, fail, lapse }) {
  const clients = await Promise.all(Array.from({ length: PLAYERS }, () => connect({ url: server.url })));
  /** What the rules should have reported. */
  const results = [];
  let effects = 0;

  async function playMatch(match, stake) {
    const rooms = [await clients[0].create("match", { options: { stake } })];
    for (const client of clients.slice(1)) rooms.push(await client.join({ code: rooms[0].code }));
    const heard = rooms.map((room) => collect(room, "effectFinal"));
    const untilFinal = (probe, what) =>
      until(() => rooms.every(({ final }) => probe(final.state)), `${what} match ${match}`);
    await untilFinal(({ played }) => Object.keys(played).length === PLAYERS, "everyone to join");
    for (const room of rooms) room.command("finish", match);
    await untilFinal(({ finished }) => finished === PLAYERS, "everyone to finish");
    results.push({ match, stake });
    await Promise.all(rooms.map((room) => room.leave()));

    for (const seen of heard) {
      const players = new Set(seen.filter(({ data }) => data.stake === stake).map(({ key }) => key));
      if (players.size < seen.length) fail("an effect was repeated, or had another room's option");
      // The SDK skips the effects that a stall has made stale.
      if (seen.length < PLAYERS) lapse("a player missed an effect");
      effects += seen.length;
    }
  }

  function expect(what, found, wanted) {
    if (!isDeepStrictEqual(found, wanted)) fail(`${what}: ${JSON.stringify({ found, wanted })}`);
  }

  function expectResults(where, records) {
    const found = records.map(({ result }) => result).sort((a, b) => a.match - b.match);
    expect(`the number of results ${where}`, found.length, results.length);
    const index = results.findIndex((result, match) => !isDeepStrictEqual(found[match], result));
    expect(`the first wrong result ${where}`, found[index], results[index]);
  }

  return {
    async play({ pause }) {
      while (await pause(200)) await playMatch(results.length, 1 + ((results.length + 1) % 9));
    },
    async check() {
      // A webhook may deliver a result again, under the same id.
      const delivered = () => [...new Map(hook.accepted.map(({ data }) => [data.id, data])).values()];
      await until(() => delivered().length >= results.length, "every result to reach the webhook");
      const points = results.reduce((sum, { stake }) => sum + stake, 0);
      for (const client of clients) {
        const { own } = await client.leaderboard("match", "points");
        expect("a user's score", own?.score, points);
        const { games } = await list(server, `user?id=${client.user.id}`);
        expect("a user's saved data", games.match.saved, { played: results.length });
      }
      if (effects === 0) fail("no player saw an effect");
      expectResults("in the store", await storedResults(server));
      expectResults("at the webhook", delivered());
      return (
        `Matches: ${results.length} rooms ended, with ${hook.requests.length} webhook requests and ` +
        `${effects} effects. Each of ${PLAYERS} users has ${points} points`
      );
    },
    close: () => clients.forEach((client) => client.close()),
  };
}

async function storedResults(server, before) {
  const page = await list(server, `results?game=match${before ? `&before=${before}` : ""}`);
  return page.length ? [...page, ...(await storedResults(server, page.at(-1).id))] : [];
}
