// Each limit, who it counts behind a proxy, and the crowds that must fit the defaults.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import net from "node:net";
import { describe, test } from "node:test";
import jwt from "jsonwebtoken";
import WebSocket from "ws";
import { App, SECRET, endRun, run } from "../noita/app.js";
import { run as command, until } from "../support/server.js";
import { figures, host, list, logIn, player, request } from "../web/site.js";

const PROXIED = ["--trusted-proxy", "127.0.0.1"];
const STANDING_IN = { JWT_SECRET: SECRET };

/** What a proxy would add. The addresses are from the ranges kept for examples. */
const from = (addresses) => ({ "x-forwarded-for": addresses });
const connect = (server, addresses) => App.connect(server, "ann", { socket: { headers: from(addresses) } });
const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));

/** Sends `start`, then a byte now and then, and returns all that the server said before it closed. */
async function dawdle(server, start, drip) {
  const socket = net.connect(server.port, "127.0.0.1").on("error", () => {});
  let answer = "";
  socket.on("data", (bytes) => (answer += bytes)).write(start);
  const timer = setInterval(() => socket.write(drip), 100);
  await until(() => socket.destroyed, "the server to close").finally(() => clearInterval(timer));
  return answer;
}

describe("limits", { concurrency: 2 }, () => {
  test("an address gets so many connections, and a forwarded address is not believed", async (t) => {
    const server = await host(t, { args: ["--connections-per-address", "3"], env: STANDING_IN });
    const [first] = await times(3, (index) => connect(server, `203.0.113.${index}`));
    await assert.rejects(connect(server, "203.0.113.9"), /429|ECONNRESET|hang up/);
    first.socket.terminate();
    const figured = await until(() => figures(server).catch(() => {}), "a free place");
    assert.ok(figured.refusedConnections >= 1);
  });

  test("behind a trusted proxy the limit is each client's, whatever they put in the header", async (t) => {
    const args = [...PROXIED, "--trusted-proxy", "10.0.0.0/8", "--connections-per-address", "1"];
    const server = await host(t, { args, env: STANDING_IN });
    for (const address of ["203.0.113.1", "203.0.113.2", "2001:db8:0:1::1", "2001:db8:0:2::1"]) {
      await connect(server, address);
    }
    const disguises = [
      "203.0.113.1",
      "198.51.100.7, 203.0.113.1",
      "junk, 203.0.113.1",
      "203.0.113.1, 10.1.2.3",
      "203.0.113.1:5000",
      "::ffff:203.0.113.1",
      "2001:db8:0:1::2",
    ];
    for (const addresses of disguises) await assert.rejects(connect(server, addresses), /429/, addresses);
  });

  test("an address gets so many new guests, by either way in", async (t) => {
    const server = await host(t, { args: [...PROXIED, "--guests-per-address", "2"] });
    const first = await player(t, server, "ann");
    assert.equal((await logIn(server, "guest", "bob")).status, 303);
    assert.equal((await logIn(server, "guest", "cat")).status, 429);
    await assert.rejects(player(t, server, "cat"), /too many attempts/);
    await player(t, server, "", { token: first.token });
    assert.equal((await logIn(server, "guest", "dan", {}, from("203.0.113.1"))).status, 303);
  });

  test("a dialect gets so many rooms", async (t) => {
    const server = await host(t, { args: ["--max-rooms", "2", "--guests", "native"], env: STANDING_IN });
    const apps = await times(3, (index) => App.connect(server, `p${index}`));
    const [{ id }] = [await apps[0].create(), await apps[1].create()];
    assert.match((await apps[2].create()).reason, /as many rooms/);
    apps[0].send("cRoomDelete", { id });
    await until(async () => (await apps[2].create()).id);

    const client = await player(t, server, "ann");
    await times(2, () => client.create("caves"));
    await assert.rejects(client.create("caves"), { code: "limit" });
  });

  test("rooms that are made at the same moment keep to the limit too", async (t) => {
    const server = await host(t, { args: ["--max-rooms", "5"], env: STANDING_IN });
    const apps = await times(40, (index) => App.connect(server, `p${index}`));
    const made = (await Promise.all(apps.map((app) => app.create()))).filter(({ id }) => id);
    assert.ok(made.length >= 1 && made.length <= 5, `${made.length} rooms`);
  });

  test("slow handshakes and bodies are cut off, and hold nobody up", async (t) => {
    const server = await host(t, { args: ["--handshake-timeout-s", "1"] });
    const room = await (await player(t, server, "ann")).create("ledger");
    const post = "POST /api/auth/login HTTP/1.1\r\nhost: a\r\ncontent-length: 9000\r\n\r\n";
    const [silent, head, body, [hello]] = await Promise.all([
      dawdle(server, "", ""),
      dawdle(server, "GET / HTTP/1.1\r\nhost: ", "a"),
      dawdle(server, post, "a"),
      once(new WebSocket(`${server.ws}/play`), "message"),
    ]);
    assert.doesNotMatch(silent + head, /200 OK/);
    assert.match(body, /^HTTP\/1.1 408.*too slowly/s);
    assert.match(String(hello), /no Hello/);
    assert.equal(room.status, "connected");
  });

  test("a large body is refused, with or without its length", async (t) => {
    const server = await host(t);
    const text = `action=guest&junk=${"x".repeat(17_000)}`;
    for (const body of [text, new Blob([text]).stream()]) {
      assert.equal(
        (await request(server, "/api/auth/login", { method: "POST", body, duplex: "half" })).status,
        413,
      );
    }
  });

  test("a flood closes its sender alone", async (t) => {
    const server = await host(t, { args: ["--messages-per-second", "10"], env: STANDING_IN });
    const { ann, bob, cat } = await run(server, ["ann", "bob", "cat"]);
    for (let i = 0; i < 200; i++) cat.socket.send(Buffer.alloc(0));
    assert.equal((await cat.closed).code, 1008);
    await ann.heardFrom(bob);
  });

  test("links use the public URL, and never a forwarded host", async (t) => {
    const link = async (args, env) => {
      const server = await host(t, { args: [...PROXIED, ...args], env: { ...STANDING_IN, ...env } });
      const ann = await App.connect(server, "ann", {
        socket: { headers: { "x-forwarded-host": "other.example" } },
      });
      await ann.create();
      ann.send("cStartRun");
      return (await endRun(ann)).replace(server.url, "own").replace(/stats\/.*\/html$/, "...");
    };
    const alone = ["--guests", "noita"];
    assert.equal(
      await link([...alone, "--public-url", "https://play.example/"]),
      "https://play.example/api/...",
    );
    assert.equal(await link(alone, { API_PATH: "/v2" }), "own/v2/...");
    assert.equal(await link([]), "https://noitatogether.com/api/...");
  });
});

