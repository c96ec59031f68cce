// A real nats-server, nodes on it, and a plain load balancer in front of them.

import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { delimiter, join, resolve } from "node:path";
import { SECRET } from "../noita/app.js";
import { PLAYSETS_FILE } from "../okayworld/client.js";
import { badLink } from "../support/bad-link.js";
import { ROOT, folder, launch, serve, until } from "../support/server.js";

const installed = [...process.env.PATH.split(delimiter), "/usr/sbin"]
  .map((path) => join(path, "nats-server"))
  .find(existsSync);

/** The `skip` option of these suites. CI may not skip, so there they fail instead. */
export const skip = !installed && !process.env.CI && "there is no nats-server";

/** A nats-server that is new enough for replicas. ./test puts it there. */
const CURRENT_NATS =
  process.env.CURRENT_NATS ??
  resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", "current-nats/bin/nats-server");

/** The `skip` option of the tests that need it. */
export const skipReplicas = !existsSync(CURRENT_NATS) && !process.env.CI && "there is no current nats-server";

export const ADMIN = { authorization: "Bearer the admin token of the tests" };
const GAMES = new URL("../sdk/games", import.meta.url).pathname;

/** `config` is the text of a nats.conf. `start()` brings it back after `kill()`, with its data and port. */
export async function nats(t, config = "", program = installed) {
  const store = folder();
  writeFileSync(join(store, "nats.conf"), config);
  const server = { port: -1 };
  server.start = async () => {
    const flags = ["-js", "-sd", store, "-a", "127.0.0.1", "-p", server.port, "-c", join(store, "nats.conf")];
    const running = launch(flags.map(String), { program });
    t.after(() => running.kill("SIGKILL"));
    await until(() => running.stderr.includes("Server is ready"), "nats-server to start");
    const port = Number(/client connections on \S+:(\d+)/.exec(running.stderr)[1]);
    return Object.assign(server, {
      port,
      url: `nats://127.0.0.1:${port}`,
      kill: running.kill,
      log: () => running.stderr,
    });
  };
  return server.start();
}

/** Three NATS servers that are a cluster themselves, once they have a leader. `url` names them all. */
export async function replicatedNats(t, shared = "", triesLeft = 1) {
  // Each must be told of the others' ports, so those are found free first.
  const holders = [0, 1, 2].map(() => createServer().listen(0, "127.0.0.1"));
  await Promise.all(holders.map((holder) => once(holder, "listening")));
  const addresses = holders.map((holder) => `127.0.0.1:${holder.address().port}`);
  await Promise.all(holders.map((holder) => once(holder.close(), "close")));
  const routes = JSON.stringify(addresses.map((address) => `nats://${address}`));
  const config = (address, index) =>
    `server_name: n${index}\ncluster { name: c, listen: "${address}", routes: ${routes} }\n${shared}`;
  const servers = await Promise.all(
    addresses.map((address, index) => nats(t, config(address, index), CURRENT_NATS)),
  );
  try {
    await until(() => servers.every(({ log }) => /metadata leader/.test(log())), "NATS to elect a leader");
  } catch (error) {
    // Another test may have taken one of the ports while it was free.
    const logs = servers.map(({ log }) => log()).join("\n");
    if (triesLeft === 0) throw new Error(`${error.message}:\n${logs}`, { cause: error });
    t.diagnostic(`starting NATS again after:\n${logs}`);
    await Promise.all(servers.map(({ kill }) => kill("SIGKILL")));
    return replicatedNats(t, shared, triesLeft - 1);
  }
  return Object.assign(servers, { url: servers.map(({ url }) => url).join() });
}

/** A `badLink` to a NATS server, with the `url` for a node. */
export async function natsLink(t, bus, options) {
  const link = await badLink(t, bus, options);
  return Object.assign(link, { url: link.url.replace("http", "nats") });
}

/** A node that serves every dialect. `lines()` is its log, and `okayworld` the address for that dialect. */
export async function node(t, { url }, args = []) {
  const server = await serve(t, {
    env: { JWT_SECRET: SECRET, THINWIRE_ADMIN_TOKEN: ADMIN.authorization.slice(7) },
    args: [
      ...(args.includes("--games") ? [] : ["--games", GAMES]),
      ...["--nats", url, "--guests", "native", "--privileged", "Host"],
      ...["--okayworld-listen", "127.0.0.1:0", "--playsets", PLAYSETS_FILE],
      ...["--log-format", "json", "--log-level", "debug", ...args],
    ],
  });
  server.lines = () => server.stderr.split("\n").slice(0, -1).map(JSON.parse);
  const listening = await until(() => server.lines().find(({ message }) => /for okayworld/.test(message)));
  return Object.assign(server, { okayworld: listening.url.replace("http", "ws") });
}

export async function cluster(t, count, config) {
  const bus = await nats(t, config);
  const nodes = [];
  while (nodes.length < count) nodes.push(await node(t, bus));
  return { bus, nodes };
}

/** Deals connections in turn to `nodes`, which the caller may change. */
export async function balancer(t, nodes) {
  let turn = 0;
  const front = { nodes };
  const proxy = createServer({ noDelay: true }, (client) => {
    const { port } = front.nodes[turn++ % front.nodes.length];
    const upstream = connect({ port, host: "127.0.0.1", noDelay: true });
    client.on("error", () => upstream.destroy()).pipe(upstream);
    upstream.on("error", () => client.destroy()).pipe(client);
  });
  await once(proxy.listen(0, "127.0.0.1").unref(), "listening");
  t.after(() => proxy.close());
  return Object.assign(front, { url: `http://127.0.0.1:${proxy.address().port}` });
}

/** The sum of a metric's series on one node. */
export async function metric(server, name) {
  const text = await (await fetch(`${server.url}/metrics`, { headers: ADMIN })).text();
  const series = [...text.matchAll(new RegExp(`^thinwire_${name}(?:{.*})? (\\S+)$`, "gm"))];
  if (!series.length) throw new Error(`there is no metric ${name}`);
  return series.reduce((sum, [, value]) => sum + Number(value), 0);
}
