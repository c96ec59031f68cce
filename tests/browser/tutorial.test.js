// Follows docs/tutorial.md in an empty folder. A `diff FILE` block is an edit, and `wrong` marks a mistake.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { newGame } from "../games/workshop.js";
import { guest } from "../sdk/harness.js";
import { skip } from "../support/browser.js";
import { ROOT, run, serve, until } from "../support/server.js";
import { loadRules } from "../../sdk/thinwire/sandbox.js";
import { sharedBrowser } from "./harness.js";

const tutorial = readFileSync(`${ROOT}/docs/tutorial.md`, "utf8");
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
  const steps = tutorial.split(/^## /m).map(editsIn);
  assert.equal(steps.flat().length, tutorial.match(/^```diff/gm).length);
  for (const edits of steps.filter(({ length }) => length)) {
    for (const { file, before, after } of edits) game.edit(file, before, after);
    const { code, stderr } = await check();
    assert.equal(code, edits[0].isWrong ? 1 : 0, stderr);
    if (!edits[0].isWrong) continue;
    assert.match(stderr, /frame \d+ .*state\.coin\.number/);
    for (const { file, before, after } of edits) game.edit(file, after, before);
  }
});

test("a dash takes one coin, the fifth wins, and play starts again three seconds later", async () => {
  const rules = await loadRules(game.read("game.js"));
  const state = rules.setup(1);
  const players = [1, 2].map((id) => ({ id, name: `player ${id}`, user: "" }));
  const rest = { left: false, right: false, up: false, down: false };
  let frame = 0;
  const advance = (frames, events) => {
    const quiet = {
      seed: 1,
      frameRate: 30,
      players,
      joiners: [],
      leavers: [],
      commands: [],
      inputs: { 1: rest, 2: rest },
    };
    for (const end = frame + frames; frame < end; frame++)
      rules.advance(state, { ...quiet, frame, ...events });
  };
  const scores = () => Object.values(state.runners).map(({ score }) => score);
  advance(1, { joiners: [1, 2] });
  for (const { id } of players) Object.assign(state.runners[id], { x: 50, y: 500, score: 3 });

  const dash = { commands: [{ player: 1, name: "dash", argument: null }] };
  advance(20, dash);
  assert.deepEqual([scores(), state.winner], [[4, 2], null]);
  advance(20, dash);
  assert.deepEqual([scores(), state.winner.id], [[5, 1], 1]);
  advance(90);
  assert.deepEqual([scores(), state.winner], [[0, 0], null]);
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
