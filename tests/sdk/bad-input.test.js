// Mistakes at the SDK's interface, and bytes that break the protocol.

import assert from "node:assert/strict";
import { test } from "node:test";
import { connect } from "../../sdk/thinwire.js";
import { until } from "../support/server.js";
import { closeCode, guest, host, joiner, listen, settled, sharedServer, tampering } from "./harness.js";

const server = await sharedServer();
const REST = { x: 0, y: 0, aim: 0, ducks: false, tool: 0 };
const [HELLO, PING, MOTION, TICK] = [0x01, 0x10, 0x13, 0x17];

/** Each call must throw an error that matches its pattern, and send nothing. */
function assertInvalid(room, cases) {
  const { packetsSent } = room.stats;
  for (const [call, message] of cases) assert.throws(call, { code: "invalid", message }, String(call));
  assert.equal(room.stats.packetsSent, packetsSent);
}

test("a wrong input or command names its field, and the room plays on", async (t) => {
  const room = await host(t, server, "tally");
  const loop = {};
  loop.self = loop;
  assertInvalid(room, [
    [() => room.setInput({ aim: NaN }), /aim.*NaN/],
    [() => room.setInput({ level: 1001 }), /level.*0 to 1000/],
    [() => room.setInput({ run: 1 }), /run.*true or false/],
    [() => room.setInput({ jump: true }), /no input named jump/],
    [() => room.setInput(null), /object/],
    [() => room.command("jump"), /no command named "jump"/],
    [() => room.command("note", "x".repeat(64)), /66 bytes.*64/],
    [() => room.command("note", { speed: Infinity }), /speed is Infinity/],
    [() => room.command("note", "\ud800"), /surrogate/],
    [() => room.command("note", loop), /note cannot be sent/],
    [() => room.setMotion(REST), /tally is a rollback game/],
  ]);
  room.command("note", "fine");
  await until(() => settled(room)?.notes.length);
  assert.deepEqual(settled(room).notes, ["fine"]);
});

test("wrong motion names its channel, and a wrong message its fault", async (t) => {
  const room = await host(t, server, "dots");
  const other = await joiner(t, server, room);
  assertInvalid(room, [
    [() => room.setMotion({ ...REST, x: NaN }), /channel x.*NaN/],
    [() => room.setMotion({ ...REST, y: 1e12 }), /channel y/],
    [() => room.setMotion({ ...REST, aim: -Infinity }), /channel aim/],
    [() => room.setMotion({ ...REST, tool: 0.5 }), /channel tool/],
    [() => room.setMotion({ x: 0, y: 0 }), /channel aim.*undefined/],
    [() => room.send("x".repeat(16 * 1024)), /limit is 16384/],
    [() => room.send(undefined), /undefined/],
    [() => room.send(1, "bob"), /"bob" is not a player id/],
    [() => room.chat("é".repeat(513)), /1026 bytes/],
    [() => room.state, /dots is a relay game/],
  ]);
  const largest = "x".repeat(16 * 1024 - 2);
  room.send(largest);
  assert.deepEqual(await until(() => other.heard.message[0]), [largest, room.me]);
});

test("a wrong address, login or setting is refused before it is sent", async (t) => {
  await assert.rejects(connect("localhost:4444"), { code: "invalid", message: /address/ });
  await assert.rejects(connect({ url: server.url, name: 7 }), { code: "invalid" });
  const client = await guest(t, server);
  await assert.rejects(client.join(), { code: "invalid", message: /game's name/ });
  await assert.rejects(client.create("dots", { maxPlayers: 2.5 }), {
    code: "invalid",
    message: /maxPlayers/,
  });
  await assert.rejects(client.create("dots", { secret: true }), { code: "invalid", message: /secret/ });
});

test("another version of the protocol is refused as such", async (t) => {
  const WebSocket = tampering({ sent: (bytes) => (bytes[0] === HELLO ? bytes.with(1, 99) : bytes) });
  await assert.rejects(guest(t, server, { WebSocket }), { code: "version" });
});

test("a malformed message closes its sender alone, who is told why", async (t) => {
  const room = await host(t, server, "dots");
  const WebSocket = tampering({ sent: (bytes) => (bytes[0] === TICK ? bytes.subarray(0, 4) : bytes) });
  const broken = listen(await (await guest(t, server, { WebSocket })).join({ code: room.code }));
  broken.setMotion(REST);
  assert.equal(await closeCode(broken), "malformed");
  assert.equal((await until(() => room.heard.leave[0]))[1], "error");
  assert.deepEqual([room.status, room.others.size], ["connected", 0]);
});

test("a batch that does not decode is passed over, and a message with an unknown tag too", async (t) => {
  const sender = await host(t, server, "dots");
  let spoiled = 0;
  const received = (bytes) => {
    if (bytes[0] === MOTION && !spoiled++) return bytes.subarray(0, 3);
    return bytes[0] === PING ? bytes.with(0, 0x7f) : bytes;
  };
  const room = await (
    await guest(t, server, { WebSocket: tampering({ received }) })
  ).join({ code: sender.code });
  sender.setMotion(REST);
  await until(() => spoiled);
  assert.equal(room.others.size, 0);
  sender.setMotion({ ...REST, x: 9 });
  await until(() => room.others.get(sender.me)?.x === 9);
});
