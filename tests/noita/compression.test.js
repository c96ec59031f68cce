// permessage-deflate, with the library that the app uses.

import assert from "node:assert/strict";
import { once } from "node:events";
import { request } from "node:http";
import { describe, test } from "node:test";
import { App, actions, encode, lobby, moves, run, sign } from "./app.js";
import { NAMES, playRounds } from "./crowd.js";

const PLAIN = { socket: { perMessageDeflate: false } };
const AGREED = "permessage-deflate; client_no_context_takeover";

/** The extensions that the server agrees to, for one or more lines of offers. */
async function answerTo(server, offers, path = `/ws/${sign("ann")}`) {
  const headers = {
    connection: "Upgrade",
    upgrade: "websocket",
    "sec-websocket-version": 13,
    "sec-websocket-key": "dGhlIHNhbXBsZSBub25jZQ==",
    "sec-websocket-extensions": offers,
  };
  const [response, socket] = await once(request(server.url + path, { headers }).end(), "upgrade");
  socket.destroy();
  return response.headers["sec-websocket-extensions"];
}

describe("compression", { concurrency: 3 }, () => {
  test("is agreed for Noita alone, unless the offer is malformed or it is turned off", async (t) => {
    const [server, off] = await Promise.all([lobby(t), lobby(t, { args: ["--noita-compression=false"] })]);
    const offer = "permessage-deflate; client_max_window_bits";
    assert.equal(await answerTo(server, offer), AGREED);
    assert.equal(await answerTo(server, ["x-unknown", offer]), AGREED);
    assert.equal(await answerTo(server, `${offer}=16`), undefined);
    assert.equal(await answerTo(server, offer, "/play"), undefined);
    assert.equal(await answerTo(off, offer), undefined);
  });

  test("a crowd gets every batch in fewer bytes, beside clients that agreed to less or nothing", async (t) => {
    const server = await lobby(t);
    const { id, ...named } = await run(server, NAMES);
    const apps = Object.values(named);
    await playRounds(apps, 2);
    const offers = [false, { serverNoContextTakeover: true }, { serverMaxWindowBits: 9 }, true];
    const joiners = [];
    for (const perMessageDeflate of offers) {
      joiners.push(await App.connect(server, `joiner${joiners.length}`, { socket: { perMessageDeflate } }));
      await joiners.at(-1).join(id);
    }
    const bytes = await playRounds([...apps, ...joiners], 8);
    const [plain, alone, , joiner] = bytes.slice(-4);
    assert.ok(bytes[0] < plain / 2 && joiner < plain / 2, `${bytes}`);
    assert.ok(alone < plain, `${bytes}`);

    // The client with a window of 512 bytes gets only what fits in it compressed.
    const small = joiners[2];
    await small.heardFrom(apps[0]);
    const wireBytes = async (length) => {
      const [payload, before] = ["x".repeat(length), small.socket._socket.bytesRead];
      apps[0].send("cCustomModEvent", { payload });
      assert.equal((await small.take("sCustomModEvent")).payload, payload);
      return small.socket._socket.bytesRead - before;
    };
    const [fitting, longer] = [await wireBytes(400), await wireBytes(600)];
    assert.ok(fitting < 200 && longer > 600, `${[fitting, longer]}`);
  });

  test("only a client that compresses is sent its own movement", async (t) => {
    const server = await lobby(t);
    const { id, p0, p1 } = await run(server, NAMES);
    const plain = await App.connect(server, "plain", PLAIN);
    await plain.join(id);
    const own = async (app) => {
      app.send("cPlayerMove", { xInit: 1, yInit: 2, armR: [3] });
      await p1.heardFrom(app);
      return moves(await app.heardFrom(p1)).filter(({ userId }) => userId === app.id).length;
    };
    assert.deepEqual([await own(p0), await own(plain)], [1, 0]);
  });

  test("a client's message may be compressed, in fragments, and of any size up to the limit", async (t) => {
    const { ann, bob } = await run(await lobby(t), ["ann", "bob"]);
    for (const length of [2000, 100_000, 15 << 20]) {
      const payload = "wand ".repeat(length / 5);
      const [bytes, before] = [encode({ cCustomModEvent: { payload } }), ann.socket._socket.bytesWritten];
      ann.socket.send(bytes.subarray(0, 1500), { fin: false });
      ann.socket.ping();
      ann.socket.send(bytes.subarray(1500));
      assert.ok((await bob.take("sCustomModEvent")).payload === payload);
      assert.ok(ann.socket._socket.bytesWritten - before < length / 10);
    }
  });

  test("a message that inflates past the limit, or not at all, closes only its sender", async (t) => {
    const server = await lobby(t, { args: ["--max-message-bytes=100000"] });
    const { id, ann, bob, large, damaged } = await run(server, ["ann", "bob", "large", "damaged"]);
    const outside = await App.connect(server, "outside");
    const unagreed = await App.connect(server, "unagreed", PLAIN);
    await unagreed.join(id);
    for (const app of [large, outside]) app.socket.send(Buffer.alloc(50 << 20));
    for (const app of [damaged, unagreed]) app.socket._socket.write(Buffer.of(0xc2, 0x81, 0, 0, 0, 0, 0xff));
    for (const [app, code, reason] of [
      [large, 1009, "a message may have at most 100000 bytes"],
      [outside, 1009, "a message may have at most 100000 bytes"],
      [damaged, 1007, "a compressed message does not inflate"],
      [unagreed, 1002, "unknown opcode or reserved bit"],
    ]) {
      assert.deepEqual(await app.closed, { code, reason });
    }
    assert.ok(!actions(await bob.heardFrom(ann)).includes("sCustomModEvent"));
  });

  test("a reader whose socket fills in mid-stream loses only stale movement", async (t) => {
    const named = await run(await lobby(t, { args: ["--stall-timeout-s=600"] }), NAMES.slice(0, 6));
    const [host, slow, ...others] = Object.values(named).slice(1);
    await playRounds([host, slow, ...others], 2);
    slow.socket.pause();
    host.send("cHostItemBank", { spells: [{ gameId: "x".repeat(12 << 20) }] });
    await Promise.all([host, ...others].map((app) => app.take("sHostItemBank")));
    await playRounds([host, ...others], 3);
    slow.socket.resume();
    const heard = await slow.heardFrom(host);
    assert.deepEqual([actions(heard)[0], moves(heard).length], ["sHostItemBank", 5]);
    await playRounds([host, slow, ...others], 2);
  });
});
