// A rollback game's rules load wherever its page lives.

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { host, sharedServer } from "../sdk/harness.js";
import { folder, serve, until } from "../support/server.js";
import { BUNDLERS, project } from "./bundlers.js";
import { inEachBrowser } from "./harness.js";

const rules = (version) => `export default {
  input: { run: "flag" },
  commands: { crash: {} },
  setup: () => ({}),
  step(state, { inputs, commands }) {
    if (commands.length) setTimeout();
    // Only the stand-ins give these results.
    const isConfined = [1, 2, 3].sort(() => -1).join() === "1,2,3" && "a".localeCompare("B") > 0 && Date.now() < 1e9;
    if (Object.values(inputs).some(({ run }) => run)) state.ran = isConfined ? "${version}" : "not confined";
  },
};`;

/** A page's script. It shows which version of the rules it predicted with, or else why it could not. */
const player = (sdk, options = "", target = '"probe"') => `import { connect } from "${sdk}";

async function play() {
  const room = await (await connect(${options})).join(${target});
  setInterval(() => (globalThis.hasUsedWebTransport ||= room.stats.transport === "webtransport"), 10);
  room.setInput({ run: true });
  while (!room.state.ran) await new Promise((resolve) => setTimeout(resolve, 10));
  return room.state === room.final.state ? "predicted nothing" : room.state.ran;
}
play()
  .catch((error) => error.code + ": " + error.message)
  .then((text) => document.body.append(Object.assign(document.createElement("output"), { textContent: text })));`;

const page = (policy) => `<!doctype html><meta charset="utf-8">
${policy ? `<meta http-equiv="Content-Security-Policy" content="${policy}">` : ""}
<body><script type="module" src="main.js"></script>`;

const outcome = (place) => place.locator("output").textContent();

/** A folder with the game `probe`, whose own page has this policy. */
function games(policy, script = player("/thinwire.js", "", "")) {
  const path = folder();
  const write = (file, text) => writeFileSync(join(path, "probe", file), text);
  mkdirSync(join(path, "probe"));
  write("game.js", rules("première"));
  write("index.html", page(policy));
  write("main.js", script);
  return { path, write };
}

const server = await sharedServer({ args: ["--games", games().path] });
const ADDRESS = JSON.stringify(server.url);
const PROXY_PATH = "/.proxy/thinwire";

/** Another origin, with these files. Like Discord, it passes WebSockets under `PROXY_PATH` on to the server. */
async function site(t, files) {
  const web = createServer(({ url }, response) => {
    const type = url.endsWith(".js") ? "text/javascript" : "text/html";
    // A sandboxed iframe has no origin, so even its own modules need CORS.
    response.writeHead(files[url] ? 200 : 404, { "content-type": type, "access-control-allow-origin": "*" });
    response.end(files[url]);
  });
  web.on("upgrade", ({ url, headers }, client) => {
    if (!url.startsWith(PROXY_PATH)) return client.destroy();
    const upstream = connect(server.port, "127.0.0.1");
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    upstream.write(`GET ${url.slice(PROXY_PATH.length)} HTTP/1.1\r\n${lines.join("")}\r\n`);
    client.on("error", () => upstream.destroy()).pipe(upstream);
    upstream.on("error", () => client.destroy()).pipe(client);
  });
  await once(web.listen(0, "127.0.0.1").unref(), "listening");
  t.after(() => web.close());
  return `http://127.0.0.1:${web.address().port}/`;
}

/** A site whose page runs `script` under a policy. */
const siteWith = (t, script, policy) => site(t, { "/": page(policy), "/main.js": script });

const root = project(player("thinwire", `globalThis.address ?? ${ADDRESS}`));
const builds = {};
for (const [name, build] of Object.entries(BUNDLERS)) builds[name] = await build(root);
const bundle = builds.webpack.script;

for (const [name, { warnings }] of Object.entries(builds)) {
  test(`${name} builds the package with no warning`, () => assert.deepEqual(warnings, []));
}

