import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import nt from "@noita-together/nt-message";
import WebSocket, { WebSocketServer } from "ws";
import { App, NT, SECRET, lobby } from "./noita/app.js";
import { ROOT, folder, run, serve, until } from "./support/server.js";

async function load(kind, url, flags, options) {
  const args = ["load", kind, "--server", url, "--json", ...flags.split(" ")];
  const { code, stdout, stderr } = await run(args, options);
  return { code, stderr, ...(stdout && JSON.parse(stdout)) };
}

function assertClean(report, topics) {
  const { code, lost, wrong, delayMs, received } = report;
  assert.deepEqual({ code, lost, wrong }, { code: 0, lost: 0, wrong: 0 }, JSON.stringify(report));
  assert.deepEqual(Object.keys(delayMs), topics);
  assert.equal(
    Object.values(delayMs).reduce((sum, { count }) => sum + count, 0),
    received,
  );
  assert.ok(Object.values(delayMs).every(({ p50, p99, max }) => p50 <= p99 && p99 <= max && max > 0));
}

function file(lines) {
  const path = join(folder(), "trace.ndjson");
  writeFileSync(path, lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
  return path;
}

/** A proxy that spoils one message from the server: the first for which `spoil` returns a list. */
async function saboteur(t, server, spoil) {
  const proxy = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  t.after(() => proxy.close());
  let done = false;
  proxy.on("connection", (client, request) => {
    const upstream = new WebSocket(server.ws + request.url);
    const opened = once(upstream, "open").catch(() => {});
    client.on("message", (bytes) => opened.then(() => upstream.send(bytes)));
    upstream.on("message", (bytes) => {
      const instead = !done && spoil(bytes, client);
      done ||= Boolean(instead);
      for (const message of instead || [bytes]) client.send(message);
    });
    client.on("close", () => upstream.terminate()).on("error", () => {});
    upstream.on("close", () => client.close()).on("error", () => {});
  });
  await once(proxy, "listening");
  return `http://127.0.0.1:${proxy.address().port}`;
}

/** Spoils the first game action of this kind: `change` edits it, and says how many copies to send. */
const action = (kind, change) => (bytes, client) => {
  const envelope = NT.Envelope.decode(bytes);
  const body = envelope.gameAction?.[kind];
  return body && Array.from({ length: change(body, client) }, () => NT.Envelope.encode(envelope).finish());
};

const FRAME = { x: 5, y: -7, armR: 1, armScaleY: 1, scaleX: -1, anim: 2, held: 0 };
const CHATTER = ["health", "modEvent", "chat", "bank"];

describe("thinwire load noita", { concurrency: 3 }, () => {
  test("signs with the generated secret, and accounts for every delivery", async (t) => {
    const { url, data } = await serve(t);
    const report = await load("noita", url, `--players 4 --rooms 2 --seconds 1 --data ${data}`);
    assertClean(report, ["movement", ...CHATTER]);
    assert.equal(report.delayMs.movement.count, 2 * 4 * 3 * 2);
    assert.ok(report.packetsUp >= 2 && report.packetsDown > 0 && report.wireBytesDown > report.wireBytesUp);
  });

  test("accounts for the deposits in a bank that the server keeps, and leaves no room", async (t) => {
    const server = await lobby(t, { args: ["--keep-runs"] });
    const report = await load("noita", server.url, "--players 4 --rooms 2 --seconds 1", {
      env: { JWT_SECRET: SECRET },
    });
    assertClean(report, ["movement", ...CHATTER]);
    assert.equal(report.delayMs.bank.count, 2 * 4 * 2);
    const visitor = await App.connect(server, "visitor");
    await until(async () => (await visitor.rooms()).length === 0, "the rooms to end");
  });

  test("fills a privileged host's room in groups, from a trace, through two addresses", async (t) => {
    const { url } = await lobby(t, { args: ["--privileged", "Big"] });
    const trace = file([
      { frames: [FRAME, FRAME] },
      { frames: [] },
      { frames: [FRAME, { ...FRAME, x: 1500 }] },
    ]);
    const flags = `--players 36 --seconds 1.5 --layout spread --trace ${trace} --host Big --server ${url}`;
    assertClean(await load("noita", url, flags, { env: { JWT_SECRET: SECRET } }), [
      "movement",
      "position",
      ...CHATTER,
    ]);
  });

  test("sums its threads, and expects deliveries only at its probes", async (t) => {
    const { url } = await lobby(t, { env: { JWT_SECRET: "s" } });
    const flags = "--players 5 --rooms 3 --seconds 1 --secret s --threads 2 --probes 2";
    const report = await load("noita", url, flags);
    assertClean(report, ["movement", ...CHATTER]);
    assert.deepEqual([report.probes, report.delayMs.movement.count], [2, 3 * 2 * 4 * 2]);
    assert.equal(report.generatorLagMs.count, 3 * 5 * 2);
  });

  test("checks its warm-up, and does not time it", async (t) => {
    const { url } = await lobby(t, { env: { JWT_SECRET: "s" } });
    const report = await load(
      "noita",
      url,
      "--players 2 --seconds 3 --warm-up 1.5 --secret s --only-movement",
    );
    assert.deepEqual([report.code, report.received], [0, 12]);
    assert.ok(report.delayMs.movement.count < 12 && report.generatorLagMs.count < 12);
  });

  test("stops every thread when one player is closed", async (t) => {
    const close = action("sPlayerUpdate", (_, client) => (client.close(1013, "bye"), 0));
    const url = await saboteur(t, await lobby(t, { env: { JWT_SECRET: "s" } }), close);
    const flags = "--players 2 --rooms 2 --threads 2 --probes 1 --seconds 1000 --secret s";
    const { code, problems } = await load("noita", url, flags);
    assert.deepEqual([code, /bye \(1013\)/.test(problems)], [1, true]);
  });

  for (const [what, spoil, expected] of [
    ["a lost batch", action("sPlayerMoves", ({ userFrames }) => (userFrames.pop(), 1)), /^1 lost, 0 wrong$/],
    ["an altered batch", action("sPlayerMoves", ({ userFrames }) => (userFrames[0].armR[3]++, 1)), /altered/],
    ["a moved batch", action("sPlayerMoves", ({ userFrames }) => (userFrames[0].xInit++, 1)), /not sent/],
    [
      "a batch trimmed in view",
      action("sPlayerMoves", ({ userFrames }) => {
        const [{ xInit, yInit, userId }] = userFrames;
        userFrames[0] = { xInit, yInit, userId };
        return 1;
      }),
      /only a position/,
    ],
    ["a lost deposit", action("sPlayerAddItem", () => 0), /^1 lost, 0 wrong$/],
    ["a repeated deposit", action("sPlayerAddGold", () => 2), /^0 lost, 1 wrong/],
    [
      "a dropped zero",
      action("sHostItemBank", ({ spells }) => +delete spells[0].usesRemaining),
      /^1 lost, 1 wrong/,
    ],
    [
      "a closed connection",
      action("sPlayerUpdate", (_, client) => (client.close(1013, "bye"), 0)),
      /bye \(1013\)/,
    ],
  ]) {
    test(`fails on ${what}`, async (t) => {
      const url = await saboteur(t, await lobby(t, { env: { JWT_SECRET: "s" } }), spoil);
      const { code, lost, wrong, problems } = await load("noita", url, "--players 2 --seconds 1 --secret s");
      assert.equal(code, 1);
      assert.match([`${lost} lost, ${wrong} wrong`, ...problems].join("; "), expected);
    });
  }

  test("takes a batch whose sender comes first, as Noita Together's own server has it", async (t) => {
    let tagged;
    const url = await saboteur(t, await lobby(t, { env: { JWT_SECRET: "s" } }), (bytes) => {
      const moves = NT.Envelope.decode(bytes).gameAction?.sPlayerMoves?.userFrames;
      tagged = moves?.map(({ userId, ...batch }) =>
        nt.tagPlayerMove(NT.CompactPlayerFrames.encode(batch).finish(), Buffer.from(userId)),
      );
      return tagged;
    });
    assertClean(await load("noita", url, "--players 2 --seconds 1 --secret s --only-movement"), ["movement"]);
    assert.ok(tagged.length > 0);
  });

  test("says why it cannot start", async (t) => {
    const [{ url }, cwd] = [await lobby(t, { env: { JWT_SECRET: "s" } }), folder()];
    for (const [flags, message] of [
      ["--players 2", /no folder thinwire-data.*--secret/],
      ["--players 2 --secret wrong", /token was refused/],
      ["--players 31 --secret s", /--host.*--privileged/],
      [`--players 2 --secret s --trace ${file([{}])}`, /holds no frames/],
      [`--players 2 --secret s --trace ${file([{}, { frames: [{}] }])}`, /line 2: missing field/],
      ["--players 2 --server https://127.0.0.1:1", /--trust FILE and an https:.. server go together/],
      ["--players 2 --trust cert.pem", /go together/],
      ["--players 2 --secret wrong --rooms 3 --threads 3", /token was refused/],
      ["--players 2 --seconds 1 --warm-up 1", /less than --seconds/],
      ["--players 2 --probes 0", /--probes/],
      ["--players 2 --threads 0", /--threads/],
      ["--players 0", /--players/],
      ["--players 2 --seconds NaN", /--seconds/],
      ["--players 2 --server localhost:1", /--server.*http:\/\/HOST:PORT/],
    ]) {
      const { code, stderr } = await load("noita", url, flags, { cwd });
      assert.deepEqual([code > 0, message.test(stderr), readdirSync(cwd)], [true, true, []], stderr);
    }
  });
});

test("thinwire load plays over TLS, with a server that it trusts", async (t) => {
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(folder(), name));
  const request = `req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=load
    -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE`.split(/\s+/);
  const issue = (key, cert) =>
    execFileSync("openssl", [...request, "-keyout", key, "-out", cert], { stdio: "pipe" });
  issue(key, cert);
  issue(`${key}.other`, `${cert}.other`);
  const { url } = await serve(t, { env: { TLS_KEY_FILE: key, TLS_CERT_FILE: cert, JWT_SECRET: "s" } });
  for (const [kind, more] of [
    ["noita", " --only-movement"],
    ["relay", ""],
  ]) {
    const play = (file) => load(kind, url, `--players 2 --seconds 1 --secret s --trust ${file}${more}`);
    assertClean(await play(cert), ["movement"]);
    assert.match((await play(`${cert}.other`)).stderr, /invalid peer certificate/);
    assert.match((await play(key)).stderr, /no (PEM )?certificate/);
    assert.match((await play(`${key}.gone`)).stderr, /cannot read .*gone/);
  }
});

