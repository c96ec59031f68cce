// `thinwire noita connect`, on archives that `@electron/asar` makes and reads back.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import { networkInterfaces } from "node:os";
import { dirname, join } from "node:path";
import { after, before, describe, test } from "node:test";
import WebSocket from "ws";
import { BINARY, folder, run, serve } from "../support/server.js";
import { addresses, BUILT_IN, entries, install, mainScript, snapshot } from "./installed-app.js";

const POSIX = { skip: process.platform === "win32" };
const IS_ROOT = process.getuid?.() === 0;
const NOBODY = 65534;

let server;
before(async () => (server = await serve()));
after(() => server.kill("SIGKILL"));

const connect = (app, url, options) => run(["noita", "connect", url, "--app", app.root], options);
const undo = (app) => connect(app, "--undo");

async function succeeds(running) {
  const { code, stdout, stderr } = await running;
  assert.equal(code, 0, stderr);
  return stdout;
}

/** `command` must fail with `message`, and leave the app's folder as it was. */
async function refuses(app, command, message) {
  const earlier = snapshot(app);
  const { code, stderr } = await command();
  assert.match(stderr, message);
  assert.equal(code, 1);
  assert.deepEqual(snapshot(app), earlier);
}

const at = (url, ws = "/ws", api = "/api") => ({
  login: `${url}${api}/auth/login`,
  refresh: `${url}${api}/auth/refresh`,
  lobby: `${url.replace(/^http/, "ws")}${ws}/`,
});

/** Logs in, refreshes and opens the lobby's socket, each where the app's scripts say. */
async function play(app) {
  const { login, refresh, lobby } = addresses(app);
  const body = new URLSearchParams({ action: "guest", name: "ann" });
  const redirect = await fetch(login, { method: "POST", body, redirect: "manual" });
  const saved = new URL(redirect.headers.get("location")).searchParams.get("refresh");
  const renewed = await fetch(refresh, { method: "POST", headers: { authorization: `Bearer ${saved}` } });
  const socket = new WebSocket(lobby + (await renewed.json()).token);
  await once(socket, "open");
  socket.terminate();
}

