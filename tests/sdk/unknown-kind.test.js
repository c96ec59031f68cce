// A server that welcomes the SDK to a kind of room which it does not know.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { WebSocketServer } from "ws";
import { connect } from "../../sdk/thinwire.js";

const { welcomes } = JSON.parse(readFileSync(new URL("../vectors/native-sessions.json", import.meta.url)));
const [HELLO, REQUEST, ACCEPTED, CLOSE, WELCOME] = [1, 2, 1, 2, 5];

test("join frees the seat and fails as unsupported", async (t) => {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  t.after(() => server.close());
  await once(server, "listening");
  const requests = [];
  const ended = new Promise((resolve) =>
    server.on("connection", (socket) => {
      const send = (tag, body) =>
        socket.send(Buffer.concat([Buffer.of(tag), Buffer.from(JSON.stringify(body))]));
      socket.on("close", resolve).on("message", (bytes) => {
        if (bytes[0] === HELLO) return send(ACCEPTED, { token: "t", user: { id: "u1", name: "Ann" } });
        // A client that tries to play would otherwise wait for ever for a snapshot.
        if (bytes[0] !== REQUEST) return send(CLOSE, { code: "malformed", message: "it tried to play" });
        requests.push(JSON.parse(bytes.subarray(1)).op);
        if (requests.length === 1) send(WELCOME, { ...welcomes.all, kind: "hologram", declaration: {} });
      });
    }),
  );

  const client = await connect(`ws://127.0.0.1:${server.address().port}`);
  await assert.rejects(client.join("duel"), { code: "unsupported", message: /duel is a hologram game/ });
  await ended;
  assert.deepEqual(requests, ["match", "leave"]);
});
