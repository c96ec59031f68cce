import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { describe, test } from "node:test";
import { App } from "../noita/app.js";
import { folder, run, serve, until } from "../support/server.js";
import { ADMIN, cluster, nats, node, skip } from "./cluster.js";

const start = (...flags) => run(["--listen", "127.0.0.1:0", ...flags]);
const addUser = (name, ...flags) => run(["user", "add", name, ...flags], { input: "sesame\n" });

describe("setting up a cluster", { skip, concurrency: 2 }, () => {
  test("a password in the URL is used, and never shown", async (t) => {
    const bus = await nats(t, 'authorization { user: "node", password: "hunter@2" }');
    const server = await node(t, { url: bus.url.replace("//", "//node:hunter%402@") });
    const refused = await start("--nats", bus.url.replace("//", "//node:hunter3@"));
    const malformed = await start("--nats", "http://node:hunter4@127.0.0.1:none");
    assert.match(refused.stderr, /--nats.*authorization/i);
    assert.match(malformed.stderr, /--nats.*expected a URL/);
    assert.doesNotMatch(server.stderr + refused.stderr + malformed.stderr, /hunter/);
  });

  test("TLS checks both ends", async (t) => {
    const [certificate, key] = ["cert.pem", "key.pem"].map((name) => join(folder(), name));
    const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=nats";
    const extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    execFileSync("openssl", [...`${request} ${extensions}`.split(" "), "-out", certificate, "-keyout", key], {
      stdio: "pipe",
    });
    const bus = await nats(
      t,
      `tls { cert_file: "${certificate}", key_file: "${key}", ca_file: "${certificate}", verify: true }`,
    );
    const [trust, identity] = [
      ["--nats-ca-file", certificate],
      ["--nats-cert-file", certificate, "--nats-key-file", key],
    ];
    await node(t, bus, [...trust, ...identity]);
    for (const flags of [trust, identity])
      assert.match((await start("--nats", bus.url, ...flags)).stderr, /cannot connect/);
  });

  test("more replicas than there are servers stop the start", async (t) => {
    const { code, stderr } = await start("--nats", (await nats(t)).url, "--nats-replicas", "3");
    assert.equal(code, 1);
    assert.match(stderr, /replicas/);
  });

  test("nodes share a generated secret, and other clusters share nothing", async (t) => {
    const bus = await nats(t);
    const token = (await run(["token", "ann", "--nats", bus.url])).stdout.trim();
    const [ours, theirs] = await Promise.all(
      [[], ["--cluster-name", "other"]].map((flags) => serve(t, { args: ["--nats", bus.url, ...flags] })),
    );
    assert.ok((await (await App.connect(ours, "ann", { token })).create()).id);
    await assert.rejects(App.connect(theirs, "ann", { token }), /401/);
  });

  test("migrate brings accounts and the secret, can be repeated, and replaces nothing", async (t) => {
    const [bus, data, other] = [await nats(t), folder(), folder()];
    const migrate = (from) => run(["migrate", "--data", from, "--nats", bus.url]);
    await Promise.all([addUser("ann", "--data", data), addUser("ann", "--data", other)]);
    await addUser("bob", "--data", other);
    const token = (await run(["token", "ann", "--data", data])).stdout.trim();
    assert.match((await migrate(data)).stdout, /Copied 3 records/);
    assert.match((await migrate(data)).stdout, /Copied 0 records/);
    assert.match((await migrate(other)).stderr, /already has another.*nothing was copied/);
    assert.match((await migrate(folder())).stderr, /holds no Thinwire data/);

    const { stdout } = await run(["user", "list", "--nats", bus.url]);
    assert.ok(stdout.includes("ann") && !stdout.includes("bob"));
    await App.connect(await serve(t, { args: ["--nats", bus.url] }), "ann", { token });
  });

  test("any node's dashboard shows every node, and acts on every room", async (t) => {
    const { nodes } = await cluster(t, 2);
    const read = async (what) =>
      (await fetch(`${nodes[1].url}/admin/api/${what}`, { headers: ADMIN })).json();
    const ann = await App.connect(nodes[0], "ann");
    const { id } = await ann.create();
    await until(async () => (await read("nodes")).length === 2 && (await read("rooms"))[0]?.id === id);

    const headers = { ...ADMIN, "content-type": "application/json" };
    await fetch(`${nodes[1].url}/admin/api/announce`, { method: "POST", headers, body: '{"text":"hello"}' });
    assert.equal((await ann.take("sChat")).message, "hello");
    await nodes[0].kill();
    await until(async () => (await read("nodes")).length === 1 && (await read("rooms")).length === 0);
  });
});
