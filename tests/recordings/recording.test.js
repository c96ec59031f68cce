import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { connect } from "../../sdk/thinwire.js";
import { lobby } from "../noita/app.js";
import { folder, run, serve, until } from "../support/server.js";
import { linesOf } from "./files.js";
import { CHAT, PASSWORD, fly, playArena, playCaves, playNoita, recordings } from "./play.js";

const RECORD = { args: ["--record"] };

const skip = spawnSync("zstd", ["--version"]).error && "the zstd command is not installed";

function assertNoSecrets(t, file, tokens) {
  return t.test("as `zstd -dc` prints it, it holds no token, password or chat", { skip }, () => {
    const text = execFileSync("zstd", ["-dc", file], { encoding: "utf8" });
    assert.ok(text.startsWith('{"thinwireRecording":2,'));
    for (const secret of [PASSWORD, CHAT, ...tokens]) assert.ok(!text.includes(secret), secret);
  });
}

async function verifiedFrames(file) {
  const { code, stdout, stderr } = await run(["replay", file]);
  return code ? stderr : Number(/(\d+) frames, players: 2\. Hashes: \d+, and all match/.exec(stdout)?.[1]);
}

describe("recording", { concurrency: true }, () => {
  test("it is off by default", async (t) => {
    const server = await serve(t);
    await playArena(t, server, 0);
    await server.kill();
    assert.ok(!existsSync(join(server.data, "recordings")));
  });

  test("a rollback room replays to its hashes", async (t) => {
    const server = await serve(t, RECORD);
    const { ann, tokens } = await playArena(t, server);
    await server.kill();
    const [file] = recordings(server);
    assert.match(file, new RegExp(`/arena-${ann.code}-\\d+\\.ndjson\\.zst$`));
    assert.ok((await verifiedFrames(file)) >= 60);
    assert.equal((await run(["replay", file])).stderr, "");
    const kinds = (await linesOf(t, file)).flatMap(({ events = [] }) => events.map(({ type }) => type));
    for (const kind of ["join", "input", "command"]) assert.ok(kinds.includes(kind), kind);
    await assertNoSecrets(t, file, tokens);
  });

  test("after kill -9 it reads up to the cut, and the revived room starts another", async (t) => {
    const server = await serve(t, RECORD);
    const players = await playArena(t, server);
    const [first] = await until(() => recordings(server).length && recordings(server));
    await until(async () => (await verifiedFrames(first)) >= 60);
    const revived = await server.restart("SIGKILL");
    assert.ok((await verifiedFrames(first)) >= 60);
    assert.match((await run(["replay", first])).stderr, /cut short/);

    await fly(players, 60);
    await revived.kill();
    const [, second] = recordings(server);
    assert.ok((await verifiedFrames(second)) >= 30);
    const [, start] = await linesOf(t, second);
    assert.deepEqual([start.players.length, Object.keys(JSON.parse(start.state).ships).length], [2, 2]);
  });

  test("a game that failed fails again on the same line", async (t) => {
    const game = join(folder(), "brittle");
    mkdirSync(game);
    const step = "step(state, { commands }) {\nif (commands.length) state.no.such;\n}";
    writeFileSync(join(game, "game.js"), `export default { commands: { drop: {} }, ${step} };`);
    const server = await serve(t, { args: ["--record", "--games", game] });
    const room = await (await connect(server.url)).join("brittle");
    room.command("drop");
    await until(() => room.status === "closed");
    await server.kill();
    assert.match(await verifiedFrames(recordings(server)[0]), /frame \d+ failed: game\.js:2: TypeError/);
  });

  test("a relay room's movement is recorded", async (t) => {
    const server = await serve(t, RECORD);
    const { tokens } = await playCaves(t, server);
    await server.kill();
    const [file] = recordings(server);
    assert.match((await run(["replay", file])).stdout, /"caves": .* batches, players: 2\./);
    const { batches, frames } = JSON.parse((await run(["analyze", file, "--json"])).stdout);
    assert.ok(batches >= 2 && frames > batches);
    await assertNoSecrets(t, file, tokens);
  });

  test("a Noita run's movement is recorded, every batch of it", async (t) => {
    const server = await lobby(t, RECORD);
    const { tokens } = await playNoita(server, 7);
    await server.kill();
    const [file] = recordings(server);
    const { batches, frames } = JSON.parse((await run(["analyze", file, "--json"])).stdout);
    assert.deepEqual([batches, frames], [7, 14]);
    await assertNoSecrets(t, file, tokens);
  });

  test("--record-max-mib deletes the oldest", async (t) => {
    const data = folder();
    mkdirSync(join(data, "recordings"));
    for (const seconds of [1, 2]) {
      const file = join(data, `recordings/old-${seconds}.ndjson.zst`);
      writeFileSync(file, Buffer.alloc(2 ** 19));
      utimesSync(file, seconds, seconds);
    }
    const server = await serve(t, { data, args: ["--record", "--record-max-mib", "1"] });
    await playArena(t, server, 0);
    await server.kill();
    const files = recordings(server);
    assert.match(files.join(), /^[^,]*arena-[^,]*,[^,]*old-2[^,]*$/);
    assert.ok(files.reduce((sum, file) => sum + statSync(file).size, 0) <= 2 ** 20);
  });

  test("a folder that cannot be written ends the recording, and not the game", async (t) => {
    const data = folder();
    writeFileSync(join(data, "recordings"), "");
    const server = await serve(t, { data, ...RECORD });
    const players = await playArena(t, server, 0);
    await until(() => server.stderr.includes("a recording has ended early"));
    await fly(players, 30);
    assert.equal(players.ann.status, "connected");
  });
});
