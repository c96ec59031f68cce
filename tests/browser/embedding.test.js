// /thinwire-ui.js on pages that the server does not serve.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { build } from "esbuild";
import { guest, host } from "../sdk/harness.js";
import { ROOT, until } from "../support/server.js";
import { SMALL, inEachBrowser, seatOf, serverWithTemplate } from "./harness.js";

const server = await serverWithTemplate();

const script = (from, options) => `
  import { controls, enter } from "${from}";
  globalThis.violations = [];
  addEventListener("securitypolicyviolation", (event) => violations.push(event.violatedDirective));
  globalThis.room = await enter(${JSON.stringify({ game: "caves", ...options })});
  controls({ jump: "Space" }, ({ jump }) => room.send({ jump }));
`;

/** The script with the package's `thinwire/ui` bundled in. */
async function bundle(options) {
  const stdin = { contents: script("thinwire/ui", options), resolveDir: join(ROOT, "sdk") };
  return (await build({ stdin, bundle: true, format: "esm", write: false })).outputFiles[0].text;
}

/** Serves a game's page with this script at /play.html, on an origin of its own, and `around` at any other path. */
async function site(t, code, { policy, around } = {}) {
  const files = {
    "/play.js": ["text/javascript", code],
    "/play.html": ["text/html", '<!doctype html><body><script type="module" src="play.js"></script>'],
  };
  const listener = createServer((request, response) => {
    const [type, body] = files[request.url.split("?")[0]] ?? ["text/html", around];
    const headers = { "content-type": `${type}; charset=utf-8`, "access-control-allow-origin": "*" };
    response.writeHead(200, { ...headers, ...(policy && { "content-security-policy": policy }) }).end(body);
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  t.after(() => listener.close().closeAllConnections());
  return `http://127.0.0.1:${listener.address().port}`;
}

inEachBrowser((open) => {
  test("bundled, under a strict policy, it has its styles and takes a name", async (t) => {
    const policy = `default-src 'self'; script-src 'self' ${server.url}; connect-src ${server.ws} ${server.url} https://127.0.0.1:${server.port}`;
    const url = await site(t, await bundle({ url: server.url, name: "Zoë" }), { policy });
    const owner = await host(t, server, "caves");
    const page = await open(t, `${url}/play.html?level=2&room=${owner.code}`, SMALL);
    const { me } = await seatOf(page);
    await page.keyboard.press("Space");
    await until(() => owner.heard.message.length === 2);
    assert.equal(owner.members.get(me).name, "Zoë");
    await page.getByTitle("Players and settings").click();
    assert.equal(await page.getByLabel("Link").inputValue(), `${url}/play.html?level=2&room=${owner.code}`);
    assert.equal(await page.locator("dialog").evaluate((it) => getComputedStyle(it).borderRadius), "15px");
    assert.equal(await page.getByLabel("Your name").or(page.getByLabel("All games")).count(), 0);
    assert.deepEqual(await page.evaluate("violations"), []);
  });

  test("imported from another origin, it logs in with a token and names another game's room", async (t) => {
    const client = await guest(t, server, { name: "Zoë" });
    const url = await site(t, script(`${server.url}/thinwire-ui.js`, { token: client.token }));
    const page = await open(t, `${url}/play.html?room=${(await host(t, server, "arena")).code}`, SMALL);
    await page.getByText("Its code works in Arena").waitFor();
    await page.getByText("New private room").click();
    await seatOf(page);
    assert.equal(await page.evaluate("room.members.get(room.me).user"), client.user.id);
  });

  test("in a sandboxed iframe, with no storage or forms, it asks for the password and shows the link", async (t) => {
    const owner = await host(t, server, "caves", { password: "sesame" });
    const around = `<iframe sandbox="allow-scripts" width="450" height="330" src="play.html?room=${owner.code}"></iframe>`;
    const page = await open(t, await site(t, await bundle({ url: server.url }), { around }), SMALL);
    const frame = page.frameLocator("iframe");
    await frame.getByLabel("Password").fill("sesame");
    await frame.getByLabel("Password").press("Enter");
    await frame.getByTitle("Players and settings").click();
    assert.match(await frame.getByLabel("Link").inputValue(), new RegExp(`/play.html\\?room=${owner.code}$`));
    await until(() => owner.members.size === 2);
  });
});
