// Measures a server under each overload at full size, with the default limits. It needs Linux and `taskset`.
//
//   THINWIRE_BIN=$PWD/target/release/thinwire node tests/overload/measure.js [CASE...]

import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { App, encode, run } from "../noita/app.js";
import { until } from "../support/server.js";
import { SqliteStore } from "../support/stores.js";
import { list } from "../web/site.js";
import { BareClient, GREEDY, OTHER, abandonRooms, bank, from } from "./visitor.js";
import { ONE_CORE, overloadable, times, withholdLastByte } from "./visitor.js";

const MIB = 1 << 20;

const status = ({ pid }, field) =>
  Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]);
const peakMib = (server) => Math.round(status(server, "VmHWM") / 1024);

/** Plays in a room of its own. `report()` gives the frames a second, and the longest wait for a notice. */
async function bystander(server, game = "arena") {
  const client = await BareClient.connect(server, OTHER);
  await client.ask({ op: "create", game });
  const start = performance.now();
  let [frames, last, longestMs] = [0, start, 0];
  client.socket.on("message", ([tag, offset]) => {
    if (tag !== 0x18) return;
    const now = performance.now();
    [frames, last, longestMs] = [frames + offset, now, Math.max(longestMs, now - last)];
  });
  const report = () => ({
    framesPerSecond: Number(((frames * 1000) / (performance.now() - start)).toFixed(1)),
    longestNoticeGapMs: Math.round(Math.max(longestMs, performance.now() - last)),
  });
  return { client, report };
}

const othersCreate = async (server) =>
  (await (await BareClient.connect(server, OTHER)).ask({ op: "create", game: "arena" })).type === "welcome";

/** Keeps creating rooms and hanging up for ten seconds, on eight connections at once. */
async function keepAbandoning(server, game) {
  const [end, seats] = [Date.now() + 10_000, []];
  let threads = 0;
  await times(8, async () => {
    while (Date.now() < end) {
      const { welcomes, token, refusal } = await abandonRooms(server, undefined, game, 25);
      seats.push(...welcomes.map((welcome) => ({ welcome, token })));
      threads = Math.max(threads, status(server, "Threads"));
      if (refusal) await sleep(50);
    }
  });
  return { seats, threads };
}

/** So many Arena rooms in a data folder, each with a seat to resume. */
async function savedRooms(t, count) {
  const server = await overloadable(t);
  const seats = [];
  for (let n = 0; seats.length < count; n++) {
    const { welcomes, token } = await abandonRooms(server, `198.51.100.${n}`, "arena", 50);
    seats.push(...welcomes.map((welcome) => ({ welcome, token })));
  }
  await server.kill();
  return { data: server.data, seats };
}

const resume = async (server, { welcome, token }, address) =>
  (await BareClient.connect(server, address, token)).resume(welcome);

