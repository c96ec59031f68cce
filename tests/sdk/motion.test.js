// The SDK's dense coding, batcher and playback, against the vectors that the Rust ones are held to.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Batcher } from "../../sdk/thinwire/batcher.js";
import { decode, encode } from "../../sdk/thinwire/dense.js";
import { Playback } from "../../sdk/thinwire/playback.js";
import { randomSource } from "../../sdk/thinwire/sandbox.js";
import { parseSchema } from "../../sdk/thinwire/schema.js";

const vectors = JSON.parse(readFileSync(new URL("../vectors/dense.json", import.meta.url)));
const schemaOf = ({ schema }) => parseSchema(vectors.schemas[schema]);
const bytesOf = ({ hex }) => Buffer.from(hex, "hex");
const toHex = (bytes) => Buffer.from(bytes).toString("hex");

test("batches and positions match the shared vectors", () => {
  for (const vector of vectors.batches) {
    const [schema, bytes] = [schemaOf(vector), bytesOf(vector)];
    assert.equal(toHex(encode(schema, vector.frames)), vector.hex, vector.name);
    const joined = Buffer.concat([bytes, bytes]);
    assert.deepEqual(
      decode(schema, joined),
      { values: vector.decoded.flat(), length: bytes.length },
      vector.name,
    );
  }
  for (const vector of vectors.positions) {
    assert.deepEqual(decode(schemaOf(vector), bytesOf(vector)).position, vector.position, vector.name);
  }
  for (const vector of vectors.invalid) {
    assert.throws(() => decode(schemaOf(vector), bytesOf(vector)), { code: "malformed" }, vector.name);
  }
});

test("the shared session is batched and played as in Rust", () => {
  const { session } = vectors;
  const schema = schemaOf(session);
  const batcher = new Batcher(schema, session.batch);
  const sent = session.frames.map((frame) => batcher.push(frame)).filter(Boolean);
  assert.deepEqual(
    sent.map(toHex),
    session.arrivals.slice(0, -1).map(({ hex }) => hex),
  );

  const playback = new Playback(schema, session.frameRate);
  const arrivals = [...session.arrivals];
  for (const { ms, frame } of session.samples) {
    for (; arrivals[0]?.ms <= ms; arrivals.shift())
      playback.push(decode(schema, bytesOf(arrivals[0])), arrivals[0].ms);
    assert.deepEqual(playback.sample(ms) ?? null, frame, `at ${ms} ms`);
  }
});

test("a bad value names its channel", () => {
  const schema = schemaOf({ schema: "noita" });
  const cases = [
    [0, NaN],
    [1, 107374182.4],
    [1, "5"],
    [2, Infinity],
    [2, 1e300],
    [3, undefined],
    [5, 0.5],
    [6, 2 ** 31],
  ];
  for (const [index, value] of cases) {
    const frame = [0, 0, 0, true, false, 0, 0].with(index, value);
    const message = new RegExp(`^channel ${schema[index].name} cannot carry`);
    assert.throws(() => encode(schema, [frame]), { code: "invalid", message });
  }
});

test("a damaged batch is refused, or decodes to frames that could have been sent", () => {
  const random = randomSource(1, 0);
  const outcomes = { refused: 0, decoded: 0 };
  for (let round = 0; round < 3000; round++) {
    const vector = vectors.batches[round % vectors.batches.length];
    const [schema, bytes] = [schemaOf(vector), bytesOf(vector)];
    bytes[Math.floor(random() * bytes.length)] ^= Math.floor(random() * 128);
    let values;
    try {
      ({ values } = decode(schema, bytes));
    } catch (error) {
      assert.equal(error.code, "malformed");
      outcomes.refused++;
      continue;
    }
    const width = schema.length;
    const frames = values.flatMap((_, at) => (at % width ? [] : [values.slice(at, at + width)]));
    assert.deepEqual(decode(schema, encode(schema, frames)).values, values);
    outcomes.decoded++;
  }
  assert.ok(outcomes.refused > 100 && outcomes.decoded > 100, JSON.stringify(outcomes));
});
