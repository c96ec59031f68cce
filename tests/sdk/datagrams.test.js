// The SDK's datagram channel, held to the Rust client's transcript. tests/browser has it on real WebTransport.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Channel } from "../../sdk/thinwire/datagrams/channel.js";
import { StallDetector } from "../../sdk/thinwire/datagrams/stalls.js";
import { encode, pack } from "../../sdk/thinwire/wire.js";

const hex = (bytes) => Buffer.from(bytes).toString("hex");
const bytes = (text) => new Uint8Array(Buffer.from(text, "hex"));

test("it sends and delivers what the transcript says, and wakes when that does", () => {
  const lines = readFileSync(new URL("../vectors/datagrams.ndjson", import.meta.url), "utf8").split("\n");
  const written = [];
  const channel = new Channel((message) => written.push(message));
  for (const [index, line] of lines.filter(Boolean).entries()) {
    const { at, deadline, socket = [], datagrams = [], messages = [], ...input } = JSON.parse(line);
    let delivered = [];
    if (input.open) channel.open(at);
    else if (input.close) channel.close();
    else if (input.send) channel.send(at, bytes(input.send)) || written.push(bytes(input.send));
    else if (input.datagram) delivered = channel.handleDatagram(at, bytes(input.datagram));
    else if (input.segment) delivered = channel.handleSegment(at, bytes(input.segment));
    else if (input.plain) delivered = [bytes(input.plain)];
    else channel.handleTimeout(at);
    const sent = channel.pollDatagrams(at, false);
    assert.deepEqual(
      [written.splice(0).map(hex), sent.map(hex), delivered.map(hex), channel.deadline],
      [socket, datagrams, messages, deadline ?? Infinity],
      `line ${index + 1}`,
    );
  }
});

/** A channel that has heard from the server. */
function carrying(written = []) {
  const channel = new Channel((message) => written.push(message));
  channel.open(0);
  channel.handleDatagram(0, bytes("0000000000"));
  return channel;
}

test("it repeats nothing into congestion", () => {
  const counts = [false, true].map((isCongested) => {
    const channel = carrying();
    channel.send(0, bytes("1100"));
    return [0, 20, 40].map((now) => channel.pollDatagrams(now, isCongested).length).join();
  });
  assert.deepEqual(counts, ["1,1,0", "1,0,0"]);
});

test("a page that was busy keeps its session, and one that hears nothing gives it up", () => {
  const channel = carrying();
  channel.send(0, bytes("1100"));
  channel.pollDatagrams(0, false);
  channel.send(5000, bytes("1100"));
  const isOpenAfter = (now) => (channel.handleTimeout(now), Boolean(channel.session));
  assert.deepEqual([5000, 7599, 7600].map(isOpenAfter), [true, true, false]);
});

test("a pong that is 100 ms later than the last is one stall, whether its ping was alone or in a tick", () => {
  const detector = new StallDetector();
  detector.isWatching = true;
  const took = (ms, id, heldMs = 0) => {
    detector.handleSent(0, id % 2 ? encode.ping(id) : encode.tick(100, id));
    detector.handleSent(1, encode.tick(101, undefined, bytes("01")));
    return detector.handleReceived(ms, pack([0x10, id, 0, heldMs * 1000]));
  };
  const stalls = [took(80, 1), took(170, 2), took(400, 3, 250), took(260, 126), took(900, 5)];
  assert.deepEqual(stalls, [false, false, false, true, false]);
});

test("with a window unacknowledged, messages go plain after a segment with all before them", () => {
  const written = [];
  const channel = carrying(written);
  const taken = Array.from({ length: 20 }, () => channel.send(0, new Uint8Array(1000)));
  assert.equal(taken.indexOf(false), 16);
  assert.deepEqual(
    written.map(({ length }) => length),
    [3, 2 + 16 * 1002],
  );
});

test("what no server may send is an error", () => {
  for (const [datagram, cause] of [
    ["0001", /cut short/],
    ["0001000100", /never sent/],
    ["00010000ff7f0102", /out of range/],
    ["00010000008120", /too long/],
    ["0001000000ffff01", /too long/],
  ]) {
    assert.throws(() => carrying().handleDatagram(0, bytes(datagram)), cause);
  }
  assert.throws(() => carrying().handleSegment(0, bytes("310100")), /out of range/);
});
