// A server with the game "tally", and a webhook's receiver on loopback.

import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { Webhook } from "standardwebhooks";
import { until } from "../support/server.js";
import { serveOn } from "../support/stores.js";
import { TOKEN } from "../web/site.js";

export const SECRET = `whsec_${Buffer.from("a secret of the tests' webhook").toString("base64")}`;

const GAMES = fileURLToPath(new URL("games", import.meta.url));

/** A server on this store, which sends results to `hook` if there is one. */
export function tally(t, store, hook, { args = [], env } = {}) {
  return serveOn(t, store, {
    args: ["--games", GAMES, ...(hook ? ["--webhook", hook.url] : []), ...args],
    env: { THINWIRE_ADMIN_TOKEN: TOKEN, ...(hook && { THINWIRE_WEBHOOK_SECRET: SECRET }), ...env },
  });
}

/**
 * Keeps each request, and the payload of each that it accepts. The reference library of Standard Webhooks
 * checks every signature. `answer` may be replaced, and gives the status and headers, or nothing to hang.
 */
export async function receiver(t) {
  const hook = { requests: [], accepted: [], answer: () => [204] };
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    const payload = new Webhook(SECRET).verify(body, request.headers);
    hook.requests.push({ headers: request.headers, body, at: Date.now() });
    const answer = hook.answer(payload);
    if (answer?.[0] < 300) hook.accepted.push(payload);
    if (answer) response.writeHead(...answer).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return Object.assign(hook, { url: `http://127.0.0.1:${server.address().port}/hook?key=hush` });
}

/** The final state, after the predictor has caught up. */
export const finalState = (room) => room.state && room.final.state;

/** What the rules got as `saved` for this seat. */
export const savedIn = (room) => until(() => room.state?.saved[room.me], "the player to join");

/** Waits until the client has this score of its own, and returns the page. */
export function untilScore(client, board, score) {
  const probe = async () => {
    const page = await client.leaderboard("tally", board);
    // A lobby request counts as 20 messages against the flood limit.
    return page.own?.score === score ? page : new Promise((resolve) => setTimeout(resolve, 100));
  };
  return until(probe, `${score} on ${board}`);
}
