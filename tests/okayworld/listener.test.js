import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { folder, run, until } from "../support/server.js";
import { PLAYSETS_FILE, ask } from "./client.js";
import { host, serveOkayworld } from "./host.js";

const PRELOGIN = { k: "prelogin" };

/** A certificate for 127.0.0.1, and the flags that serve it. */
function certificate() {
  const [cert, key] = ["cert.pem", "key.pem"].map((name) => join(folder(), name));
  const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...request.split(" "), "-out", cert, "-keyout", key], { stdio: "pipe" });
  return { ca: readFileSync(cert), flags: ["--tls-cert-file", cert, "--tls-key-file", key] };
}

function start(playsets, flags = []) {
  const listen = ["--listen", "127.0.0.1:0", "--okayworld-listen", "127.0.0.1:0"];
  return run([...listen, "--playsets", playsets, ...flags]);
}

describe("the okayworld listener", { concurrency: true }, () => {
  test("over TLS it takes only the pages of the sites that are named", async (t) => {
    const { ca, flags } = certificate();
    assert.match((await start(PLAYSETS_FILE, flags)).stderr, /needs --okayworld-origin/);
    const { url } = await host(t, { args: [...flags, "--okayworld-origin", "https://game.example/"] });
    assert.match(url, /^wss:/);
    assert.equal((await ask(url, PRELOGIN, { ca, origin: "https://game.example" })).k, "U");
    for (const origin of [undefined, "http://game.example", "https://game.example.test", "null"]) {
      await assert.rejects(ask(url, PRELOGIN, { ca, origin }), /403/);
    }
  });

  test("without TLS and with no site named, any page will do", async (t) => {
    assert.equal((await ask((await host(t)).url, PRELOGIN, { origin: "null" })).k, "U");
  });

  test("a playsets file that is wrong stops the start, and is named with its line", async () => {
    for (const [text, error] of [
      ["let a = 1;\nlet b = ;", /playsets\.js:2: SyntaxError/],
      ["\n\nregisterPlayset({ getName: () => 'a' });", /playsets\.js:3: .*applyConnect/],
      ["", /never calls registerPlayset/],
    ]) {
      const file = join(folder(), "playsets.js");
      writeFileSync(file, text);
      const { code, stderr } = await start(file);
      assert.match(stderr, error);
      assert.equal(code, 1);
    }
  });

  test("a server with no instances says how to get some, and has no default account", async (t) => {
    const server = await serveOkayworld(t, join(folder(), "data"));
    await until(() => server.stderr.includes("thinwire import okayworld"));
    assert.deepEqual(await ask(server.url, PRELOGIN), { k: "U", l: [] });
    assert.match((await ask(server.url, { k: "getMyConfig", u: "admin1", p: "changeme" })).e, /wrong/);
  });
});
