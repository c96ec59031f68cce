// `thinwire new --vite`, from the empty folder to a page on another host.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { MINE, leftEdge, sharedBrowser } from "../browser/harness.js";
import { guest } from "../sdk/harness.js";
import { skip } from "../support/browser.js";
import { hostFiles } from "../support/file-host.js";
import { ROOT, run, serve, until } from "../support/server.js";
import { newProject } from "./project.js";

const open = await sharedBrowser();
const project = await newProject("coins");
project.edit("src/page.ts", "const keys", "Object.assign(globalThis, { room });\nconst keys");

/** Makes an edit, and returns `{line, undo}`. It is undone after test `t` at the latest. */
function edit(t, file, before, after) {
  const line = project.edit(file, before, after);
  let isDone = true;
  const undo = () => {
    if (isDone) project.edit(file, after, before);
    isDone = false;
  };
  t.after(undo);
  return { line, undo };
}

async function succeeds(script) {
  const { code, output } = await project.npm(script);
  assert.equal(code, 0, output);
  return output;
}

/** What `npm run dev` runs. npm itself would not pass on the signal that stops it. */
async function develop(t) {
  const { dev } = JSON.parse(project.read("package.json")).scripts;
  const vite = project.start(project.path(`node_modules/.bin/${dev}`), [
    "--host",
    "127.0.0.1",
    "--port",
    "0",
  ]);
  t.after(() => vite.kill());
  const [, url] = await until(
    () => /Local: +(\S+)\n/.exec(vite.stdout) ?? assert.ok(!vite.ended, vite.stderr),
  );
  return Object.assign(vite, { url });
}

/** Waits until both players of the side-by-side page are in one room, and `holds` for what each sees. */
const bothSee = (page, holds = () => true) =>
  until(async () => {
    const look = () => {
      const { room } = globalThis;
      const { width } = document.querySelector("canvas");
      return { width, code: room.code, ...room.state, ...room.stats };
    };
    const frames = page.mainFrame().childFrames();
    const seen = await Promise.all(frames.map((frame) => frame.evaluate(look).catch(() => {})));
    const isReady = (it) => it && it.code === seen[0].code && holds(it);
    return seen.length === 2 && seen.every(isReady) && seen;
  }, `both players to see ${holds}`);

test("npm test runs the rules' test, and names the line of the source that throws", async (t) => {
  assert.match(await succeeds("test"), /1 passed/);
  const { line } = edit(
    t,
    "src/runner.ts",
    "  const distance",
    '  if (x) throw new Error("tripped");\n  const distance',
  );
  const { code, output } = await project.npm("test");
  assert.equal(code, 1);
  assert.match(output, new RegExp(`tripped\n.*src/runner.ts:${line}:`));
});

test("the examples in docs/games/typescript.md compile, and its test passes", async (t) => {
  const page = readFileSync(`${ROOT}/docs/games/typescript.md`, "utf8");
  const [, ...examples] = [...page.matchAll(/^```ts\n(.*?)^```/gms)].map(([, text]) => text);
  mkdirSync(project.path("src/docs"));
  t.after(() => rmSync(project.path("src/docs"), { recursive: true }));
  for (const file of ["game.ts", "page.ts", "game.test.ts"]) {
    writeFileSync(project.path(`src/docs/${file}`), examples.shift().replace("src/", "src/docs/"));
  }
  assert.deepEqual(examples, []);
  await succeeds("exec --offline tsc");
  assert.match(await succeeds("test"), /Tests +2 passed/);
});

test("a wrong type stops the build", async (t) => {
  edit(t, "src/page.ts", '"dash")', '"leap")');
  const { code, output } = await project.npm("run build");
  assert.notEqual(code, 0);
  assert.match(output, /src\/page\.ts.*"leap"/);
});

test(
  "dev has two players, one with lag, and a shared constant reaches their pages and the rules",
  { skip },
  async (t) => {
    const page = await open(t, (await develop(t)).url);
    const [first] = await bothSee(page, ({ width, coin }) => width === 800 && coin.x === 400);
    await until(async () => (await bothSee(page))[1].roundTripMs >= 150);

    edit(t, "src/shared.ts", "WIDTH = 800", "WIDTH = 6000");
    const [second] = await bothSee(page, ({ width, coin }) => width === 6000 && coin.x === 3000);
    assert.notEqual(second.code, first.code);

    await page.getByRole("button", { name: "Add bot" }).click();
    await bothSee(page, ({ runners }) => Object.keys(runners).length === 3);

    // A change to the page alone keeps the room.
    edit(t, "src/page.ts", "width: WIDTH,", "width: 500,");
    assert.equal((await bothSee(page, ({ width }) => width === 500))[0].code, second.code);
  },
);