const CASES = {
  async pause(t) {
    const server = await overloadable(t, ONE_CORE);
    const rooms = await times(10, () => bystander(server, "busy"));
    await sleep(2000);
    server.child.kill("SIGSTOP");
    await sleep(9000);
    server.child.kill("SIGCONT");
    await sleep(8000);
    const playing = rooms.filter(({ client }) => client.socket.readyState === client.socket.OPEN).length;
    return { playing, saves: (await new SqliteStore(server.data).keys("room")).length };
  },

  async unfinishedMessages(t, inRooms = false) {
    const server = await overloadable(t);
    const apps = await times(100, (n) => App.connect(server, `p${n}`, { socket: from(inRooms && GREEDY) }));
    if (inRooms) await Promise.all(apps.map((app) => app.create()));
    await Promise.race([Promise.all(apps.map((app) => withholdLastByte(app, 16 * MIB))), sleep(8000)]);
    await sleep(500);
    const heldMib = peakMib(server);
    const { ann, bob } = await run(server, ["ann", "bob"]);
    ann.send("cHostItemBank", bank(16 * MIB));
    return { heldMib, bankArrived: Boolean(await bob.take("sHostItemBank")), peakMib: peakMib(server) };
  },

  unfinishedMessagesInRooms: (t) => CASES.unfinishedMessages(t, true),

  /** Each host is sent its own bank, does not read it, and closes. */
  async unreadMessages(t) {
    const server = await overloadable(t);
    const message = encode({ cHostItemBank: bank(16 * MIB) });
    for (let host = 0; host < 40; host++) {
      const { ann } = await run(server, ["ann"]);
      ann.socket.pause();
      await new Promise((done) => ann.socket.send(message, done));
      ann.socket.close();
    }
    await sleep(1000);
    return { peakMib: peakMib(server) };
  },

  async abandonedRelayRooms(t) {
    const server = await overloadable(t);
    const { seats } = await keepAbandoning(server, "caves");
    return { rooms: seats.length, othersCreate: await othersCreate(server) };
  },

  async abandonedArenaRooms(t) {
    const server = await overloadable(t, ONE_CORE);
    const { report } = await bystander(server);
    const { seats, threads } = await keepAbandoning(server, "arena");
    return { rooms: seats.length, threads, ...report(), othersCreate: await othersCreate(server) };
  },

  /** A resume is never refused, so this gets past the limit on CPU. */
  async resumedBusyRooms(t) {
    const server = await overloadable(t, ONE_CORE);
    const { welcomes, token } = await abandonRooms(server, GREEDY, "busy", 250);
    const { report } = await bystander(server);
    await Promise.all(welcomes.map((welcome) => resume(server, { welcome, token }, GREEDY)));
    await sleep(10_000);
    return { rooms: welcomes.length, ...report(), othersCreate: await othersCreate(server) };
  },

  async fullReplayLogs(t) {
    const first = await overloadable(t);
    const fillRoom = async (address, messages) => {
      const client = await BareClient.connect(first, address);
      const welcome = await client.ask({ op: "create", game: "caves" });
      await client.fill(messages);
      return { welcome, token: client.token };
    };
    const others = await times(50, () => fillRoom(OTHER, 1));
    for (let batch = 0; batch < 8; batch++) await times(50, () => fillRoom(undefined, 65));
    let peak = 0;
    const timer = setInterval(() => (peak = Math.max(peak, peakMib(first) || 0)), 5);
    first.child.once("exit", () => clearInterval(timer));
    const server = await first.restart();
    const back = await Promise.all(others.map((seat) => resume(server, seat, OTHER)));
    return { peakMib: peak, othersBackExactly: back.filter((it) => it.rewound === false).length };
  },

  async statistics(t) {
    const server = await overloadable(t);
    const apps = await times(50, (n) => App.connect(server, `p${n}`));
    await Promise.all(apps.map((app) => app.create()));
    for (let round = 0; round < 200; round++, await sleep(100)) {
      for (const app of apps) (app.send("cStartRun"), app.send("cRunOver"));
    }
    return { runs: 50 * 200, stored: (await new SqliteStore(server.data).keys("stats")).length };
  },

  async savedRooms(t) {
    const { data, seats } = await savedRooms(t, 700);
    const start = performance.now();
    const server = await overloadable(t, { ...ONE_CORE, data });
    await until(async () => (await fetch(`${server.url}/ready`)).ok);
    const readyMs = Math.round(performance.now() - start);
    await sleep(5000);
    const idle = { listed: (await list(server, "rooms")).length, threads: status(server, "Threads") };
    const back = await Promise.all(seats.map((seat) => resume(server, seat).catch((error) => error)));
    await sleep(15_000);
    const present = (await list(server, "rooms")).filter(({ members }) => members[0]?.present).length;
    return { readyMs, ...idle, resumed: back.filter(({ type }) => type === "welcome").length, present };
  },
};

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(CASES)) {
  const cleanups = [];
  const result = await CASES[name]({ after: (cleanup) => cleanups.push(cleanup) }).catch(String);
  console.log(name, JSON.stringify(result));
  await Promise.all(cleanups.map((cleanup) => cleanup()));
}
process.exit();
