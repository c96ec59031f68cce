import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { App, lobby, logged } from "../noita/app.js";
import { folder, run } from "../support/server.js";

const HOST = "lobby.test";

/** The variables for a new self-signed certificate. */
function certificate() {
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(folder(), name));
  const request = `req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=${HOST}`;
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "pipe" });
  return { TLS_KEY_FILE: key, TLS_CERT_FILE: cert };
}

const trusting = (env) => ({ socket: { ca: readFileSync(env.TLS_CERT_FILE), servername: HOST } });

describe("TLS", { concurrency: true }, () => {
  test("a reader that stops is closed, though TLS has taken all that was queued for it", async (t) => {
    const env = certificate();
    const server = await lobby(t, { env, args: ["--stall-timeout-s", "1"] });
    const [ann, bob] = await Promise.all(
      ["ann", "bob"].map((name) => App.connect(server, name, trusting(env))),
    );
    await bob.join((await ann.create()).id);
    ann.send("cStartRun");
    await bob.take("sHostStart");
    bob.socket.pause();
    const sending = setInterval(() => ann.send("cCustomModEvent", { payload: "x".repeat(4000) }), 10);
    t.after(() => clearInterval(sending));
    await logged(server, /bob.*stopped reading/);
  });

  test("SIGHUP takes a new certificate, keeps connections, and refuses a broken one", async (t) => {
    const [env, renewed] = [certificate(), certificate()];
    const [first, second] = [trusting(env), trusting(renewed)];
    const server = await lobby(t, { env });
    const ann = await App.connect(server, "ann", first);
    const { id } = await ann.create();

    copyFileSync(renewed.TLS_CERT_FILE, env.TLS_CERT_FILE);
    server.kill("SIGHUP");
    await logged(server, /keeping the old certificate.*TLS_KEY_FILE/);
    await App.connect(server, "bob", first);

    copyFileSync(renewed.TLS_KEY_FILE, env.TLS_KEY_FILE);
    server.kill("SIGHUP");
    await logged(server, /reloaded/);
    await assert.rejects(App.connect(server, "cat", first), /self.signed/);
    const cat = await App.connect(server, "cat", second);
    await cat.join(id);
    await ann.heardFrom(cat);
  });

  test("a large bank gets through to a reader that was paused", async (t) => {
    const env = certificate();
    const server = await lobby(t, { env });
    const [ann, bob] = await Promise.all(
      ["ann", "bob"].map((name) => App.connect(server, name, trusting(env))),
    );
    await bob.join((await ann.create()).id);
    bob.socket.pause();
    ann.send("cStartRun");
    ann.send("cHostItemBank", { spells: [{ id: "x".repeat(8 << 20) }] });
    await ann.take("sHostItemBank");
    bob.socket.resume();
    assert.equal((await bob.take("sHostItemBank")).spells[0].id.length, 8 << 20);
  });

  test("TLS_SERVER_NAME refuses clients that ask for another host", async (t) => {
    const server = await lobby(t, { env: { ...certificate(), TLS_SERVER_NAME: HOST } });
    const connect = (servername) =>
      App.connect(server, "ann", { socket: { servername, rejectUnauthorized: false } });
    await assert.rejects(connect("other.test"), /alert/);
    assert.deepEqual(await (await connect(HOST)).rooms(), []);
  });

  test("files that cannot be used stop the start by name", async () => {
    const [env, junk] = [certificate(), join(folder(), "junk.pem")];
    writeFileSync(junk, "not PEM");
    for (const [name, file] of [
      ["TLS_CERT_FILE", junk],
      ["TLS_CERT_FILE", `${junk}.missing`],
      ["TLS_KEY_FILE", junk],
      ["TLS_KEY_FILE", certificate().TLS_KEY_FILE],
    ]) {
      const { code, stderr } = await run(["--listen=127.0.0.1:0"], { env: { ...env, [name]: file } });
      assert.deepEqual([code, stderr.includes(name), stderr.includes(file)], [1, true, true], stderr);
    }
  });
});
