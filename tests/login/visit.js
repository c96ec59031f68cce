// Logins on bare sockets, which send exactly the `Hello` that a test gives them.

import { once } from "node:events";
import WebSocket from "ws";
import { encode } from "../../sdk/thinwire/wire.js";
import { BareClient } from "../overload/visitor.js";

export const now = () => Math.floor(Date.now() / 1000);

/** A client that has said `hello`, with the server's `answer`: an `accepted` or a `close`. */
export async function visit(t, server, hello) {
  const client = new BareClient(new WebSocket(`${server.ws}/play`));
  t.after(() => client.hangUp());
  await once(client.socket, "open");
  client.socket.send(encode.hello(hello, ["relay", "rollback"]));
  return Object.assign(client, { answer: await client.take("accepted", "close") });
}

/** The answer alone. */
export async function logIn(t, server, hello) {
  const client = await visit(t, server, hello);
  client.hangUp();
  return client.answer;
}

/** Logs in, makes a room and loses the connection. Returns the `accepted`, with the seat's `welcome`. */
export async function dropOut(t, server, hello) {
  const client = await visit(t, server, hello);
  const welcome = await client.ask({ op: "create", game: "arena" });
  client.hangUp();
  return { ...client.answer, welcome };
}

/** Comes back to a seat with a token. Returns the `welcome`, the `refusal` or the `close`. */
export async function comeBack(t, server, token, welcome) {
  const client = await visit(t, server, { token, resuming: true });
  const answer = client.answer.type === "close" ? client.answer : await client.resume(welcome);
  client.hangUp();
  return answer;
}

export const ADMIN_TOKEN = "the admin token of the tests";

/** Bans a user from a server that has `ADMIN_TOKEN`. */
export async function ban(server, user) {
  const response = await fetch(`${server.url}/admin/api/ban`, {
    method: "POST",
    headers: { authorization: `Bearer ${ADMIN_TOKEN}`, "content-type": "application/json" },
    body: JSON.stringify({ user, reason: "a private reason" }),
  });
  if (!response.ok) throw new Error(await response.text());
}

/** A `close` or a `refusal` as one line. */
export const why = ({ code, message }) => `${code}: ${message}`;
