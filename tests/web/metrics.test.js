// The Prometheus metrics.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { SECRET, batch, logged, run } from "../noita/app.js";
import { until } from "../support/server.js";
import { TOKEN, bearer, host, request } from "./site.js";

/** Each series' value, by its name and labels. */
async function scrape(server, headers = bearer(TOKEN)) {
  const { text } = await request(server, "/metrics", { headers });
  assert.ok(text.endsWith("# EOF\n"), text);
  const samples = text.split("\n").filter((line) => /^\w/.test(line));
  return Object.fromEntries(samples.map((line) => [line.split(" ")[0], Number(line.split(" ")[1])]));
}

test("the metrics count what clients sent and got, under labels that never grow", async (t) => {
  const server = await host(t, { env: { JWT_SECRET: SECRET } });
  const idle = await scrape(server);
  const { ann, bob } = await run(server, ["ann", "bob"]);
  const noita = async (name) => (await scrape(server))[`thinwire_${name}{dialect="noita"}`];
  const walk = (x) => batch(...Array.from({ length: 15 }, (_, i) => x + i));
  bob.send("cPlayerMove", walk(0));
  await ann.take("sPlayerMoves");
  ann.send("cPlayerMove", walk(10));
  await bob.take("sPlayerMoves");
  assert.equal(await noita("trimmed_bytes_total"), 0);

  const [sent, read] = [
    await noita("sent_bytes_total"),
    () => ann.socket._socket.bytesRead + bob.socket._socket.bytesRead,
  ];
  const [received, wasRead] = [await noita("received_messages_total"), read()];
  for (let i = 0; i < 20; i++) ann.send("cPlayerMove", walk(5000));
  ann.send("cChat", { message: "done" });
  await bob.take("sChat", ({ message }) => message === "done");
  await until(async () => (await noita("sent_bytes_total")) - sent === read() - wasRead);
  assert.equal((await noita("received_messages_total")) - received, 21);
  assert.ok((await noita("trimmed_bytes_total")) > 20 * 30 && (await noita("merged_bytes_total")) >= 52);
  assert.deepEqual([await noita("rooms"), await noita("connections")], [1, 2]);

  const busy = await scrape(server);
  assert.deepEqual(Object.keys(busy), Object.keys(idle));
  const [packets, flushes] = ["sent_packets_total", "flush_delay_seconds_count"].map(
    (name) => busy[`thinwire_${name}{dialect="noita"}`],
  );
  const unbounded = Object.keys(busy).find((name) => name.includes("+Inf") && name.includes("noita"));
  assert.deepEqual([flushes, busy[unbounded]], [packets, packets]);
  if (process.platform === "linux") {
    assert.ok(busy.process_cpu_seconds_total > 0 && busy.process_resident_memory_bytes > 1e6);
  }
});

test("their own listener asks for nothing, serves nothing else, and every series is documented", async (t) => {
  const server = await host(t, { args: ["--metrics-listen", "127.0.0.1:0", "--log-format", "json"] });
  const open = JSON.parse(await logged(server, /listening for metrics/));
  const series = await scrape(open, {});
  assert.equal(series.thinwire_ready, 1);
  const paths = ["/ready", "/admin", "/admin/api/rooms", "/"];
  const answers = await Promise.all(paths.map((path) => request(open, path, { headers: bearer(TOKEN) })));
  assert.deepEqual(
    answers.map(({ status }) => status),
    [200, 404, 404, 404],
  );
  assert.equal((await request(server, "/metrics")).status, 401);

  const manual = readFileSync(new URL("../../docs/server/dashboard.md", import.meta.url), "utf8");
  const names = Object.keys(series).map((name) => name.replace(/(_bucket|_sum|_count)?\{.*/, ""));
  assert.deepEqual(
    names.filter((name) => !manual.includes(`\`${name}\``)),
    [],
  );
});
