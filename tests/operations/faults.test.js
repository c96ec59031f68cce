// A machine that fails the server. These use Linux's own tools, and run as root or not.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, cpSync, readFileSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import net from "node:net";
import { join } from "node:path";
import { describe, test } from "node:test";
import { App, endRun, logged, room as noitaRoom } from "../noita/app.js";
import { BINARY, folder, run, until } from "../support/server.js";
import { figures, host, list, player, user } from "../web/site.js";
import { WRITABLE, Writes } from "./writes.js";

/** Runs the server after a line of shell, which finds the data folder in `$0`. */
const after = (line, data) => ["sh", "-c", `${line} && exec "$@"`, data, BINARY];

/** Root ignores a file's mode until it gives up that power. */
const UNPRIVILEGED = process.getuid?.() === 0 ? ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] : [];

const mayMount = spawnSync("unshare", ["-rm", "mount", "-t", "tmpfs", "none", folder()]).status === 0;

/** The data folder as the server sees it. */
const inside = (server) => `/proc/${server.pid}/root${server.data}`;

const DISKS = {
  "a full disk": {
    skip: !mayMount && !process.env.CI && "this user cannot mount a small disk",
    wrapper: (data) => ["unshare", "-rm", ...after('mount -t tmpfs -o size=8m none "$0"', data)],
    fill: (server) =>
      assert.throws(() => writeFileSync(`${inside(server)}/filler`, Buffer.alloc(8 << 20)), /ENOSPC/),
    free: (server) => rmSync(`${inside(server)}/filler`),
    cause: /disk is full/,
  },
  "a limit on file size": {
    wrapper: (data) => after("true", data),
    fill: ({ pid, data }) =>
      execFileSync("prlimit", [`--pid=${pid}`, `--fsize=${statSync(`${data}/thinwire.db-wal`).size}:`]),
    free: ({ pid }) => execFileSync("prlimit", [`--pid=${pid}`, "--fsize=unlimited:"]),
    cause: /store failed: disk/,
  },
};

/** Starts a native and a Noita room, and returns a check that both still play. */
async function startPlay(t, server) {
  const room = await (await player(t, server, "cat")).create("ledger");
  const { ann, bob } = await noitaRoom(server, ["ann", "bob"]);
  return async (note) => {
    room.command("note", note);
    await until(() => room.state && room.final.state.notes.includes(note));
    await ann.heardFrom(bob);
  };
}

describe("faults", { concurrency: 2, skip: process.platform !== "linux" }, () => {
  for (const [name, { skip, wrapper, fill, free, cause }] of Object.entries(DISKS)) {
    test(`${name} refuses writes by its cause, stops no game, and loses nothing`, { skip }, async (t) => {
      const data = folder();
      const server = await host(t, {
        ...WRITABLE,
        args: [...WRITABLE.args, "--record"],
        data,
        wrapper: wrapper(data),
      });
      const [writes, playsOn] = [new Writes(), await startPlay(t, server)];
      await writes.writeSome(server);

      fill(server);
      for (const write of [writes.ban, writes.signUp]) {
        const refusal = await until(() => write.call(writes, server).then((it) => it.status === 503 && it));
        assert.match(refusal.text, cause);
      }
      await until(async () => /could not store/.test(await writes.finishRun(server)));
      // A small save may still fit in the last page.
      await until(
        async () => (await playsOn("x".repeat(100) + Math.random()), (await figures(server)).failedSaves),
      );
      assert.match(await logged(server, /cannot save/), cause);
      await playsOn("while full");
      await (await player(t, server, "newcomer")).create("caves");
      await writes.verify(server);

      free(server);
      await logged(server, /saved again/);
      assert.deepEqual([(await writes.ban(server)).status, (await writes.signUp(server)).status], [204, 303]);
      server.child.kill("SIGSTOP");
      const copy = folder();
      for (const file of ["thinwire.db", "thinwire.db-wal"])
        cpSync(join(inside(server), file), join(copy, file));
      const reopened = await host(t, { ...WRITABLE, data: copy });
      await writes.verify(reopened);
      assert.ok((await list(reopened, "rooms")).some(({ game }) => game === "ledger"));
    });
  }

  test("a read-only folder stops the start by name, and keeps what it had", async (t) => {
    const [used, writes] = [await host(t, WRITABLE), new Writes()];
    await writes.ban(used);
    await used.kill();
    const empty = folder();
    const paths = [empty, used.data, ...readdirSync(used.data).map((file) => join(used.data, file))];
    const setWritable = (on) => paths.forEach((path) => chmodSync(path, on ? 0o700 : 0o500));
    setWritable(false);
    t.after(() => setWritable(true));
    for (const data of [empty, join(empty, "new"), used.data]) {
      const starting = host(t, { data, wrapper: [...UNPRIVILEGED, BINARY] });
      await assert.rejects(starting, new RegExp(`error: cannot open the store ${data}.*(denied|read-?only)`));
    }
    setWritable(true);
    await writes.verify(await host(t, { data: used.data }));
  });

  test("a store from a newer version is refused, and left as it is", async (t) => {
    const first = await host(t);
    await user(first, ["add", "ann"]);
    const data = folder();
    await run(["backup", data, "--data", first.data]);
    const file = join(data, "thinwire.db");
    const newer = readFileSync(file);
    // Where SQLite's header keeps `user_version`.
    newer.writeUInt32BE(999, 60);
    writeFileSync(file, newer);
    await assert.rejects(host(t, { data }), /a newer Thinwire wrote it \(version 999/);
    assert.match((await run(["user", "remove", "ann", "--data", data])).stderr, /a newer Thinwire/);
    assert.deepEqual(readFileSync(file), newer);
  });

  test("running out of file descriptors is logged, stops no game or write, and passes", async (t) => {
    const data = folder();
    const server = await host(t, { ...WRITABLE, data, wrapper: after("ulimit -n 64", data) });
    const [writes, playsOn] = [new Writes(), await startPlay(t, server)];
    const { ann } = await noitaRoom(server, ["ann"]);
    const crowd = Array.from({ length: 100 }, () =>
      net.connect(server.port, "127.0.0.1").on("error", () => {}),
    );
    t.after(() => crowd.forEach((socket) => socket.destroy()));
    assert.match(await logged(server, /cannot accept/), /ulimit -n.*Too many open files/);

    await playsOn("while exhausted");
    ann.send("cStartRun");
    writes.statistics.push(new URL(await endRun(ann)).pathname);
    crowd.forEach((socket) => socket.destroy());
    await App.connect(server, "newcomer");
    assert.equal((await figures(server)).failedSaves, 0);
    await writes.verify(await server.restart("SIGKILL"));
  });
});