describe("the defaults", () => {
  test("fit a party of 120 behind one address, who all sign up and join at once", async (t) => {
    const server = await host(t, {
      args: [...PROXIED, "--sign-up", "open", "--privileged", "host"],
      env: STANDING_IN,
    });
    const headers = from("203.0.113.1");
    const owner = await App.connect(server, "host", { socket: { headers } });
    const { id } = await owner.create({ maxUsers: 120 });
    const ids = await times(119, async (index) => {
      const { status, text, token } = await logIn(server, "sign-up", `p${index}`, {}, headers);
      assert.equal(status, 303, text);
      const app = await App.connect(server, "", { token, socket: { headers } });
      assert.equal((await app.join(id)).id, id);
      return jwt.decode(token).sub;
    });
    assert.deepEqual([new Set(ids).size, (await list(server, "rooms"))[0].members.length], [119, 120]);
  });

  test("fit 500 native guests who join at once from one address", async (t) => {
    const server = await host(t, { args: PROXIED });
    class Forwarded extends WebSocket {
      constructor(url) {
        super(url, { headers: from("203.0.113.1") });
      }
    }
    await times(500, async (index) =>
      (await player(t, server, `p${index}`, { WebSocket: Forwarded })).join("caves"),
    );
    const sizes = (await list(server, "rooms")).map(({ members }) => members.length);
    assert.deepEqual(sizes, [120, 120, 120, 120, 20]);
  });

  test("fit 500 Noita players who join at once", async (t) => {
    const server = await host(t, { env: STANDING_IN });
    const rooms = await times(20, async (index) => (await App.connect(server, `host ${index}`)).create());
    await times(500, async (index) => {
      const { id } = rooms[index % rooms.length];
      assert.equal((await (await App.connect(server, `p${index}`)).join(id)).id, id);
    });
  });
});

test("the guide to hosting gives each limit's real default", async () => {
  const guide = readFileSync(new URL("../../docs/server/hosting.md", import.meta.url), "utf8");
  const { stdout: help } = await command(["serve", "--help"]);
  const rows = [...guide.matchAll(/^\| `(--[\w-]+)` \| (\d+) \|/gm)];
  assert.ok(rows.length >= 8);
  for (const [, flag, value] of rows) {
    assert.equal(new RegExp(`${flag} <.*?\\[default:\\s+(\\d+)\\]`, "s").exec(help)[1], value, flag);
  }
});