/** A server that passes for a lobby, but for `changes`: `[status, body, headers]` or a function, by path. */
async function mock(t, changes = {}) {
  const answers = {
    "/api/health": [200, '{"rooms":0,"users":0}'],
    "/api/auth/login": [200],
    "/ws/connection-test": [401],
    ...changes,
  };
  const http = createServer(async (request, response) => {
    const answer = answers[request.url] ?? [404];
    const [status, body, headers] = Array.isArray(answer) ? answer : await answer();
    response.writeHead(status, headers).end(body);
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  t.after(() => http.close());
  return `http://127.0.0.1:${http.address().port}`;
}

describe("connecting", () => {
  test("the app then logs in, refreshes and reaches the lobby, and undo restores every byte", async () => {
    const app = await install();
    const [installed, original] = [snapshot(app), fs.readFileSync(app.archive)];
    assert.deepEqual(addresses(app), BUILT_IN);

    const said = await succeeds(connect(app, server.url));
    assert.ok(said.includes(`now uses ${server.url}\n`) && said.includes(app.backup), said);
    assert.deepEqual(addresses(app), at(server.url));
    assert.deepEqual(fs.readFileSync(app.backup), original);
    await play(app);

    assert.match(await succeeds(undo(app)), /Restored/);
    assert.deepEqual(snapshot(app), installed);
    assert.match(await succeeds(undo(app)), /Nothing to undo/);
    assert.deepEqual(snapshot(app), installed);
  });

  test("the undo command that it prints works when pasted into the shell", POSIX, async () => {
    const [cwd, app] = [folder(), await install({ root: join(folder(), "Ann's $games") })];
    const installed = snapshot(app);
    fs.symlinkSync(BINARY, join(cwd, "thinwire (1)"));
    const shell = (line) => succeeds(run(["-c", line], { program: "sh", cwd, env: { APP: app.root } }));
    const said = await shell(`"./thinwire (1)" noita connect ${server.url} --app "$APP"`);
    assert.match(await shell(/so does: (.*)/.exec(said)[1]), /Restored/);
    assert.deepEqual(snapshot(app), installed);
  });

  test("other files, links, unpacked files and flags stay, and hashes are renewed", POSIX, async () => {
    const app = await install({
      files: { "background.js": `/*${"two blocks ".repeat(400_000)}*/${mainScript()}` },
      prepare(source) {
        fs.symlinkSync("z-last.txt", join(source, "link"));
        for (const name of ["z-last.txt", "background.js"]) fs.chmodSync(join(source, name), 0o755);
      },
    });
    const earlier = entries(app);
    assert.ok(earlier.link.link && earlier["node_modules/other/native.node"].unpacked);
    await succeeds(connect(app, server.url));
    const later = entries(app);
    assert.equal(later["background.js"].integrity.blocks.length, 2);
    assert.ok(later["background.js"].executable);
    for (const changed of ["background.js", "js/app.js", "thinwire-original.sha256"]) {
      delete earlier[changed];
      delete later[changed];
    }
    assert.deepEqual(later, earlier);
  });

  test("a second server, with paths of its own, replaces the first and keeps the backup", async (t) => {
    const other = await serve(t, { env: { WS_PATH: "/lobby/socket", API_PATH: "/" } });
    const app = await install();
    const installed = snapshot(app);
    await succeeds(connect(app, server.url));
    const first = snapshot(app);
    await succeeds(connect(app, other.url));
    assert.deepEqual(addresses(app), at(other.url, "/lobby/socket", ""));
    await play(app);
    await succeeds(connect(app, server.url));
    assert.deepEqual(snapshot(app), first);
    await succeeds(undo(app));
    assert.deepEqual(snapshot(app), installed);
  });

  test("a build with no lobby address of its own loses its wss:// prefix", async () => {
    const lobby = '"wss://"+(process.env.SOME_HOST||"lobby.invalid/ws/")';
    const app = await install({ files: { "background.js": mainScript({ lobby }) } });
    assert.deepEqual(addresses(app), BUILT_IN);
    await succeeds(connect(app, server.url));
    assert.deepEqual(addresses(app), at(server.url));
  });

  test("the archive and its backup keep the mode and the owner", POSIX, async () => {
    const app = await install();
    fs.chmodSync(app.archive, 0o664);
    if (IS_ROOT) fs.chownSync(app.archive, NOBODY, NOBODY);
    const rights = (path) => ["mode", "uid", "gid"].map((key) => fs.statSync(path)[key]);
    const expected = rights(app.archive);
    await succeeds(connect(app, server.url));
    assert.deepEqual([rights(app.archive), rights(app.backup)], [expected, expected]);
  });
});

describe("the backup", () => {
  const update = (app) => install({ root: app.root, files: { "z-last.txt": "a newer version" } });

  test("is not restored over an update", async () => {
    const app = await install();
    await succeeds(connect(app, server.url));
    const updated = snapshot(await update(app));
    assert.match(await succeeds(undo(app)), /Nothing to undo.*updated/);
    assert.deepEqual(snapshot(app), updated);
  });

  test("is replaced when an update is connected", async () => {
    const app = await install();
    await succeeds(connect(app, server.url));
    const updated = fs.readFileSync((await update(app)).archive);
    await succeeds(connect(app, server.url));
    assert.equal(entries(app)["z-last.txt"].content.toString(), "a newer version");
    await succeeds(undo(app));
    assert.deepEqual(fs.readFileSync(app.archive), updated);
  });

  test("is not made of an app that updates itself while the server is checked", async (t) => {
    const app = await install();
    let updated;
    const login = async () => ((updated = snapshot(await update(app))), [200]);
    const { stderr } = await connect(app, await mock(t, { "/api/auth/login": login }));
    assert.match(stderr, /has just changed/);
    assert.deepEqual(snapshot(app), updated);
  });

  for (const [state, harm] of [
    ["cut short", (path) => fs.truncateSync(path, 100)],
    ["deleted", (path) => fs.rmSync(path)],
  ]) {
    test(`is named with the remedy when the app's archive is ${state}`, POSIX, async () => {
      const cwd = folder();
      const app = await install({ root: join(cwd, "squashfs-root") });
      await succeeds(connect(app, server.url));
      harm(app.archive);
      const remedy = /app\.asar\.thinwire-backup\n.*rename the backup to app\.asar/;
      for (const given of [["--app", app.root], ["--app", app.archive], []]) {
        const command = () => run(["noita", "connect", "--undo", ...given], { cwd, env: { HOME: cwd } });
        await refuses(app, command, remedy);
      }
      fs.truncateSync(app.backup, 100);
      await refuses(app, () => undo(app), /not a Noita Together app|cannot read/);
    });
  }

  for (const [state, harm] of [
    ["missing", (path) => fs.rmSync(path)],
    ["altered", (path) => fs.appendFileSync(path, "x")],
  ]) {
    test(`when ${state}, stops undo but not a change of server`, async (t) => {
      const [app, other] = [await install(), await mock(t)];
      await succeeds(connect(app, server.url));
      harm(app.backup);
      assert.match(await succeeds(connect(app, other)), /only reinstalling/);
      assert.deepEqual(addresses(app), at(other));
      await refuses(app, () => undo(app), /Reinstall the app/);
    });
  }
});

describe("the address", () => {
  test("may be typed or pasted in any usual way", async () => {
    const host = `127.0.0.1:${server.port}`;
    const forms = [host, `${host}/noita`, `HTTP://${host}/`, ` "http://${host}/noita" `, `ws://${host}/ws`];
    forms.push(`(http://${host})`, `${host}/noita?x=http://a`);
    for (const typed of [...forms, `http://${host}/"+alert(1)+"\\`]) {
      const app = await install();
      await succeeds(connect(app, typed));
      assert.deepEqual(addresses(app), at(server.url), typed);
    }
  });

  test("with https for a plain server is answered with the http one", async () => {
    const app = await install();
    const command = () => connect(app, server.url.replace("http", "https"));
    await refuses(app, command, RegExp(`try ${server.url}\n(?![^]*firewall)`));
  });

  const hasIpv6 = Object.values(networkInterfaces()).some((all) => all.some((it) => it.address === "::1"));
  test("may be IPv6", { skip: !hasIpv6 }, async (t) => {
    const [app, { port }] = [await install(), await serve(t, { listen: "[::1]:0" })];
    await succeeds(connect(app, `[::1]:${port}`));
    assert.deepEqual(addresses(app), at(`http://[::1]:${port}`));
    await play(app);
  });

  test("may be https, with a certificate that is trusted", async (t) => {
    const certificate = () => {
      const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(folder(), name));
      const request =
        "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=lobby " +
        "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
      execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "pipe" });
      return { TLS_KEY_FILE: key, TLS_CERT_FILE: cert };
    };
    const trusting = (files) => ({ env: { SSL_CERT_FILE: files.TLS_CERT_FILE } });
    const [app, env] = [await install(), certificate()];
    const host = `127.0.0.1:${(await serve(t, { env })).port}`;
    await refuses(app, () => connect(app, host, trusting(certificate())), /invalid peer certificate/);
    await succeeds(connect(app, host, trusting(env)));
    assert.deepEqual(addresses(app), at(`https://${host}`));
  });
});

