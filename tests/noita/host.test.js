// `thinwire noita host`, and the page for friends.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import http from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, test } from "node:test";
import { BINARY, folder, run, serve, until } from "../support/server.js";
import { logIn, player, request } from "../web/site.js";
import { App, lobby } from "./app.js";

/** Starts it, and waits until it has said all that it has to say. */
async function noitaHost(t, args = [], options = {}) {
  const server = await serve(t, { ...options, args: ["noita", "host", ...args] });
  await until(() => server.stdout.includes("Ctrl+C"));
  return server;
}

/** The page for friends, as a visitor gets it who sends these headers. */
async function friendsPage(server, headers) {
  const [response] = await once(http.get(`${server.url}/noita`, { headers }), "response");
  return text(response);
}

const commandOn = (page) => /<pre>\.\/thinwire noita connect (.*?)<\/pre>/.exec(page)[1];
const downloadOn = (page) => /href="(\/noita\/.*?)"/.exec(page)?.[1];
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

describe("thinwire noita host", { concurrency: 2 }, () => {
  // The default address, and what is printed for it, have unit tests that bind nothing.
  test("serves Noita to guests, and nothing else", async (t) => {
    const server = await noitaHost(t);
    const app = await App.connect(server, "", await logIn(server, "guest", "ann"));
    assert.equal((await app.create()).name, "ann's room");
    assert.equal((await request(server, "/")).headers.get("location"), "/noita");
    assert.equal((await request(server, "/games/arena/")).status, 404);
    await assert.rejects(player(t, server, "stranger"), /not open to guests/);
  });

  test("its help shows its own defaults", async () => {
    const help = (await run(["noita", "host", "--help"])).stdout.replace(/\s+/g, " ");
    assert.match(help, /\[default: true\] \[env: THINWIRE_KEEP_RUNS\]/);
    assert.match(help, /Where to listen \[default: 0\.0\.0\.0:4444\]/);
    assert.match(help, /guests may play[^[]* games \[default: noita\]/);
    assert.match(help, /accounts may play[^[]* games \[default: noita\]/);
  });

  test("even the weakest source of settings beats its defaults", async (t) => {
    const cwd = folder();
    const settings = 'listen = "127.0.0.1:0"\nexamples = true\nguests = ["noita", "native"]\n';
    writeFileSync(join(cwd, "thinwire.toml"), settings);
    const server = await noitaHost(t, [], { cwd, listen: null });
    assert.match(server.stdout, /Only this machine can reach/);
    assert.match((await request(server, "/")).text, /Pick a game/);
    assert.equal((await player(t, server, "ann")).user.name, "ann");
  });

  test("takes a setting before its name too", async (t) => {
    const server = await serve(t, { args: ["--env-name", "ours", "noita", "host"] });
    assert.equal((await request(server, "/api/health")).body.env, "ours");
  });

  test("prints the public address, if it has one", async (t) => {
    const { stdout } = await noitaHost(t, ["--public-url", "http://noita.example:4444"]);
    assert.deepEqual(stdout.match(/\S+\/noita\b/g), ["http://noita.example:4444/noita"]);
  });

  for (const [args, cause] of [
    [["--ws-path", "/noita"], /--ws-path: the page for friends/],
    [["--guests", "none", "--accounts", "none"], /--guests: nobody could log in/],
  ]) {
    test(`refuses ${args.join(" ")}`, async () => {
      const { code, stderr } = await run(["noita", "host", "--listen", "127.0.0.1:0", ...args]);
      assert.deepEqual([code, cause.test(stderr)], [1, true], stderr);
    });
  }

  test("offers its own executable, whole or in ranges", async (t) => {
    const server = await noitaHost(t);
    const url = server.url + downloadOn(await friendsPage(server));
    const [whole, binary] = [await fetch(url), readFileSync(BINARY)];
    assert.equal(whole.headers.get("content-disposition"), "attachment");
    assert.equal(sha256(new Uint8Array(await whole.arrayBuffer())), sha256(binary));
    const part = await fetch(url, { headers: { range: "bytes=100-199" } });
    assert.deepEqual(Buffer.from(await part.arrayBuffer()), binary.subarray(100, 200));
  });

  test("gives one address 40 copies an hour, and counts a range by its size", async (t) => {
    const server = await noitaHost(t, ["--trusted-proxy", "127.0.0.1"]);
    const url = server.url + downloadOn(await friendsPage(server));
    const begin = async (options) => {
      const response = await fetch(url, options);
      if (response.status !== 429) await response.body?.cancel();
      return response;
    };
    for (let count = 0; count < 50; count++) {
      assert.equal((await begin({ headers: { range: "bytes=0-99" } })).status, 206);
      assert.equal((await begin({ method: "HEAD" })).status, 200);
    }
    let [copies, last] = [0];
    while (copies < 60 && (last = await begin()).status === 200) copies++;
    assert.ok(copies >= 39 && last.status === 429, `${copies} copies`);
    assert.match(await last.text(), /40 downloads an hour/);
    assert.equal((await begin({ headers: { "x-forwarded-for": "203.0.113.7" } })).status, 200);
  });

  test("no other server offers it, and nor does one with --no-download", async (t) => {
    for (const server of [await serve(t), await noitaHost(t, ["--no-download"])]) {
      const page = await friendsPage(server);
      assert.deepEqual([commandOn(page), downloadOn(page)], [server.url, undefined]);
      assert.equal((await request(server, "/noita/thinwire")).status, 404);
    }
  });
});

describe("the page for friends", { concurrency: 2 }, () => {
  test("names the address that the visitor used, if that is safe in a page and a shell", async (t) => {
    const server = await noitaHost(t);
    for (const host of ["192.168.1.20:4444", "ann-pc.local", "ann_pc:4444"]) {
      assert.equal(commandOn(await friendsPage(server, { host })), `http://${host}`);
    }
    const ipv6 = "[2001:db8::7]:4444";
    assert.equal(commandOn(await friendsPage(server, { host: ipv6 })), `'http://${ipv6}'`);
    for (const host of ["<img src=x>", "a;reboot", "$(reboot)", "a&b", "x".repeat(300)]) {
      assert.equal(commandOn(await friendsPage(server, { host })), "http://localhost");
    }
  });

  test("names the public address on loopback, where friends can only come through a proxy", async (t) => {
    const server = await noitaHost(t, ["--public-url", "https://noita.example"]);
    for (const headers of [{ host: "noita.example" }, {}]) {
      assert.equal(commandOn(await friendsPage(server, headers)), "https://noita.example");
    }
  });

  test("has commands that a shell runs from the program's folder", async (t) => {
    const page = await friendsPage(await noitaHost(t));
    const programs = [...page.matchAll(/<pre>(\S+)/g)].map(([, program]) => program);
    assert.deepEqual(programs, ["./thinwire", "./thinwire"]);
  });

  test("is absent where another site logs players in", async (t) => {
    assert.equal((await request(await lobby(t), "/noita")).status, 404);
  });

  test("gives way to WS_PATH=/noita", async (t) => {
    const server = await serve(t, { env: { WS_PATH: "/noita" } });
    const { token } = await logIn(server, "guest", "ann");
    assert.deepEqual(await (await App.connect(server, "", { token, path: "/noita" })).rooms(), []);
  });
});
