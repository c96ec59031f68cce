// The SDK's messages, inputs, random source and hash, against the vectors that the Rust ones are held to.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { deflateSync } from "node:zlib";
import { inflate } from "../sdk/thinwire/inflate.js";
import { InputLayout } from "../sdk/thinwire/input.js";
import { hash, randomSource } from "../sdk/thinwire/sandbox.js";
import { decode, encode } from "../sdk/thinwire/wire.js";

const read = (name) => JSON.parse(readFileSync(new URL(`vectors/native-${name}.json`, import.meta.url)));
const [messages, rules] = [read("messages"), read("rules")];
const toHex = (bytes) => Buffer.from(bytes).toString("hex");
const fromHex = (hex) => Uint8Array.from(Buffer.from(hex, "hex"));

function asVector(_, value) {
  if (value instanceof Map) return Object.fromEntries(value);
  return value instanceof Uint8Array ? toHex(value) : value;
}

test("the client's messages encode to the shared bytes", () => {
  for (const { message, hex } of [...messages.client, ...messages.fromOlderClients]) {
    const { type, ...fields } = message;
    const values = Object.entries(fields).map(([key, value]) =>
      key === "input" || key === "batch" ? fromHex(value) : value,
    );
    assert.equal(toHex(encode[type](...values)), hex, type);
  }
});

test("the server's messages decode from the shared bytes", () => {
  for (const { message, hex } of messages.server) {
    assert.deepEqual(JSON.parse(JSON.stringify(decode(fromHex(hex)), asVector)), message);
  }
  for (const hex of messages.malformedFromServer) assert.throws(() => decode(fromHex(hex)), Error, hex);
});

test("compressed messages inflate to the shared bytes, and to 64 MiB at most", async () => {
  for (const { hex, inflated } of messages.compressed)
    assert.equal(toHex(await inflate(fromHex(hex))), inflated);
  for (const hex of messages.malformedCompressed) await assert.rejects(inflate(fromHex(hex)), Error, hex);
  const tooLarge = Buffer.concat([fromHex("1d0119"), deflateSync(Buffer.alloc(64 * 2 ** 20))]);
  await assert.rejects(inflate(tooLarge), { code: "malformed", message: /too large/ });
});

test("inputs pack to the shared bytes and unpack to the shared values", () => {
  for (const { declared, input, hex, unpacked } of rules.inputs) {
    const layout = new InputLayout(declared);
    assert.equal(toHex(layout.pack(input)), hex);
    assert.deepEqual(layout.unpack(fromHex(hex)), unpacked);
  }
});

test("random numbers and hashes are the shared ones", () => {
  for (const { seed, frame, words } of rules.random) {
    const random = randomSource(seed, frame);
    assert.deepEqual(
      [random(), random(), random()].map((fraction) => fraction * 2 ** 32),
      words,
    );
  }
  for (const vector of rules.hashes) assert.equal(hash(vector.value), vector.hash);
});