describe("the app", () => {
  test("may be given as its folder, its program, its resources or its archive", async () => {
    const forms = ["root", "program", "resources", "archive"].map((key) => (app) => app[key]);
    for (const form of [...forms, (app) => `${app.root}"`, (app) => `'${app.program}' `]) {
      const app = await install({ root: join(folder(), "Pelit ä 日本") });
      await succeeds(connect({ root: form(app) }, server.url));
      assert.deepEqual(addresses(app), at(server.url));
    }
  });

  test("may be given by a relative path or a link", POSIX, async () => {
    for (const key of ["program", "archive"]) {
      const [app, links] = [await install(), folder()];
      const name = app[key].split("/").at(-1);
      fs.symlinkSync(app[key], join(links, name));
      await succeeds(connect({ root: name }, server.url, { cwd: links }));
      assert.deepEqual(addresses(app), at(server.url));
      await succeeds(connect({ root: name }, "--undo", { cwd: dirname(app[key]) }));
      assert.deepEqual(addresses(app), BUILT_IN);
    }
  });

  // On Windows the search would find the real app of whoever runs the tests.
  test("is looked for where it is installed or unpacked", POSIX, async () => {
    const search = (home) =>
      run(["noita", "connect", server.url], { cwd: home, env: { HOME: home, ProgramFiles: home } });
    for (const place of ["Noita Together", "squashfs-root", ".wine/drive_c/Program Files/Noita Together"]) {
      const home = folder();
      const { code, stderr } = await search(home);
      assert.ok(code === 1 && stderr.includes(place) && stderr.includes("--app PATH"), stderr);
      const app = await install({ root: join(home, place) });
      await succeeds(search(home));
      assert.deepEqual(addresses(app), at(server.url));
    }
  });
});

