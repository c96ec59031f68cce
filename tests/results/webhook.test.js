// Results on their way to a receiver that is well, failing, stuck or gone.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Webhook } from "standardwebhooks";
import { folder, run, until } from "../support/server.js";
import { JetStreamStore, SqliteStore } from "../support/stores.js";
import { TOKEN, act, bearer, figures, list, player, request } from "../web/site.js";
import { SECRET, receiver, savedIn, tally, untilScore } from "./harness.js";

/** A server with a webhook, and a player in a room. */
async function start(t, options, Store = SqliteStore) {
  const [hook, store] = [await receiver(t), await Store.create(t)];
  const server = await tally(t, store, hook, options);
  const ann = await player(t, server, "ann");
  const room = await ann.create("tally");
  await savedIn(room);
  return { hook, store, server, ann, room };
}

const untilDelivery = (server, wanted) =>
  until(async () => (await list(server, "results")).find(({ delivery }) => wanted(delivery)));

test("a result arrives with its game, room, players and id, signed with each secret", async (t) => {
  const next = `whsec_${Buffer.alloc(64, 7).toString("base64")}`;
  const { hook, server, ann, room } = await start(t, {
    env: { THINWIRE_WEBHOOK_SECRET: `${next} ${SECRET}` },
  });
  room.command("finish", "ünïcode 🏆");
  const { type, timestamp, data } = await until(() => hook.accepted[0]);
  const [{ headers, body }] = hook.requests;
  assert.deepEqual([type, headers["content-type"]], ["game.result", "application/json"]);
  assert.ok(Math.abs(Date.parse(timestamp) - Date.now()) < 60_000, timestamp);
  assert.deepEqual(data, {
    id: headers["webhook-id"],
    game: "tally",
    room: room.code,
    frame: data.frame,
    players: [{ id: room.me, user: ann.user.id, name: "ann" }],
    result: { number: 1, note: "ünïcode 🏆" },
  });
  new Webhook(next).verify(body, headers);
  assert.throws(
    () => new Webhook(SECRET).verify(body.replace("ann", "bob"), headers),
    /No matching signature/,
  );
  const listed = await untilDelivery(server, ({ status }) => status === "delivered");
  assert.deepEqual([listed.id, listed.at], [data.id, Date.parse(timestamp)]);
});

test("a failed delivery is made again after a restart, the same and no sooner than asked", async (t) => {
  const { hook, server, room } = await start(t, { args: ["--log-level", "debug"] });
  hook.answer = () => [503, { "retry-after": "3" }];
  room.command("finish");
  const { delivery } = await untilDelivery(server, ({ attempts }) => attempts === 1);
  assert.deepEqual([delivery.status, delivery.error], ["pending", "the answer is 503 Service Unavailable"]);
  const metrics = (await request(server, "/metrics", { headers: bearer(TOKEN) })).text;
  assert.match(metrics, /^thinwire_pending_deliveries 1\b[^]*^thinwire_failed_deliveries_total [1-9]/m);

  hook.answer = () => [200];
  const restarted = await server.restart("SIGKILL");
  await untilDelivery(restarted, ({ status }) => status === "delivered");
  const [first, last] = [hook.requests[0], hook.requests.at(-1)];
  assert.deepEqual([last.body, last.headers["webhook-id"]], [first.body, first.headers["webhook-id"]]);
  assert.ok(last.at - first.at >= 3000);
  await until(async () => (await figures(restarted)).outcomes.pendingDeliveries === 0);
  for (const secret of [SECRET.slice(6), "hush"])
    assert.ok(!(server.stderr + restarted.stderr).includes(secret));
});

test("a receiver that never answers holds up no room, score or other result", async (t) => {
  const { hook, server, ann, room } = await start(t);
  hook.answer = ({ data }) => (data.result.note === "stuck" ? undefined : [200]);
  room.command("finish", "stuck");
  await until(() => hook.requests.length === 1);
  room.command("win");
  room.command("finish", "next");
  await untilScore(ann, "wins", 1);
  assert.equal((await until(() => hook.accepted[0])).data.result.note, "next");
  assert.deepEqual(await server.kill(), { code: 0, signal: null });
});

test("a result is not sent again and again while the store cannot note its delivery", async (t) => {
  const { hook, store, server, room } = await start(t);
  const mend = store.refuseChanges("result");
  room.command("finish");
  await until(() => hook.accepted[0]);
  await sleep(2500);
  mend();
  await untilDelivery(server, ({ status }) => status === "delivered");
  assert.equal(hook.requests.length, 1);
  assert.match(server.stderr, /cannot store the webhook's answer/);
});

test("a redirect is not followed, 410 ends the tries, and an admin can send the result again", async (t) => {
  const { hook, server, room } = await start(t);
  const elsewhere = await receiver(t);
  hook.answer = () => (hook.requests.length === 1 ? [307, { location: elsewhere.url }] : [410]);
  room.command("finish");
  const { id, delivery } = await untilDelivery(server, ({ status }) => status === "failed");
  assert.deepEqual([delivery.attempts, elsewhere.requests], [2, []]);
  assert.equal((await figures(server)).outcomes.abandonedDeliveries, 1);
  hook.answer = () => [200];
  assert.equal((await act(server, "resend", { id: "other" })).status, 404);
  assert.equal((await act(server, "resend", { id })).status, 204);
  assert.equal((await until(() => hook.accepted[0])).data.id, id);
});

test("in a cluster one node sends all results, each once", { skip: JetStreamStore.skip }, async (t) => {
  const { hook, store, room } = await start(t, {}, JetStreamStore);
  const other = await (await player(t, await tally(t, store, hook), "bob")).create("tally");
  await savedIn(other);
  for (const seat of [room, other, room, other]) seat.command("finish");
  await until(async () => hook.accepted.length >= 4 && (await store.keys("delivery")).length === 0);
  assert.equal(hook.requests.length, 4);
});

test("a wrong webhook setting stops the start, and its error quotes no secret", async () => {
  const url = "http://127.0.0.1:0/?key=hush";
  for (const [webhook, secret, cause] of [
    [url, "", /needs THINWIRE_WEBHOOK_SECRET too/],
    ["", SECRET, /needs --webhook.* too/],
    [url, "whsec_hush", /24 to 64 random bytes/],
    ["ftp://127.0.0.1:0/?key=hush", SECRET, /an https URL, or an http one on loopback/],
  ]) {
    const env = { THINWIRE_WEBHOOK: webhook, THINWIRE_WEBHOOK_SECRET: secret };
    const { code, stderr } = await run(["--listen", "127.0.0.1:0", "--data", folder()], { env });
    assert.notEqual(code, 0);
    assert.match(stderr, cause);
    assert.doesNotMatch(stderr, /hush/);
  }
});
