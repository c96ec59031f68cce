// Each setting of the original server, and what a wrong one does.

import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import WebSocket from "ws";
import { App, endRun, health, lobby, logged, run as startRun, sign } from "../noita/app.js";
import { folder, launch, run, serve } from "../support/server.js";

const ORIGINAL = `JWT_SECRET JWT_REFRESH APP_LISTEN_ADDRESS APP_LISTEN_PORT APP_UNIX_SOCKET TLS_KEY_FILE
  TLS_CERT_FILE TLS_SERVER_NAME WS_PATH API_PATH WEBFACE_ORIGIN STATS_URL_TEMPLATE DEV_MODE ENV_NAME COLOR_NAME
  DRAIN_DROP_DEAD_TIMEOUT_S DRAIN_GRACE_TIMEOUT_S DRAIN_NOTIFY_INTERVAL_S UWS_IDLE_TIMEOUT_S
  UWS_MAX_PAYLOAD_LENGTH_BYTES WARN_PAYLOAD_LENGTH_BYTES`.split(/\s+/);

const corsOrigin = async (url) => (await fetch(url)).headers.get("access-control-allow-origin");

describe("settings", { concurrency: 4 }, () => {
  test("each reader's help lists their own commands or settings, and takes the others", async () => {
    const help = async (...args) => (await run([...args, "--help"])).stdout;
    assert.match(await help(), /Making a game:\n {2}new .*Running a server:\n {2}serve /s);
    assert.match(await help("noita", "host"), /--keep-runs/);
    for (const args of [[], ["dev"], ["noita", "host"]]) {
      const text = await help(...args, "--max-rooms", "5");
      assert.match(text, /thinwire serve/);
      assert.doesNotMatch(text, /--max-rooms|--nats|dialect/);
    }
  });

  test("serve --help names every variable of the original", async () => {
    const { code, stdout } = await run(["serve", "--help"]);
    const names = [...ORIGINAL, "--listen", "--data", "--privileged", "--env-file", "thinwire.toml"];
    assert.deepEqual([code, names.filter((name) => !stdout.includes(name))], [0, []]);
  });

  test("empty variables are unset, which leaves loopback and a data folder of its own", async (t) => {
    const [cwd, env] = [folder(), Object.fromEntries(ORIGINAL.map((name) => [name, ""]))];
    const server = await serve(t, { cwd, env: { ...env, APP_LISTEN_PORT: "0" }, listen: null, data: null });
    await logged(server, /on=127\.0\.0\.1:0/);
    assert.ok(existsSync(join(cwd, "thinwire-data/thinwire.db")));
    assert.equal(await corsOrigin(`${server.url}/api/health`), "https://noitatogether.com");
  });

  test("JWT_SECRET alone takes the original's defaults", async (t) => {
    const server = await lobby(t, { env: { APP_LISTEN_PORT: "0" }, listen: null });
    await logged(server, /on=0\.0\.0\.0:0/);
    const { id, ann } = await startRun({ ws: `ws://127.0.0.1:${server.port}` }, ["ann"]);
    assert.match(await endRun(ann), RegExp(`^https://noitatogether.com/api/stats/${id}/\\w+/html$`));
  });

  test("the address, paths, origin and names are as set", async (t) => {
    const env = {
      APP_LISTEN_ADDRESS: "127.0.0.1",
      APP_LISTEN_PORT: "0",
      WS_PATH: "/blue/socket",
      API_PATH: "/blue/v1/",
      WEBFACE_ORIGIN: "https://example.com",
      STATS_URL_TEMPLATE: "https://example.com/[STATS_ID]?room=[ROOM_ID]",
      ENV_NAME: "staging",
      COLOR_NAME: "blue",
    };
    const server = await lobby(t, { env, listen: null });
    await assert.rejects(App.connect(server, "ann"), /404/);
    const ann = await App.connect(server, "ann", { path: "/blue/socket" });
    const { id } = await ann.create();
    ann.send("cStartRun");
    assert.match(await endRun(ann), RegExp(`^https://example.com/\\w+\\?room=${id}$`));
    const { env: name, color, rooms, users } = await health(server, "/blue/v1");
    assert.deepEqual([name, color, rooms, users], ["staging", "blue", 1, 1]);
    assert.equal(await corsOrigin(`${server.url}/blue/v1/health`), "https://example.com");
    assert.equal((await fetch(`${server.url}/api/health`)).status, 404);
  });

  test("privileged users name their rooms and seat 120, and only they create in DEV_MODE", async (t) => {
    const args = ["--privileged", "Ann", "--privileged", "Big Bob"];
    const [open, dev] = await Promise.all([
      lobby(t, { args }),
      lobby(t, { args, env: { DEV_MODE: "true" } }),
    ]);
    const create = async (server, name, maxUsers) =>
      (await App.connect(server, name)).create({ name: "Ours", maxUsers });
    assert.equal((await create(open, "Ann", 120)).name, "Ours");
    assert.match((await create(open, "Ann", 121)).reason, /120/);
    assert.equal((await create(open, "cat", 30)).name, "cat's room");
    assert.match((await create(open, "cat", 31)).reason, /30/);
    assert.equal((await create(dev, "Big Bob", 120)).name, "Ours");
    assert.match((await create(dev, "cat", 5)).reason, /privileged/);
  });

  for (const [args, env, isLimited] of [
    [["--privileged-hosts-only"], {}, true],
    [[], { THINWIRE_PRIVILEGED_HOSTS_ONLY: "yes", DEV_MODE: "true" }, true],
    [["--privileged-hosts-only=false"], { DEV_MODE: "true" }, false],
    [["--dev-mode=false"], { THINWIRE_PRIVILEGED_HOSTS_ONLY: "true" }, false],
  ]) {
    test(`DEV_MODE's second name: ${[...args, ...Object.keys(env)].join(" and ")}`, async (t) => {
      const created = await (await App.connect(await lobby(t, { args, env }), "cat")).create();
      assert.match(created.reason ?? created.name, isLimited ? /Only privileged/ : /cat's room/);
    });
  }

  test("DEV_MODE and its second name may not disagree in one source", async () => {
    const env = { THINWIRE_PRIVILEGED_HOSTS_ONLY: "true", DEV_MODE: "false" };
    const { code, stderr } = await run(["--listen", "127.0.0.1:0"], { env });
    assert.deepEqual([code, /HOSTS_ONLY: contradicts DEV_MODE/.test(stderr)], [1, true], stderr);
  });

  test("a token signed with JWT_REFRESH is no access token", async (t) => {
    const server = await lobby(t, { env: { JWT_REFRESH: "another secret" } });
    await assert.rejects(App.connect(server, "ann", { secret: "another secret" }), /401/);
  });

  test("a silent client is pinged, and closed only if it does not answer", async (t) => {
    const server = await lobby(t, { env: { UWS_IDLE_TIMEOUT_S: "3" } });
    const answering = await App.connect(server, "ann");
    const mute = await App.connect(server, "bob", { socket: { autoPong: false } });
    assert.deepEqual(await mute.closed, {
      code: 1001,
      reason: "nothing was received within the idle timeout",
    });
    assert.deepEqual(await answering.rooms(), []);
  });

  test("a unix socket replaces a dead server's, and is removed at the end", async (t) => {
    const path = join(folder(), "lobby.sock");
    const start = async () => {
      const server = launch([], { env: { JWT_SECRET: "s", APP_UNIX_SOCKET: path } });
      t.after(() => server.kill("SIGKILL"));
      await logged(server, /listening/);
      return server;
    };
    await (await start()).kill("SIGKILL");
    const server = await start();
    const rival = await run([], { env: { APP_UNIX_SOCKET: path } });
    assert.deepEqual([rival.code, /lobby.sock: .*in use/.test(rival.stderr)], [1, true], rival.stderr);

    const token = sign("ann", { secret: "s" });
    const ann = new App(new WebSocket(`ws+unix://${path}:/ws/${token}`), token);
    await new Promise((opened) => ann.socket.on("open", opened));
    assert.equal((await ann.create()).name, "ann's room");
    await server.kill();
    assert.equal(existsSync(path), false);
  });

  for (const [name, value] of [
    ["APP_LISTEN_PORT", "44444444"],
    ["APP_LISTEN_ADDRESS", "1.2.3.4:5"],
    ["WS_PATH", "ws"],
    ["API_PATH", "/api/{x}"],
    ["WEBFACE_ORIGIN", "example.com"],
    ["STATS_URL_TEMPLATE", "https://example.com/"],
    ["DEV_MODE", "maybe"],
    ["DRAIN_GRACE_TIMEOUT_S", "5m"],
    ["DRAIN_NOTIFY_INTERVAL_S", "0"],
    ["UWS_IDLE_TIMEOUT_S", "-1"],
    ["UWS_MAX_PAYLOAD_LENGTH_BYTES", "16MB"],
    ["THINWIRE_PACED_WAIT_MS", "NaN"],
    ["TLS_CERT_FILE", "alone.pem"],
  ]) {
    test(`${name}=${value} stops the start by name, and leaves nothing behind`, async () => {
      const cwd = folder();
      const { code, stderr } = await run(["--listen=127.0.0.1:0"], { cwd, env: { [name]: value } });
      assert.deepEqual([code, stderr.includes(name), readdirSync(cwd)], [1, true, []], stderr);
    });
  }

  for (const [flag, value, message] of [
    ["--max-cpu-percent", "0.85", /a whole number from 0 to 100$/m],
    ["--max-cpu-percent", "85%", /from 0 to 100, with no unit/],
    ["--max-connections", "50,000", /no separators/],
    ["--rooms-per-address", "-1", /--rooms-per-address: "-1" is wrong/],
    ["--max-buffered-mib", "1073741824", /from 16 to 1048576$/m],
    ["--noita-compression", "disabled", /--noita-compression: .*true or false/],
  ]) {
    test(`${flag} ${value} is refused with the cause`, async (t) => {
      await assert.rejects(serve(t, { args: [flag, value] }), message);
    });
  }

  test("--noita-compression takes its value with or without an equals sign", async (t) => {
    for (const args of [["--noita-compression", "off"], ["--noita-compression=false"]]) {
      const app = await App.connect(await lobby(t, { args }), "ann");
      assert.equal(app.socket.extensions, "");
    }
  });

  test("a port in use stops the start, but two servers may share a data folder", async (t) => {
    const { port, data } = await serve(t);
    assert.match((await run([`--listen=127.0.0.1:${port}`])).stderr, /--listen.*in use/);
    await logged(await serve(t, { data }), /WARN.*using this data folder/);
  });

  test("paths that collide either work or stop the start by name", async (t) => {
    for (const env of [
      { WS_PATH: "/" },
      { API_PATH: "/" },
      { WS_PATH: "/api" },
      { WS_PATH: "/play" },
      { WS_PATH: "/assets" },
      { API_PATH: "/ws" },
    ]) {
      const server = await lobby(t, { env }).catch((error) => error);
      if (server instanceof Error) assert.match(server.message, /^error: .*(WS|API)_PATH/m);
      else
        assert.deepEqual(
          await (
            await App.connect(server, "ann", { path: (env.WS_PATH ?? "/ws").replace(/\/$/, "") })
          ).rooms(),
          [],
        );
    }
  });
});