test("dev shows each kind of mistake at its line in the source, and recovers", { skip }, async (t) => {
  const broken = edit(t, "src/runner.ts", "const SPEED = 240", "const SPEED = = 240");
  const vite = await develop(t);
  const page = await open(t, vite.url);
  // These pages throw on purpose.
  page.removeAllListeners("pageerror");
  const reported = async (pattern) => {
    await until(() => pattern.test(vite.stderr), `${pattern} in the terminal`).catch(() =>
      assert.fail(vite.stderr),
    );
    await until(async () => {
      const banners = page.frames().map((frame) =>
        frame
          .getByRole("alert")
          .allTextContents()
          .catch(() => ""),
      );
      return pattern.test(await Promise.all(banners));
    }, `${pattern} in the page`);
  };
  await reported(new RegExp(`src/runner.ts:${broken.line}:`));
  broken.undo();
  await bothSee(page);

  const inRules = edit(
    t,
    "src/runner.ts",
    "  const distance",
    '  if (frame > 5) throw new Error("tripped");\n  const distance',
  );
  await reported(new RegExp(`src/runner.ts:${inRules.line}: Error: tripped`));
  inRules.undo();
  const inPage = edit(t, "src/page.ts", "const pen", 'throw new Error("no pen");\nconst pen');
  await reported(new RegExp(`src/page.ts:${inPage.line}: Error: no pen`));
});

test("without the binary, dev says what is missing", async () => {
  const { code, output } = await project.npm("run dev", { THINWIRE_BIN: project.path("absent") });
  assert.equal(code, 1);
  assert.match(output, /cannot run .*absent.*not found.*PATH.*THINWIRE_BIN/);
});

test("the server that dev starts ends with it", async (t) => {
  for (const signal of ["SIGTERM", "SIGKILL"]) {
    const vite = await develop(t);
    const children = `/proc/${vite.pid}/task/${vite.pid}/children`;
    if (!existsSync(children)) return t.skip("this system does not list a process's children");
    const stat = `/proc/${parseInt(readFileSync(children, "utf8"))}/stat`;
    const isRunning = () => existsSync(stat) && /\(thinwire\) [^Z]/.test(readFileSync(stat, "utf8"));
    assert.ok(isRunning());
    await vite.kill(signal);
    await until(() => !isRunning(), `the server to end after ${signal}`);
  }
});

test("the build passes check, which follows its source map, and has no client in its rules", async (t) => {
  const call = "Math.pow(frame, 2) + Math.sin(1) + Math.cbrt(5)";
  const { line } = edit(
    t,
    "src/runner.ts",
    "  const distance",
    `  if (frame === 400) throw new Error(String(${call}));\n  const distance`,
  );
  const check = (frames) => run(["check", "dist/coins", "--frames", frames], { cwd: project.path() });
  await succeeds("run build");
  const rules = project.read("dist/coins/game.js");
  assert.ok(rules.includes(call), "the bundler left the calls of Math to the sandbox");
  assert.doesNotMatch(rules, /WebSocket|\bimport\b/);
  const passed = await check("300");
  assert.equal(passed.code, 0, passed.stderr);
  assert.match((await check("500")).stderr, new RegExp(`[ (]src/runner.ts:${line}:`));
});

/** Opens the built page, and runs to the left edge where a second player sees it. */
async function plays(t, server, url) {
  const page = await open(t, url);
  await until(async () => (await leftEdge(page, MINE)) !== undefined);
  const friend = await (await guest(t, server)).join("coins");
  await page.keyboard.down("ArrowLeft");
  await until(() => friend.final.state.runners[1]?.x === 0);
}

test("the server serves the build", { skip }, async (t) => {
  await succeeds("run build");
  assert.deepEqual(readdirSync(project.path("dist/coins")), [
    "assets",
    "game.js",
    "game.js.map",
    "index.html",
  ]);
  const server = await serve(t, { args: ["--games", "dist"], cwd: project.path() });
  await plays(t, server, `${server.url}/games/coins/`);
});

test("with a url, the built page plays from any folder of another host", { skip }, async (t) => {
  const server = await serve(t, { args: ["--games", "dist"], cwd: project.path() });
  edit(t, "vite.config.ts", 'name: "coins"', `name: "coins", url: "${server.url}"`);
  await succeeds("run build");
  await plays(t, server, await hostFiles(t, project.path("dist/coins")));
});
