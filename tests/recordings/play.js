// Plays short games on a server that records them.

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../../sdk/thinwire.js";
import { batch, run } from "../noita/app.js";
import { until } from "../support/server.js";

export const PASSWORD = "open sesame";
export const CHAT = "strictly between us";

/** The paths of a server's recordings, oldest first within one room. */
export function recordings({ data }) {
  const names = readdirSync(data, { recursive: true }).filter((name) => name.endsWith(".ndjson.zst"));
  return names.sort().map((name) => join(data, name));
}

/** Two players in a new room with a password, who leave when test `t` ends. */
async function meet(t, server, game) {
  const clients = await Promise.all(["Ann", "<i>Bob</i>"].map((name) => connect({ url: server.url, name })));
  t.after(() => Promise.all(clients.map((client) => client.close())));
  const ann = await clients[0].create(game, { password: PASSWORD });
  const bob = await clients[1].join({ code: ann.code, password: PASSWORD });
  ann.chat(CHAT);
  return { ann, bob, tokens: clients.map(({ token }) => token) };
}

/** Flies and fires until `frames` more frames are final. */
export async function fly({ ann, bob }, frames) {
  const end = ann.frame + frames;
  await until(async () => {
    ann.setInput({ thrust: true, left: ann.frame % 20 < 10 });
    bob.setInput({ thrust: bob.frame % 30 < 20, right: true });
    ann.command("fire");
    await sleep(100);
    return ann.final.frame >= end;
  });
}

export async function playArena(t, server, frames = 60) {
  const players = await meet(t, server, "arena");
  await fly(players, frames);
  return players;
}

/** Ann runs to the right, and Bob falls, until each has seen the other go `distance`. */
export async function playCaves(t, server, distance = 30) {
  const { ann, bob, tokens } = await meet(t, server, "caves");
  const rest = { x: 0, y: 0, armR: 1, armScaleY: true, scaleX: false, anim: 2, held: 3 };
  let step = 0;
  await until(async () => {
    ann.setMotion({ ...rest, x: step });
    bob.setMotion({ ...rest, y: step++ });
    await sleep(20);
    return bob.others.get(ann.me)?.x > distance && ann.others.get(bob.me)?.y > distance;
  });
  return { ann, bob, tokens };
}

/** In a run, ann sends `batches` of two frames, 50 ms or more apart. */
export async function playNoita(server, batches) {
  const { ann, bob } = await run(server, ["ann", "bob"], { password: PASSWORD });
  for (let n = 0; n < batches; n++) {
    ann.send("cPlayerMove", batch(10 * n, 10 * n + 5));
    await Promise.all([bob.take("sPlayerMoves"), sleep(50)]);
  }
  ann.send("cChat", { message: CHAT });
  await bob.take("sChat", ({ message }) => message === CHAT);
  return { ann, tokens: [ann.token, bob.token] };
}
