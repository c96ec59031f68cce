import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { gzipSync } from "node:zlib";
import { NT, decodeFrames, encodeFrames } from "./noita/app.js";
import { folder, run } from "./support/server.js";

/** Batches of 1 to 32 frames, with zeros, negative integers, teleports and angles beyond a turn. */
const BATCHES = Array.from({ length: 96 }, (_, batch) =>
  Array.from({ length: 1 + (batch % 32) }, (_, frame) => ({
    x: Math.fround(batch * 300 - 9000 + frame * 1.87 + (frame === 20 ? 5000 : 0)),
    y: Math.fround(batch % 5 ? 40 * Math.sin(frame / 3) : 0),
    armR: Math.fround((batch % 7 ? 3.14 : 6) * Math.sin(batch + frame / 9)),
    armScaleY: (batch + frame) % 3 ? 1 : -1,
    scaleX: batch % 2 ? 1 : -1,
    anim: [0, 2, 200, -1][(batch + (frame >> 3)) % 4],
    held: batch % 3,
  })),
);
const LINES = BATCHES.map((frames, t) => JSON.stringify({ t, userId: "1", frames }));
const TEXT = `${LINES.join("\n")}\n`;

function file(content) {
  const path = join(folder(), "trace");
  writeFileSync(path, content);
  return path;
}

async function analyze(path, input) {
  const { code, stdout, stderr } = await run(["analyze", path, "--json"], { input });
  assert.deepEqual([code, stderr], [0, ""]);
  return JSON.parse(stdout);
}

describe("thinwire analyze", { concurrency: 4 }, () => {
  test("its totals and errors are those of the app's library", async () => {
    const sum = (size) => BATCHES.reduce((total, frames) => total + size(frames).finish().length, 0);
    const oldSize = sum((frames) => NT.OldClientPlayerMove.encode({ frames }));
    const newSize = sum((frames) => NT.CompactPlayerFrames.encode(encodeFrames(frames)));
    const [sent, got] = [BATCHES.flat(), BATCHES.flatMap((frames) => decodeFrames(encodeFrames(frames)))];
    const error = (key) => Math.max(...sent.map((frame, index) => Math.abs(frame[key] - got[index][key])));
    const expected = {
      oldSize,
      newSize,
      oldSizeAt90: oldSize * 91,
      newSizeAt90: newSize * 91,
      pctAt90: Number(((100 * newSize) / oldSize).toFixed(2)),
      maxError: { x: error("x"), y: error("y"), armR: error("armR") },
    };
    const report = await analyze(file(TEXT));
    assert.deepEqual(report, { ...report, ...expected });

    const { x, y, armR } = report.denseMaxError;
    assert.ok(report.denseSize > 0 && report.denseSize < newSize);
    assert.ok(Math.max(x, y) < 0.0501 && armR > 0 && armR <= Math.PI / 128 + 1e-9);
    assert.match(
      (await run(["analyze", file(TEXT)])).stdout,
      RegExp(`compact +${newSize.toLocaleString("en")} `),
    );
  });

  test("gzip, standard input, a BOM, CRLF, blank lines and empty batches change nothing", async () => {
    const untidy = `\ufeff${[...LINES, "", '{"frames":[]}', " \t", '{"event":"chat"}', '{"frames":null}'].join("\r\n")}`;
    const joined = Buffer.concat([TEXT.slice(0, 5000), TEXT.slice(5000)].map((part) => gzipSync(part)));
    const expected = await analyze(file(TEXT));
    for (const content of [TEXT.trimEnd(), untidy, gzipSync(untidy), joined]) {
      assert.deepEqual([await analyze(file(content)), await analyze("-", content)], [expected, expected]);
    }
  });

  test("standard input needs no name, and lines of something else get a warning", async () => {
    const { code, stderr } = await run(["analyze"], { input: '{"player": 0, "input": "l"}' });
    assert.equal(code, 0);
    assert.match(stderr, /no line has the key "frames"/);
  });

  test("an empty trace has totals of zero", async () => {
    const { oldSize, newSize, pctAt90 } = await analyze("-", "");
    assert.deepEqual([oldSize, newSize, pctAt90], [0, 0, 0]);
  });

  const [frame] = BATCHES[0];
  for (const [line, message] of [
    [LINES[1].slice(0, 50), /EOF/],
    ["[1, 2]", /expected a JSON object/],
    [JSON.stringify({ frames: [{ ...frame, y: undefined }] }), /missing field `y`/],
    [JSON.stringify({ frames: [{ ...frame, x: "1" }] }), /invalid type/],
    [JSON.stringify({ frames: [{ ...frame, anim: 1.5 }] }), /32-bit integer/],
    [JSON.stringify({ frames: [{ ...frame, x: 1e300 }] }), /\bx\b/],
    [JSON.stringify({ frames: Array(33).fill(frame) }), /33/],
    [`{"note":"${"x".repeat(1 << 20)}"}`, /longer than 1 MiB/],
  ]) {
    test(`a bad line is reported with its number: ${message.source}`, async () => {
      const { code, stdout, stderr } = await run(["analyze", "-"], {
        input: `${LINES[0]}\n\n${line}\n${TEXT}`,
      });
      assert.deepEqual([code, stdout], [1, ""]);
      assert.match(stderr, RegExp(`^error: standard input, line 3: .*${message.source}`));
    });
  }

  test("a file that is missing, cut short or in UTF-16 is an error that says so", async () => {
    for (const [path, message] of [
      ["missing.ndjson", /cannot read missing\.ndjson/],
      [file(gzipSync(TEXT).subarray(0, -100)), /line \d+: .*(incomplete|unexpected end)/],
      [file(Buffer.from(`\ufeff${TEXT}`, "utf16le")), /line 1: .*UTF-8/],
    ]) {
      const { code, stderr } = await run(["analyze", path]);
      assert.deepEqual([code, message.test(stderr)], [1, true], stderr);
    }
  });
});
