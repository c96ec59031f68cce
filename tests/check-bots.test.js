// `thinwire check` plays with the game's `bot`, and says what it could not reach.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { folder, run } from "./support/server.js";

const READY_UP = '(state, me) => ({ commands: state.ready[me] ? [] : [{ name: "ready", argument: "yes" }] })';

/** Checks a game that runs `play` only while two or more players are all ready. The bot is on line 2. */
function check({ bot = READY_UP, play = "", rest = "" }, ...flags) {
  const cwd = folder();
  const text = `export default {
    bot: ${bot},
    maxPlayers: 4,
    input: { up: "flag", aim: { range: [0, 9] } },
    commands: { ready: {}, kick: { maxBytes: 20 }, wave: {} },
    setup: () => ({ ready: {}, played: 0, kicks: 0 }),
    join: (state, { id }) => void (state.ready[id] = false),
    leave: (state, { id }) => delete state.ready[id],
    step(state, context) {
      const { commands, inputs, players } = context;
      for (const { name, player, argument } of commands) if (name === "ready") state.ready[player] = argument === "yes";
      if (players.length < 2 || !Object.values(state.ready).every(Boolean)) return;
      state.played++;
      state.kicks += commands.filter(({ name }) => name === "kick").length;
      ${play}
    },
    ${rest}
  };`;
  writeFileSync(join(cwd, "game.js"), text);
  return run(["check", ...(flags.includes("--frames") ? [] : ["--frames", "300"]), ...flags], { cwd });
}

describe("thinwire check with a bot", { concurrency: 2 }, () => {
  test("a throw behind a ready-up is found on every seed", async () => {
    const play = 'if (state.played === 150) throw new Error("full time");';
    for (const seed of ["1", "2", "3", "4", "5"]) {
      const { code, stderr } = await check({ play }, "--seed", seed);
      assert.match(stderr, /frame 150 failed: .*full time[^]*in a room of 4 bots/);
      assert.equal(code, 1);
    }
    const { code, stdout } = await check({ play, bot: "undefined" });
    assert.match(stdout, /has no `bot`/);
    assert.equal(code, 0);
  });

  test("a released game's own method named `bot` does not fail it", async () => {
    const cwd = folder();
    const game = (step) =>
      `export default { setup: () => ({ x: 0 }), bot: (state) => state.x++, step(state) { ${step} } };`;
    writeFileSync(join(cwd, "game.js"), game("this.bot(state);"));
    const helper = await run(["check", "--frames", "20"], { cwd });
    assert.match(helper.stderr, /^warning: the rules call `bot` themselves.*must not change the state/);
    writeFileSync(join(cwd, "game.js"), game(""));
    assert.deepEqual([helper.code, (await run(["check", "--frames", "20"], { cwd })).code], [0, 1]);
  });

  test("the times are those of play, and not of the lobby", async () => {
    const play = "for (let i = 0; i < 50_000; i++) state.kicks ^= i;";
    const microseconds = async (bot) => {
      const [, time, unit] = /A frame takes ([\d.]+)(.)s/.exec(
        (await check({ play, bot }, "--frames", "100")).stdout,
      );
      return time * { n: 1e-3, µ: 1, m: 1e3 }[unit];
    };
    assert.ok((await microseconds(READY_UP)) > 3 * (await microseconds("undefined")));
  });

  test("in play it also tries leaving, and commands that no bot sends", async () => {
    for (const play of [
      'if (state.kicks > 20) throw new TypeError("no bot kicks");',
      'if (players[0].id > 4) throw new TypeError("all the first have left");',
    ]) {
      const { stderr } = await check({ play }, "--frames", "6000");
      assert.match(stderr, /frame [45]\d{3} failed: .*TypeError[^]*in a room of 4 bots/);
    }
  });

  test("the rules get the bot's input, and it gets its player, the frame and random numbers", async () => {
    const bot = `(state, me, { frame, random }) =>
      ({ ...(${READY_UP})(state, me), input: { aim: me % 10, up: frame > 50 && random() < 0.5 } })`;
    const play = `if (state.played < 100) console.log(inputs[1].aim, inputs[2].aim, inputs[1].up, inputs[2].up);`;
    const lines = (await check({ bot, play })).stderr.split("\n").filter((line) => line.startsWith("["));
    const held = (from, to) => new Set(lines.slice(from, to).map((line) => line.replace(/.*\] /, "")));
    assert.deepEqual(held(0, 50), new Set(["1 2 false false"]));
    assert.equal(held(50, 99).size, 4);
  });

  test("it names the commands that never changed the state", async () => {
    const idle = async (game) =>
      [...(await check(game, "--frames", "900")).stderr.matchAll(/command (\w+) never changed/g)].map(
        (it) => it[1],
      );
    assert.deepEqual(await idle({}), ["wave"]);
    const play = 'if (commands.some(({ name }) => name === "wave")) context.emit("wave");';
    assert.deepEqual(await idle({ play }), []);
    assert.deepEqual(await idle({ bot: "undefined" }), ["kick", "ready", "wave"]);
  });

  test("it fills a room of 200", async () => {
    const { stdout } = await check({ rest: "maxPlayers: 200" }, "--frames", "400");
    assert.match(stdout, /up to 200 bots.*\n.*up to 200 players/);
  });

  for (const [bot, error] of [
    ["(state) => { state.played++; }", /game\.js:2: TypeError: `bot` must not change the state: 'played'/],
    ["(state) => { delete state.ready[1]; }", /game\.js:2: TypeError: `bot` must not change the state/],
    ["(state) => state.ball.x", /game\.js:2: TypeError: cannot read property 'x'/],
    ["() => { for (;;); }", /the game ran for over 1s/],
    ["() => ({ up: true })", /returned \{"up":true\}, but it must return \{ input, commands/],
    ['() => ({ commands: ["kick"] })', /but it must return \{ input, commands: \[\{ name, argument \}\] \}/],
    ["async () => ({})", /`bot` must not be async/],
    ["() => ({ input: { down: true } })", /but the game declares no input named down/],
    ["() => ({ input: { aim: NaN } })", /but the input aim must be a number from 0 to 9/],
    ['() => ({ commands: [{ name: "jump" }] })', /but the game declares no command named jump/],
    ['() => ({ commands: [{ name: "kick" }, { name: "kick" }] })', /but the perFrame of kick is 1/],
    [
      '() => ({ commands: [{ name: "kick", argument: "x".repeat(19) }] })',
      /has 21 bytes, and its maxBytes is 20/,
    ],
  ]) {
    test(`a wrong bot is named: ${bot}`, async () => {
      const { code, stderr } = await check({ bot });
      assert.match(stderr, /^error: the bot of player 1 failed on frame 1: /);
      assert.match(stderr, error);
      assert.equal(code, 1);
    });
  }
});

