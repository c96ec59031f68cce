// What load balancers and WebSocket libraries expect of a connection.

import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import WebSocket from "ws";
import { App, lobby } from "../noita/app.js";
import { serve, until } from "../support/server.js";

describe("connections", { concurrency: true }, () => {
  test("an idle one outlasts the handshake timeout, which still limits its next request", async (t) => {
    const server = await serve(t, { args: ["--handshake-timeout-s", "1"] });
    const socket = connect(server.port, "127.0.0.1").on("error", () => {});
    let heard = "";
    socket.on("data", (bytes) => (heard += bytes));
    for (const answers of [1, 2]) {
      socket.write("GET /ready HTTP/1.1\r\nhost: a\r\n\r\n");
      await until(() => heard.split("200 OK").length > answers, `answer ${answers}`, 10);
      await sleep(2000);
    }
    assert.equal(socket.destroyed, false);
    socket.write("GET /ready HTTP/1.1\r\nho");
    await until(() => socket.destroyed);
  });

  const [TEXT, BINARY, CLOSE] = [0x81, 0x82, 0x88];
  const frame = (first, ...payload) => Buffer.of(first, 0x80 | payload.length, 0, 0, 0, 0, ...payload);
  for (const [what, bytes, code] of [
    ["half of a close code", frame(CLOSE, 3), 1002],
    ["a close code that may not be sent", frame(CLOSE, 3, 237), 1002],
    ["a close reason that is not UTF-8", frame(CLOSE, 3, 232, 0xff), 1007],
    ["text that is not UTF-8", frame(TEXT, 0xff), 1007],
    ["a message over the limit", Buffer.of(BINARY, 0xff, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0), 1009],
  ]) {
    test(`${what} is answered with ${code}`, async (t) => {
      const server = await lobby(t);
      const native = new WebSocket(`${server.ws}/play`);
      await once(native, "open");
      for (const socket of [native, (await App.connect(server, "ann")).socket]) {
        socket._socket.write(bytes);
        assert.equal((await once(socket, "close"))[0], code);
      }
    });
  }
});