describe("nothing is changed", () => {
  test("by a path that is not the app's", async () => {
    const app = { root: folder() };
    for (const [name, message] of [
      ["Noita-Together-Setup.AppImage", /--appimage-extract/],
      ["Noita Together.lnk", /is a shortcut/],
      ["noita.exe", /there is no .*app\.asar/],
      ["app.asar", /not an asar archive/],
    ]) {
      const root = join(app.root, name);
      fs.writeFileSync(root, "this is some other kind of file");
      await refuses(app, () => connect({ root }, server.url), message);
    }
    await refuses(app, () => connect({ root: join(app.root, "gone") }, server.url), /cannot open .*gone/);
  });

  test("in an app that is cut short, or lacks an address, or has one twice", async () => {
    for (const [files, message] of [
      [{ "js/app.js": null }, /no login address/],
      [{ "background.js": mainScript({ refresh: "elsewhere" }) }, /no refresh address/],
      [{ "background.js": mainScript({ lobby: '"wss://"+host' }) }, /no lobby address/],
      [{ "js/second.js": mainScript() }, /2 refresh addresses/],
    ]) {
      const app = await install({ files });
      await refuses(app, () => connect(app, server.url), message);
    }
    const app = await install();
    fs.truncateSync(app.archive, fs.statSync(app.archive).size - 1);
    await refuses(app, () => connect(app, server.url), /cut short/);
  });

  test("for a server that the app could not use", async (t) => {
    const app = await install();
    const paths = (wsPath, apiPath) => ({
      "/thinwire/noita.json": [200, JSON.stringify({ wsPath, apiPath })],
    });
    for (const [changes, message] of [
      [{ "/api/health": [200, "<h1>A router</h1>"] }, /something else answers/],
      [{ "/api/health": [200, '{"status":"ok"}'] }, /something else answers/],
      [{ "/api/health": [200, " ".repeat(2 << 20)] }, /over 1048576 bytes/],
      [{ "/api/health": [308, "", { location: "/moved" }] }, /redirects to "\/moved"/],
      [{ "/api/auth/login": [404] }, /no login for the app/],
      [{ "/ws/connection-test": [426] }, /let WebSockets through/],
      [paths('/"+alert(1)+"', "/api"), /path that is not valid/],
      [paths("/ws", "api"), /path that is not valid/],
    ]) {
      const url = await mock(t, changes);
      await refuses(app, () => connect(app, url), message);
    }
  });

  test("for a server that hangs up, or whose login is closed", async (t) => {
    const app = await install();
    const rude = createServer((request) => request.socket.destroy());
    await once(rude.listen(0, "127.0.0.1"), "listening");
    t.after(() => rude.close());
    const silent = `127.0.0.1:${rude.address().port}`;
    await refuses(app, () => connect(app, silent), /no Noita Together server answers.*https:.*http:/s);
    const closed = await serve(t, { args: ["--guests", "none", "--accounts", "none"] });
    await refuses(app, () => connect(app, closed.url), /Noita login closed/);
    const signUp = await serve(t, { args: "--guests native --accounts native --sign-up open".split(" ") });
    await refuses(app, () => connect(app, signUp.url), /Noita login closed/);
  });

  test("without the right to write", POSIX, async () => {
    // Root may write anything, so it runs a copy of the program as another user.
    const [home, user] = [folder(), IS_ROOT ? { uid: NOBODY, gid: NOBODY } : {}];
    const [app, program] = [await install({ root: join(home, "app") }), join(home, "thinwire")];
    fs.copyFileSync(BINARY, program);
    for (const path of [home, program, app.root]) fs.chmodSync(path, 0o755);
    const asUser = (url) => () => {
      const args = ["noita", "connect", url, "--app", app.root];
      const { status, stderr } = spawnSync(program, args, { ...user, cwd: home, encoding: "utf8" });
      return { code: status, stderr };
    };
    for (const argument of [server.url, "--undo"]) {
      for (const [folderMode, fileMode] of [
        [0o555, 0o666],
        [0o777, 0o444],
      ]) {
        fs.chmodSync(app.resources, folderMode);
        fs.chmodSync(app.archive, fileMode);
        await refuses(app, asUser(argument), /Permission denied.*Nothing was changed.*sudo/s);
      }
      fs.chmodSync(app.archive, 0o666);
      assert.equal(asUser(argument)().code, 0);
    }
  });

  test("when a write fails half way, or the backup cannot be made", POSIX, async () => {
    const app = await install({ files: { large: "x".repeat(1 << 20) } });
    const limited = ["-c", 'trap "" XFSZ; ulimit -f 64; exec "$@"', "sh", BINARY];
    const args = [...limited, "noita", "connect", server.url, "--app", app.root];
    await refuses(app, () => run(args, { program: "sh" }), /File too large.*Nothing was changed/s);
    fs.mkdirSync(app.backup);
    await refuses(app, () => connect(app, server.url), /cannot write .*app\.asar\.thinwire-backup:/);
  });
});