describe("thinwire check, with what enters and leaves the rules", { concurrency: 2 }, () => {
  const SETUP = "setup: ({ options }) => ({ ready: {}, played: 0, kicks: 0, options })";
  const optionsTried = async (options) => {
    const { stdout } = await check({ rest: `options: ${options}, ${SETUP}` }, "--frames", "20");
    return [...stdout.matchAll(/bots and the options (.*}):/g)].map(([, json]) =>
      Object.values(JSON.parse(json)),
    );
  };

  test("it tries every combination of a few options, and every value of many", async () => {
    const few = await optionsTried('{ map: ["a", "b"], limit: { range: [1, 9] } }');
    assert.equal(few.join(" "), "a,1 b,1 a,5 b,5 a,9 b,9");
    const many = await optionsTried('{ map: ["a", "b", "c", "d"], fog: "flag", limit: { range: [1, 9] } }');
    assert.equal(many.join(" "), "a,false,1 b,true,5 c,false,9 d,true,1");
  });

  for (const [name, game, error] of [
    [
      "a throw that needs an option and a ready-up",
      {
        rest: `options: { map: ["a", "b"] }, ${SETUP}`,
        play: 'if (state.played > 99 && state.options.map === "b") throw 1;',
      },
      /frame \d+ failed[^]*a room of 4 bots and the options \{"map":"b"\}/,
    ],
    [
      "saved data that the game cannot read back",
      {
        rest: "join(state, { id, saved }) { state.ready[id] = false; saved.hat?.trim(); }",
        play: "if (state.played === 199) context.save(players[0].id, { hat: 7 });",
      },
      /TypeError[^]*player \d+ had saved \{"hat":7\}/,
    ],
    [
      "saved data that grows",
      { play: "context.save(players[0].id, { [state.played]: 'x'.repeat(100) });" },
      /`save` on frame \d+: with what was saved before, .* the limit is 8192/,
    ],
    ["too many results", { play: "context.report({});" }, /`report` on frame \d+: the limit is 20 results/],
    ["a board that is not declared", { play: 'context.score(1, "wins", 1);' }, /no leaderboard named "wins"/],
    [
      "a large effect",
      { play: 'context.emit("a", "x".repeat(2000));' },
      /`emit` on frame \d+: .*limit is 1024/,
    ],
    [
      "an effect that a long name makes too large",
      { rest: "step(state, { players, emit }) { for (const { name } of players) emit(name.repeat(9)); }" },
      /`emit` on frame \d+: .*limit is 1024/,
    ],
    [
      "an owner who is taken to be the first player",
      { rest: "step(state, { owner, players }) { if (owner !== (players[0]?.id ?? 0)) throw 'not first'; }" },
      /not first[^]*became the owner/,
    ],
    [
      "a listing that throws in play",
      { rest: "listing: (state) => ({ x: state.played > 50 && state.ball.x })" },
      /after frame 51, .*game\.js:\d+: TypeError.*\n {4}at listing/,
    ],
    [
      "a wrong listing",
      { rest: "listing: () => ({ open: 1 })" },
      /after `setup`, `listing` gave 1 for `open`/,
    ],
    [
      "a listing that changes the state",
      { rest: "listing: (state) => ({ n: state.kicks++ })" },
      /`listing` changed the state.*state\.kicks should be 0 but is 1/,
    ],
  ]) {
    test(`it catches ${name}`, async () => {
      const { code, stderr } = await check(game, "--frames", "700");
      assert.match(stderr, error);
      assert.equal(code, 1);
    });
  }
});
