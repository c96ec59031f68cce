// The commands that read recordings, on the files that every release must open.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { describe, test } from "node:test";
import { SECRET, lobby } from "../noita/app.js";
import { folder, run } from "../support/server.js";
import { fixture, linesOf, watch, write } from "./files.js";

async function refusal(args) {
  const { code, stdout, stderr } = await run(args);
  assert.deepEqual([code, stdout], [1, ""]);
  return stderr;
}

describe("reading recordings", { concurrency: true }, () => {
  test("version 1 of each kind opens", async () => {
    for (const [kind, summary] of [
      ["rollback", "0 min 12 s, 362 frames, players: 2. Hashes: 12, and all match."],
      ["relay", "0 min 5 s, 26 batches, players: 2. Movement has no hashes."],
      ["noita", "0 min 2 s, 40 batches, players: 1. Movement has no hashes."],
    ]) {
      const { code, stdout, stderr } = await run(["replay", fixture(kind)]);
      assert.deepEqual([code, stdout.slice(stdout.indexOf(": ") + 2), stderr], [0, `${summary}\n`, ""]);
    }
  });

  test("one input less is found at the next hash", async (t) => {
    const lines = await linesOf(t, fixture("rollback"));
    assert.equal((await run(["replay", write(lines)])).code, 0);
    const changed = lines.find(({ frame, events }) => frame > 40 && events?.some(({ input }) => input));
    changed.events = changed.events.filter(({ type }) => type !== "input");
    const hashed = (Math.floor(changed.frame / 30) + 1) * 30;
    const error = `state at frame ${hashed} is not the one that the room had. They diverged after frame ${hashed - 30}.`;
    assert.ok((await refusal(["replay", write(lines)])).includes(error));
  });

  test("a file that is wrong is refused with the reason", async (t) => {
    const [header, start] = await linesOf(t, fixture("rollback"));
    const plain = join(folder(), "plain.txt");
    writeFileSync(plain, "not compressed\n");
    for (const [file, error] of [
      ["missing.zst", /cannot replay missing\.zst: No such file/],
      [plain, /not a Thinwire recording/],
      [write([{ ...header, thinwireRecording: 3 }]), /a newer Thinwire wrote it/],
      [write([{ ...header, source: null }, start]), /rules are in Rust/],
      [write([header]), /does not say where the game starts/],
      [write([header, start, { type: "hash", frame: "30" }]), /line 3 is damaged/],
      [write([header, start, { type: "hash", frame: 2 ** 50, hash: 0 }]), /cannot follow frame 0/],
    ]) {
      assert.match(await refusal(["replay", file]), error);
    }
    assert.match(await refusal(["analyze", fixture("rollback")]), /holds no movement/);
    assert.match(
      await refusal(["replay", fixture("rollback"), "--watch", "--game", folder()]),
      /no index\.html/,
    );
  });

  test("`analyze` reads movement, also from standard input", async () => {
    const analyze = async (file, options) =>
      JSON.parse((await run(["analyze", file, "--json"], options)).stdout);
    const noita = await analyze(fixture("noita"));
    assert.deepEqual([noita.batches, noita.frames], [40, 80]);
    assert.deepEqual(await analyze("-", { input: readFileSync(fixture("noita")) }), noita);
    assert.equal((await analyze(fixture("relay"))).batches, 26);
  });

  test("a relay game's channels stand in for Noita's by kind", async (t) => {
    const [header, ...entries] = await linesOf(t, fixture("relay"));
    const analyze = async (motion) => {
      const file = write([{ ...header, declaration: { motion } }, ...entries]);
      return JSON.parse((await run(["analyze", file, "--json"])).stdout);
    };
    const { motion } = header.declaration;
    const renamed = Object.fromEntries(Object.values(motion).map((kind, at) => [`c${at}`, kind]));
    const report = await analyze(renamed);
    assert.deepEqual(report, await analyze(motion));
    // These channels are Noita's own, so the dense coding gives back the recorded bytes.
    const sizes = entries.map(({ batch = "" }) => Buffer.from(batch, "base64").length);
    assert.equal(
      report.denseSize,
      sizes.reduce((sum, size) => sum + size),
    );
  });

  test("`load --trace` plays either kind", async (t) => {
    const server = await lobby(t);
    const flags = ["--server", server.url, "--secret", SECRET, "--players", "2", "--seconds", "1", "--json"];
    for (const kind of ["noita", "relay"]) {
      const { code, stdout, stderr } = await run(["load", "noita", ...flags, "--trace", fixture(kind)]);
      assert.equal(code, 0, stderr);
      assert.ok(JSON.parse(stdout).received > 0);
    }
  });

  test("the player is not served under another site's name", async (t) => {
    const url = `${await watch(t, fixture("relay"))}/recording`;
    const status = (host) =>
      new Promise((done) => get(url, { headers: { host } }, (it) => done(it.resume().statusCode)));
    assert.deepEqual([await status("localhost:80"), await status("site.test")], [200, 403]);
  });
});