describe("thinwire load relay and rollback", { concurrency: 3 }, () => {
  test("guests move in groups", async (t) => {
    const report = await load(
      "relay",
      (await serve(t)).url,
      "--players 8 --rooms 2 --seconds 1.5 --layout spread",
    );
    assertClean(report, ["movement", "position"]);
    // A player has four in view on average. Of the three others' positions, newer ones may replace some.
    assert.ok(
      report.received > 4 * report.sent && report.received <= 7 * report.sent,
      JSON.stringify(report),
    );
  });

  test("a game with the default batch is played ten times a second, and checked at probes", async (t) => {
    const { url } = await serve(t, { args: ["--games", join(ROOT, "bench/games")] });
    const report = await load("relay", url, "--game default-batch --players 4 --probes 1 --seconds 2");
    assertClean(report, ["movement"]);
    // A busy machine may make a player miss ticks.
    assert.ok(report.sent > 4 * 10 && report.sent <= 4 * 21, `${report.sent} sent`);
    assert.ok(report.received > 0 && report.received < report.sent);
  });

  test("a game that is not like caves is refused", async (t) => {
    const { url } = await serve(t, { args: ["--games", join(ROOT, "tests/sdk/games")] });
    assert.match((await load("relay", url, "--game dots --players 1")).stderr, /the motion of caves/);
    assert.match((await load("relay", url, "--game arena --players 1")).stderr, /is a rollback game/);
  });

  test("players who skip the rules check inputs and no hashes", async (t) => {
    const flags = "--players 3 --probes 2 --seconds 2.5 --changes 10 --skip-rules";
    const report = await load("rollback", (await serve(t)).url, flags);
    assertClean(report, ["input"]);
    assert.equal(report.hashesChecked, 0);
  });

  test("token holders press keys and check hashes", async (t) => {
    const { url } = await lobby(t);
    const report = await load("rollback", url, "--players 3 --seconds 3 --changes 10", {
      env: { JWT_SECRET: SECRET },
    });
    assertClean(report, ["input"]);
    assert.deepEqual([report.received, report.hashesChecked >= 3], [2 * report.sent, true]);
  });

  test("recorded keys are sent only when they change", async (t) => {
    const lines = [
      [90, ""],
      [91, "lh"],
      [95, "l"],
      [900, ""],
    ].map(([frame, input]) => ({ player: 7, frame, input }));
    const report = await load(
      "rollback",
      (await serve(t)).url,
      `--players 2 --seconds 3 --inputs ${file(lines)}`,
    );
    assertClean(report, ["input"]);
    assert.equal(report.sent, 2);
  });

  const [INPUT, MOTION, NOTICE] = [0x11, 0x13, 0x18];
  const flipLast = (bytes) => [bytes.with(-1, bytes.at(-1) ^ 1)];
  // Flipping a bit could give a zero byte, which is malformed, or change the frame of an empty input.
  const otherKeys = ([tag, player, offset, keys]) => [Buffer.of(tag, player, offset, keys === 2 ? 4 : 2)];
  for (const [kind, what, spoil, expected] of [
    ["relay", "lost movement", (bytes) => bytes[0] === MOTION && [], /^[1-9] lost, 0 wrong$/],
    ["rollback", "a lost input", (bytes) => bytes[0] === INPUT && [], /^1 lost/],
    ["rollback", "an altered input", (bytes) => bytes[0] === INPUT && otherKeys(bytes), /input that was not/],
    [
      "rollback",
      "a wrong hash",
      (bytes) => bytes[0] === NOTICE && bytes.length > 6 && flipLast(bytes),
      /hash/,
    ],
  ]) {
    test(`${kind} fails on ${what}`, async (t) => {
      const url = await saboteur(t, await serve(t), spoil);
      const { code, lost, wrong, problems } = await load(kind, url, "--players 2 --seconds 3");
      assert.equal(code, 1);
      assert.match([`${lost} lost, ${wrong} wrong`, ...problems].join("; "), expected);
    });
  }
});
