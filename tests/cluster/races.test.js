// Many clients ask for the same thing at once, through three nodes and with three replicas.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import jwt from "jsonwebtoken";
import { guest } from "../sdk/harness.js";
import { node, replicatedNats, skipReplicas } from "./cluster.js";

async function threeNodes(t, flags = []) {
  const nodes = [];
  for (const server of await replicatedNats(t))
    nodes.push(await node(t, server, ["--nats-replicas", "3", ...flags]));
  return nodes;
}

/** Starts `count` of them at once, dealt to the nodes, and fails with the reasons if any does. */
async function all(count, start) {
  const results = await Promise.allSettled(Array.from({ length: count }, (_, index) => start(index)));
  const failures = results.filter(({ reason }) => reason).map(({ reason }) => reason.message);
  assert.equal(failures.length, 0, `${failures.length} of ${count} failed: ${[...new Set(failures)]}`);
  return results.map(({ value }) => value);
}

describe("races with three replicas", { skip: skipReplicas }, () => {
  test("75 matches at once all get a seat, and fill one room after another", async (t) => {
    const nodes = await threeNodes(t);
    const clients = await all(75, (index) => guest(t, nodes[index % 3]));
    const seats = await all(75, (index) => clients[index].join("tally"));
    const rooms = new Set(seats.map(({ code }) => code));
    assert.equal(rooms.size, Math.ceil(75 / seats[0].info.maxPlayers));
  });

  test("80 sign-ups at once each get an account with an id of its own", async (t) => {
    const nodes = await threeNodes(t, ["--sign-up", "open"]);
    const ids = await all(80, async (index) => {
      const body = new URLSearchParams({ action: "sign-up", name: `user${index}`, password: "open sesame" });
      const answer = await fetch(`${nodes[index % 3].url}/api/auth/login`, {
        method: "POST",
        body,
        redirect: "manual",
      });
      assert.equal(answer.status, 303, `status ${answer.status}`);
      return jwt.decode(new URL(answer.headers.get("location")).searchParams.get("token")).sub;
    });
    assert.equal(new Set(ids).size, 80);
  });
});
