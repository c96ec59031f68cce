// The admin API, asked of one node about another.

import assert from "node:assert/strict";
import { test } from "node:test";
import { ADMIN, cluster, skip } from "../cluster/cluster.js";
import { App } from "../noita/app.js";
import { until } from "../support/server.js";
import { act, request } from "./site.js";

const read = async (server, what) => (await request(server, `/admin/api/${what}`, { headers: ADMIN })).body;

test("one node graphs another's traffic, bans its player and drains it", { skip }, async (t) => {
  const [near, far] = (await cluster(t, 2)).nodes;
  const ann = await App.connect(far, "ann");
  const hasTraffic = async () => (await read(near, "history")).some(({ messagesIn }) => messagesIn > 0);
  await until(() => (ann.socket.send(Buffer.alloc(0)), hasTraffic()));

  await act(near, "ban", { user: ann.id }, ADMIN);
  assert.equal((await ann.closed).code, 1008);
  await assert.rejects(App.connect(far, "", ann), /403/);

  const [{ name }] = await read(far, "nodes");
  assert.equal((await act(near, "drain", { node: name }, ADMIN)).status, 204);
  assert.equal((await far.exited).code, 0);
  assert.equal((await request(near, "/ready")).status, 200);
});
