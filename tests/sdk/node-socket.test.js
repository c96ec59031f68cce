// The WebSocket that the SDK brings to Node, against another implementation.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { WebSocketServer } from "ws";
import { connect } from "../../sdk/thinwire.js";
import { NodeSocket } from "../../sdk/thinwire/node-socket.js";

const next = (socket, handler) => new Promise((resolve) => (socket[handler] = resolve));

test("it carries every form of length, joins fragments, answers pings and sees a close", async (t) => {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  t.after(() => server.close());
  await once(server, "listening");
  const socket = new NodeSocket(`ws://127.0.0.1:${server.address().port}/`);
  const [[peer]] = await Promise.all([once(server, "connection"), next(socket, "onopen")]);
  peer.on("message", (data) => peer.send(data));

  for (const length of [0, 1, 125, 126, 65_535, 65_536, 1_000_000]) {
    const bytes = randomBytes(length);
    socket.send(bytes);
    assert.ok(bytes.equals((await next(socket, "onmessage")).data), `${length} bytes`);
  }

  peer.send(Buffer.from("ab"), { fin: false });
  peer.ping("hello");
  peer.send(Buffer.from("cd"));
  const [{ data }, [pong]] = await Promise.all([next(socket, "onmessage"), once(peer, "pong")]);
  assert.deepEqual([String(data), String(pong)], ["abcd", "hello"]);

  peer.close();
  await Promise.all([next(socket, "onclose"), once(peer, "close")]);
});

test("an address that is no Thinwire server is a typed error", async () => {
  const server = createServer((_, response) => response.writeHead(404).end()).listen(0, "127.0.0.1");
  await once(server, "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  await assert.rejects(connect(url), { name: "ThinwireError", code: "network", message: /\/play.*404/ });
  await once(server.close(), "close");
  await assert.rejects(connect(url), { code: "network", message: /^cannot reach/ });
  await assert.rejects(connect("no address"), { code: "invalid" });
});
