// When and where the server has WebTransport, and what it reports of it. Its client is `thinwire load`.

import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { logged } from "../noita/app.js";
import { serveWithBadUdp } from "../support/bad-udp.js";
import { folder, run, serve } from "../support/server.js";
import { TOKEN, bearer, figures, request } from "../web/site.js";

const ALWAYS = ["--webtransport", "always"];
const env = { THINWIRE_ADMIN_TOKEN: TOKEN };

async function load(server, kind = "relay", flags = []) {
  const size = ["--players", "4", "--seconds", "2"];
  const { code, stdout, stderr } = await run([
    "load",
    kind,
    "--server",
    server.url,
    ...size,
    "--json",
    ...flags,
  ]);
  assert.equal(code, 0, stdout + stderr);
  return JSON.parse(stdout);
}

/** The UDP address in a server's log, if there is one. */
async function udpAddress(server) {
  await logged(server, /listening url=/);
  return /listening for WebTransport udp=(\S+)/.exec(server.stderr)?.[1];
}

describe("WebTransport", { concurrency: 2 }, () => {
  test("it is on the listener's port, unless that stands in for Noita's server or it is turned off", async (t) => {
    const cwd = folder();
    writeFileSync(join(cwd, "thinwire.toml"), "webtransport = false\n");
    const noita = { JWT_SECRET: "a secret" };
    for (const [options, isOn] of [
      [{}, true],
      [{ args: ["--webtransport", "off"] }, false],
      [{ cwd }, false],
      [{ env: noita }, false],
      [{ args: ["noita", "host"] }, false],
      [{ env: { ...noita, THINWIRE_WEBTRANSPORT: "auto" } }, true],
      [{ env: noita, args: ["--webtransport-address", "play.example"] }, true],
    ]) {
      const server = await serve(t, options);
      const expected = isOn ? `127.0.0.1:${server.port}` : undefined;
      assert.equal(await udpAddress(server), expected, JSON.stringify(options));
    }
  });

  test("a wrong setting is named, with what was expected", async () => {
    for (const [args, cause] of [
      [["--webtransport", "maybe"], /--webtransport.*auto, always, off/],
      [["--webtransport-listen", "4444"], /--webtransport-listen.*an address and a port/],
      [["--webtransport-address", "https://play.example"], /--webtransport-address.*HOST:PORT/],
      [[...ALWAYS, "--unix-socket", "socket"], /--webtransport.*needs --webtransport-listen/],
    ]) {
      const { code, stderr } = await run(args);
      assert.deepEqual([code !== 0, cause.test(stderr)], [true, true], stderr);
    }
  });

  test("a port that is taken is a warning, and play goes on", async (t) => {
    const taken = createSocket("udp4");
    await once(taken.bind(0, "127.0.0.1"), "listening");
    t.after(() => taken.close());
    const server = await serve(t, {
      args: [...ALWAYS, "--webtransport-listen", `127.0.0.1:${taken.address().port}`],
    });
    await logged(server, /WARN.*WebTransport is off: cannot listen on UDP.*in use.*--webtransport-listen/);
    assert.equal((await load(server)).onWebTransport, 0);
  });

  test("on another port, clients follow it, stray packets change nothing, and no token is logged", async (t) => {
    const server = await serve(t, {
      args: [...ALWAYS, "--webtransport-listen", "127.0.0.1:0", "--log-level", "debug"],
    });
    const [stray, port] = [createSocket("udp4"), Number((await udpAddress(server)).split(":")[1])];
    const noise = setInterval(
      () => stray.send(crypto.getRandomValues(new Uint8Array(1200)), port, "127.0.0.1"),
      5,
    );
    t.after(() => (clearInterval(noise), stray.close()));
    assert.equal((await load(server)).onWebTransport, 4);
    assert.doesNotMatch(server.stderr, /[0-9a-f]{32}/);
  });

  test("a clean link is tested before play, and then has only its WebSocket", async (t) => {
    const server = await serve(t, { env });
    const { onWebTransport, datagramLossPercent } = await load(server);
    assert.deepEqual([onWebTransport, datagramLossPercent], [0, null]);
    const { webtransport } = (await figures(server)).dialects.find(({ dialect }) => dialect === "native");
    assert.ok(
      webtransport.datagramsOut >= 4 * 120 && webtransport.failures === 0,
      JSON.stringify(webtransport),
    );
  });

  for (const kind of ["relay", "rollback"]) {
    test(`${kind} players on a lossy link lose nothing, and the metrics show the loss`, async (t) => {
      const { server } = await serveWithBadUdp(t, 10, { env });
      const { onWebTransport, datagramLossPercent } = await load(server, kind);
      assert.ok(
        onWebTransport === 4 && datagramLossPercent > 0,
        `${onWebTransport}, ${datagramLossPercent}%`,
      );
      const { text } = await request(server, "/metrics", { headers: bearer(TOKEN) });
      const total = (name) => Number(new RegExp(`^thinwire_${name}_total.*native.* (.+)`, "m").exec(text)[1]);
      assert.ok(total("lost_outgoing_datagrams") > 0 && total("lost_incoming_datagrams") > 0);
      assert.ok(total("sent_packets") > total("sent_datagrams") && total("received_datagrams") > 0);
    });
  }
});
