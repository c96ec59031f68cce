// What a node does to its buckets at the start, and how it reads NATS's answers.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { host } from "../sdk/harness.js";
import { run, serve, until } from "../support/server.js";
import { JetStreamStore, streamApi } from "../support/stores.js";
import { nats, natsLink, node, replicatedNats, skip, skipReplicas } from "./cluster.js";

const BUCKETS = ["records", "leases", "claims"];
const THREE = ["--nats-replicas", "3"];
const MIB = 2 ** 20;

const user = ({ url }, ...args) => run(["user", ...args, "--nats", url], { input: "sesame\n" });
const configOf = async (bus, bucket) => (await streamApi(bus, "INFO", bucket)).config;
const replace = (chunk, old, text) => Buffer.from(chunk.toString("latin1").replace(old, text), "latin1");

/** A way to NATS on which it gives another version as its own. */
const claiming = (t, bus, version) =>
  natsLink(t, bus, {
    rewrite: (chunk) => replace(chunk, /^(INFO .*"version":")[^"]+/gm, `$1${version}`),
  });

/** The configuration of an account that takes no stream without `max_bytes`. */
const requiringMaxBytes = (limits) => `
  accounts { game { users: [{ user: node }], jetstream { max_bytes_required: true, ${limits} } } }
  no_auth_user: node`;

async function assertRefused(t, way, flags, why) {
  await assert.rejects(serve(t, { args: ["--nats", way.url, ...flags] }), why);
  const { code, stderr } = await user(way, "list", ...flags);
  assert.equal(code, 1);
  assert.match(stderr, why);
}

/** Fills the bucket with accounts until not even a tombstone fits, and deletes one. */
async function assertDeletesWhenFull(bus) {
  for (const name of ["ann", "bob"]) assert.equal((await user(bus, "add", name)).code, 0);
  const { config, state } = await streamApi(bus, "INFO", "records");
  await streamApi(bus, "UPDATE", "records", { ...config, max_bytes: state.bytes });
  assert.match((await user(bus, "add", "cyd")).stderr, /maximum bytes/);
  assert.equal((await user(bus, "remove", "ann")).code, 0);
  assert.deepEqual(await new JetStreamStore(bus).keys("account"), ["bob"]);
}

describe("buckets with one replica", { skip, concurrency: 2 }, () => {
  test("NATS 2.10.19 is refused, and 2.9.10 is not", async (t) => {
    const bus = await nats(t);
    await assertRefused(
      t,
      await claiming(t, bus, "2.10.19"),
      [],
      /2\.10\.19 succeeds on a key that was deleted/,
    );
    await node(t, await claiming(t, bus, "2.9.10"));
  });

  test("an account that requires max_bytes gets buckets that fit it", async (t) => {
    const bus = await nats(t, requiringMaxBytes("max_file: 100MB, disk_max_stream_bytes: 8MB"));
    await host(t, await node(t, bus), "tally");
    const [records, leases] = await Promise.all(BUCKETS.map((bucket) => configOf(bus, bucket)));
    assert.deepEqual([records.max_bytes, leases.max_bytes], [8 * MIB, MIB]);
  });

  test("other accounts get no limit", async (t) => {
    const bus = await nats(t);
    await node(t, bus);
    for (const bucket of BUCKETS) assert.equal((await configOf(bus, bucket)).max_bytes, -1);
  });

  test("a full bucket still deletes", async (t) => assertDeletesWhenFull(await nats(t)));

  test("a write that was refused for another in flight is not lost if that one is", async (t) => {
    // The first write of the account expects a revision that it does not have, so that NATS stores
    // nothing. The refusal then gets the code for a write in flight.
    let refusals = 0;
    const rewrite = (chunk, direction) => {
      if (refusals) return chunk;
      if (direction === "up") return replace(chunk, /(HPUB \S+\.account\..*Subject-Sequence: )0/s, "$19");
      if (chunk.includes("10071")) refusals++;
      return replace(chunk, "10071", "10164");
    };
    const bus = await nats(t);
    const { code, stderr } = await user(await natsLink(t, bus, { rewrite }), "add", "ann");
    assert.deepEqual([code, refusals], [0, 1], stderr);
    assert.deepEqual(await new JetStreamStore(bus).keys("account"), ["ann"]);
  });

  test("a write that reaches no stream, as just after an election, is sent again", async (t) => {
    let misses = 0;
    const rewrite = (chunk) => {
      const astray = misses < 3 ? replace(chunk, /HPUB \$KV(?=\S+\.account\.)/, "HPUB nowhere") : chunk;
      if (!astray.equals(chunk)) misses++;
      return astray;
    };
    const bus = await nats(t);
    const { code, stderr } = await user(await natsLink(t, bus, { rewrite }), "add", "ann");
    assert.deepEqual([code, misses], [0, 3], stderr);
    assert.deepEqual(await new JetStreamStore(bus).keys("account"), ["ann"]);
  });

  test("the tombstone of a delete that was cut off is no record, and its reader removes it", async (t) => {
    const store = await JetStreamStore.create(t);
    await user(store.bus, "add", "ann");
    await store.leaveTombstone("account", "ann");
    assert.doesNotMatch((await user(store.bus, "list")).stdout, /ann/);
    assert.deepEqual(await store.keys("account"), []);
    assert.equal((await user(store.bus, "add", "ann")).code, 0);
  });

  test("a tombstone does not keep a name taken", async (t) => {
    const store = await JetStreamStore.create(t);
    await user(store.bus, "add", "ann");
    await store.leaveTombstone("account", "ann");
    assert.equal((await user(store.bus, "add", "Ann")).code, 0);
  });

  test("rooms that have closed leave nothing in the buckets", async (t) => {
    const store = await JetStreamStore.create(t);
    const server = await node(t, store.bus);
    const room = await host(t, server, "tally");
    await until(() => store.get("room", room.code));
    room.leave();
    await until(async () => !(await store.keys("room")).length, "the save to go");
    await until(
      async () => !(await streamApi(store.bus, "INFO", "claims")).state.messages,
      "the claim to go",
    );
    await server.kill();
    assert.equal((await streamApi(store.bus, "INFO", "leases")).state.messages, 0);
  });
});

