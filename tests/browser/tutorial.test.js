// Follows docs/games/tutorial.md in an empty folder. A `diff FILE` block is an edit, and `wrong` marks a mistake.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { newGame } from "../games/workshop.js";
import { guest } from "../sdk/harness.js";
import { skip } from "../support/browser.js";
import { hostFiles } from "../support/file-host.js";
import { ROOT, folder, run, serve, until } from "../support/server.js";
import { loadGame } from "../../sdk/thinwire-testing.js";
import { SMALL, sharedBrowser } from "./harness.js";

const tutorial = readFileSync(`${ROOT}/docs/games/tutorial.md`, "utf8");
const [making, shipping] = tutorial.split("## Ship it");
const commands = [...tutorial.matchAll(/^thinwire (.+)$/gm)].map(([, line]) => line.split(" "));
/** The arguments of the tutorial's command that starts so. */
const command = (first) => commands.find((args) => args[0] === first);

const open = await sharedBrowser();
const game = await newGame(command("new")[1]);
const check = () => run([...command("check"), "--frames", "1000"], { cwd: game.cwd });

/** Each edit in some of the tutorial's text. */
function editsIn(text) {
  return [...text.matchAll(/^```diff (\S+)( wrong)?\n(.*?)^```/gms)].map(([, file, isWrong, lines]) => {
    const without = (sign) => lines.replace(new RegExp(`^\\${sign}.*\n`, "gm"), "").replace(/^./gm, "");
    return { file, isWrong, before: without("+"), after: without("-") };
  });
}

test("the game passes its check after each step, and the mistake is caught", async () => {
  const steps = making.split(/^## /m).map(editsIn);
  assert.equal(steps.flat().length + editsIn(shipping).length, tutorial.match(/^```diff/gm).length);
  for (const edits of steps.filter(({ length }) => length)) {
    for (const { file, before, after } of edits) game.edit(file, before, after);
    const { code, stderr } = await check();
    assert.equal(code, edits[0].isWrong ? 1 : 0, stderr);
    if (!edits[0].isWrong) continue;
    assert.match(stderr, /frame \d+ .*state\.coin\.number/);
    for (const { file, before, after } of edits) game.edit(file, after, before);
  }
});

test("a dash takes one coin, the fifth wins once, and play starts again three seconds later", async () => {
  const room = (await loadGame(game.path())).createRoom();
  const [thief] = [room.join(), room.join()];
  const scores = () => Object.values(room.state.runners).map(({ score }) => score);
  const dash = () => {
    for (let frame = 0; frame < 20; frame++) {
      thief.command("dash");
      room.step();
    }
  };
  room.step();
  for (const runner of Object.values(room.state.runners)) Object.assign(runner, { x: 50, y: 500, score: 3 });

  dash();
  assert.deepEqual([scores(), room.state.winner], [[4, 2], null]);
  dash();
  assert.deepEqual([scores(), room.state.winner.id], [[5, 1], 1]);
  room.step(90);
  assert.deepEqual([scores(), room.state.winner, room.results], [[0, 0], null, [{ winner: 1 }]]);
  assert.deepEqual(room.state.crowns, { 1: true });
  thief.leave();
  room.step();
  assert.deepEqual(room.state.crowns, {});
});

test("the tutorial's own test passes, and fails without the leaderboard's score", async () => {
  const [, file, text] = /^```js (\S+)\n(.*?)^```/ms.exec(tutorial);
  writeFileSync(join(game.cwd, file), text);
  assert.equal((await run(command("sdk"), { cwd: game.cwd })).code, 0);
  const args = /^node (.+)$/m.exec(tutorial)[1].split(" ");
  const runTest = () => run(args, { cwd: game.cwd, program: process.execPath });
  const { code, stdout } = await runTest();
  assert.equal(code, 0, stdout);
  game.edit("game.js", '"wins", 1', '"wins", 2');
  assert.equal((await runTest()).code, 1);
  game.edit("game.js", '"wins", 2', '"wins", 1');
});

test("the finished game is listed, and its page dashes", { skip }, async (t) => {
  const server = await serve(t, { args: command("--games").slice(0, 2), cwd: game.cwd });
  const page = await open(t, server.url);
  const friend = await (await guest(t, server)).join("coins");
  await page.getByLabel("Play coins").click();
  await until(async () => {
    await page.keyboard.press("Space");
    return friend.final.state.runners[2]?.dashedAt > 0;
  });
});

/** Makes a page note the text that it draws and the sounds that it starts. */
function noteOutput() {
  const { fillText } = CanvasRenderingContext2D.prototype;
  const { start } = OscillatorNode.prototype;
  const output = (globalThis.output = { texts: new Set(), beeps: [] });
  CanvasRenderingContext2D.prototype.fillText = function (text, ...place) {
    output.texts.add(text);
    fillText.call(this, text, ...place);
  };
  OscillatorNode.prototype.start = function () {
    output.beeps.push(this.frequency.value);
    start.call(this);
  };
}

test(
  "shipped with TLS and its page elsewhere, a win beeps once and outlasts a restart",
  { skip },
  async (t) => {
    const request =
      "req -x509 -nodes -newkey rsa:2048 -subj /CN=127.0.0.1 -keyout privkey.pem -out fullchain.pem";
    execFileSync("openssl", request.split(" "), { cwd: game.cwd, stdio: "pipe" });
    const flags = commands.find((args) => args.includes("--tls-key-file")).join(" ");
    const args = flags.replace(/ --listen \S+/, "").split(" ");
    // A runner starts just below the coin, so that one key wins.
    game.edit(
      "game.js",
      "x: 100 + random() * 600, y: 300 + random() * 250",
      "x: 400, y: saved.crown ? 500 : 190",
    );
    let server = await serve(t, { args, cwd: game.cwd, data: null });

    for (const { file, before, after } of editsIn(shipping)) game.edit(file, before, after);
    const copy = folder();
    for (const file of ["index.html", "page.css", "page.js"]) {
      writeFileSync(join(copy, file), game.read(file).replaceAll("https://play.example.com", server.url));
    }
    const address = await hostFiles(t, copy);
    const page = await open(t, undefined, { ...SMALL, ignoreHTTPSErrors: true });
    await page.addInitScript(noteOutput);
    const draws = (pattern) =>
      page.waitForFunction(
        (source) => [...globalThis.output.texts].join("\n").match(RegExp(source, "m")),
        pattern,
      );
    await page.goto(`${address}?options={"goal":7}`);
    await page.getByText("options that the game does not have").waitFor();
    await page.goto(`${address}?options={"goal":1}`);
    await draws(": 0$");
    await page.keyboard.down("ArrowUp");
    await draws("wins!");
    await page.keyboard.up("ArrowUp");
    assert.deepEqual(await page.evaluate(() => globalThis.output.beeps), [880]);

    await page.goto("about:blank");
    await server.kill();
    server = await serve(t, { args, cwd: game.cwd, data: null, listen: `127.0.0.1:${server.port}` });
    await page.goto(`${address}?new`);
    await draws("👑");
    await draws(": 1$");
  },
);