inEachBrowser((open) => {
  for (const [name, { script }] of Object.entries(builds)) {
    test(`built by ${name}`, async (t) => {
      assert.equal(await outcome(await open(t, await siteWith(t, script))), "première");
    });
  }

  test("a bundle of one file gets WebTransport from the server, under the policy that the manual gives", async (t) => {
    const policy = `script-src 'self' blob: ${server.url}; connect-src ${server.ws} https://127.0.0.1:${server.port}`;
    const page = await open(t, await siteWith(t, builds.Vite.script, policy));
    await page.waitForFunction(() => globalThis.hasUsedWebTransport);
  });

  for (const sources of ["'self' blob:", "'self' data:"]) {
    test(`under script-src ${sources}`, async (t) => {
      const url = await siteWith(t, bundle, `script-src ${sources}; connect-src ${server.ws}`);
      assert.equal(await outcome(await open(t, url)), "première");
    });
  }

  test("on another origin, under a policy that allows only the server's scripts", async (t) => {
    const url = await siteWith(t, player(`${server.url}/thinwire.js`), `script-src 'self' ${server.url}`);
    assert.equal(await outcome(await open(t, url)), "première");
  });

  test("under a policy that allows no way, the error names what to add", async (t) => {
    assert.match(
      await outcome(await open(t, await siteWith(t, bundle, "script-src 'self'"))),
      /^fault: cannot load the rules of probe: .*Content-Security-Policy needs blob: in script-src$/,
    );
  });

  test("as a Discord Activity: in an iframe, under its policy and through its proxy", async (t) => {
    const script = `globalThis.address = location.origin + "${PROXY_PATH}";${bundle}`;
    const activity = await siteWith(t, script, "default-src 'self'; script-src 'self' 'unsafe-eval' blob:");
    const url = await site(t, {
      "/": `<iframe sandbox="allow-scripts allow-same-origin" src="${activity}"></iframe>`,
    });
    assert.equal(await outcome((await open(t, url)).frameLocator("iframe")), "première");
  });

  test("in sandboxed iframes, which have no origin, by each kind of URL", async (t) => {
    const frames = [];
    for (const source of ["data:", "blob:", server.url]) {
      const files = { "/main.js": bundle };
      const url = await site(t, files);
      files["/"] = page(`script-src ${url} ${source}`);
      frames.push(`<iframe sandbox="allow-scripts" src="${url}"></iframe>`);
    }
    const parent = await open(t, await site(t, { "/": frames.join("") }));
    for (const frame of await parent.locator("iframe").all()) {
      assert.equal(await outcome(frame.contentFrame()), "première");
    }
  });

  for (const policy of ["script-src 'self'", "default-src 'self'"]) {
    test(`served by us under ${policy}, a page gets its own room's version`, async (t) => {
      const { path, write } = games(policy);
      const server = await serve(t, { args: ["--games", path] });
      const { code } = await host(t, server, "probe", { unlisted: true });
      write("game.js", rules("seconde"));
      const tab = await open(t, `${server.url}/games/probe/`);
      assert.equal(await outcome(tab), "seconde");
      await tab.goto(`${server.url}/games/probe/?room=${code}`);
      assert.equal(await outcome(tab), "première");
    });
  }

  for (const sources of ["'self' data:", "'self' blob:", "'self'"]) {
    test(`under script-src ${sources}, rules have no timers, and thinwire dev names their line`, async (t) => {
      // The command is never sent, so the server's copy of the rules does not fail too.
      const script = `import { connect } from "/thinwire.js";
        const room = await (await connect()).join();
        WebSocket.prototype.send = () => {};
        room.command("crash");
        setInterval(() => room.state, 10);`;
      const { path } = games(`script-src ${sources}`, script);
      const server = await serve(t, { args: ["dev", "probe"], cwd: path, data: null });
      const tab = await open(t);
      // This error is meant.
      tab.removeAllListeners("pageerror");
      await tab.goto(`${server.url}/games/probe/`);
      await until(() => server.stderr.includes("setTimeout differs"), "the page's report");
      assert.match(server.stderr, /probe\/game\.js:6: Error: setTimeout differs/);
      assert.doesNotMatch(server.stderr, /a game failed/);
    });
  }
});