describe("buckets with three replicas", { skip: skipReplicas }, () => {
  test("NATS before 2.9.21 is refused, whether the flag or the bucket has the replicas", async (t) => {
    const bus = await replicatedNats(t);
    const [old, why] = [
      await claiming(t, bus[0], "2.9.20"),
      /3 replicas, .* not atomic on nats-server 2\.9\.20/,
    ];
    await assertRefused(t, old, THREE, why);
    assert.equal(await configOf(bus[0], "records"), undefined);

    assert.equal((await user(old, "list")).code, 0);
    await assertRefused(t, old, THREE, why);
    assert.equal((await configOf(bus[0], "records")).num_replicas, 1);

    await node(t, await claiming(t, bus[0], "2.9.21"), THREE);
    await assertRefused(t, old, [], why);
  });

  test("raising the count changes no other setting, and nothing lowers it", async (t) => {
    const bus = await replicatedNats(t);
    await (await node(t, bus)).kill();
    const expected = [];
    for (const bucket of BUCKETS) {
      const config = await configOf(bus[0], bucket);
      const changes = {
        description: "the operator's",
        max_bytes: 5 * MIB,
        compression: "s2",
        consumer_limits: { max_ack_pending: 7 },
        metadata: { ...config.metadata, owner: "ops" },
        allow_atomic: true,
      };
      const edited = (await streamApi(bus[0], "UPDATE", bucket, { ...config, ...changes })).config;
      assert.deepEqual(edited, { ...edited, ...changes, metadata: { ...edited.metadata, owner: "ops" } });
      expected.push({ ...edited, num_replicas: 3 });
    }
    for (const flags of [THREE, []]) {
      await node(t, bus, flags);
      assert.deepEqual(await Promise.all(BUCKETS.map((bucket) => configOf(bus[0], bucket))), expected);
    }
  });

  test("nodes that start together share an account that requires max_bytes", async (t) => {
    const bus = await replicatedNats(t, requiringMaxBytes("max_file: 100MB"));
    const nodes = await Promise.all(bus.map((server) => node(t, server, THREE)));
    for (const server of nodes) await host(t, server, "tally");
  });

  test("buckets that were fitted to an account leave room to raise the count", async (t) => {
    const bus = await replicatedNats(t, requiringMaxBytes("max_file: 100MB"));
    await (await node(t, bus)).kill();
    const nodes = await Promise.all(bus.map((server) => node(t, server, THREE)));
    for (const server of nodes) await host(t, server, "tally");
  });

  test("a full bucket still deletes", async (t) => {
    const bus = await replicatedNats(t);
    await user(bus, "list", ...THREE);
    await assertDeletesWhenFull(bus[0]);
  });
});
