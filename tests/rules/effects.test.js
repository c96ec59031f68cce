// Effects, through the SDK and the real server. Unless a test says so, nobody reads `room.state`.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { guest, host, joiner, listen, sharedServer, tampering } from "../sdk/harness.js";
import { badLink } from "../support/bad-link.js";
import { serve, until } from "../support/server.js";

const GAMES = ["--games", fileURLToPath(new URL("games", import.meta.url))];
const server = await sharedServer({ args: GAMES });

/** Adds `room.effects(event, name)`, which lists what has been reported, each with its time. */
function watch(room) {
  const all = [];
  for (const event of ["effect", "effectFinal", "effectUndone"])
    room.on(event, (effect) => all.push({ event, at: performance.now(), ...effect }));
  room.effects = (event, name) => all.filter((it) => it.event === event && it.name === name);
  return room;
}

/** Waits until all that has happened so far is final or undone. */
async function settle(room) {
  const frame = room.final.frame + 75;
  await until(() => room.final.frame > frame);
}

const keys = (effects) => effects.map(({ key }) => key);
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

test("at 150 ms of lag, 123 kicks by four players are 123 sounds for each", async (t) => {
  const link = await badLink(t, server, { delayMs: 75, jitterMs: 20 });
  const rooms = [watch(await host(t, link, "kicks"))];
  while (rooms.length < 4) rooms.push(watch(await joiner(t, link, rooms[0])));
  // One page draws, which must make no difference.
  const painter = setInterval(() => rooms[0].state, 16);
  t.after(() => clearInterval(painter));
  const sent = [];
  for (let tag = 0; tag < 123; tag++) {
    // A player kicks up to three times in a row, also within one frame.
    const room = rooms[Math.floor(tag / 1.7 + (tag % 7) / 4) % 4];
    sent.push({ by: room.me, at: performance.now() });
    room.command("kick", tag);
    await sleep((tag * 37) % 90);
  }
  for (const room of rooms) await until(() => room.effects("effectFinal", "kick").length >= 123);
  await Promise.all(rooms.map(settle));

  const delays = { own: [], others: [], final: [] };
  for (const room of rooms) {
    const [played, final, undone] = ["effect", "effectFinal", "effectUndone"].map((it) =>
      room.effects(it, "kick"),
    );
    assert.deepEqual(
      final.map(({ data }) => data.count),
      sent.map((_, index) => index + 1),
    );
    // If the machine stalls for a second, some are stale and rightly skipped.
    const hasStalled = final.some(({ at, data }) => at - sent[data.tag].at > 1500);
    const sounds = played.length - undone.length;
    assert.ok(sounds === 123 || (hasStalled && sounds < 123), `${sounds} sounds`);
    for (const { at, data, key } of played) {
      assert.equal(key, sent[data.tag].by);
      delays[key === room.me ? "own" : "others"].push(at - sent[data.tag].at);
    }
    delays.final.push(...final.map(({ at, data }) => at - sent[data.tag].at));
    const changed = played.filter(({ data }) => final[data.count - 1]?.data.tag !== data.tag);
    t.diagnostic(`${played.length} played, ${undone.length} undone, ${changed.length} whose data changed`);
  }
  for (const [whose, ms] of Object.entries(delays))
    t.diagnostic(`${whose}: median ${median(ms).toFixed()} ms, most ${Math.max(...ms).toFixed()} ms`);
});

describe("effects", { concurrency: true }, () => {
  test("ours plays with no word from the server, and is undone if another was first", async (t) => {
    const link = await badLink(t, server);
    const first = watch(await host(t, server, "kicks"));
    const second = watch(await joiner(t, link, first));
    link.stall(60_000, ["down"]);
    first.command("grab");
    await until(() => first.effects("effect", "grab").length);
    await sleep(100);
    second.command("grab");
    await until(() => second.effects("effect", "grab").length);
    link.stall(0);
    await until(() => second.effects("effectUndone", "grab").length);
    assert.deepEqual(keys(second.effects("effectUndone", "grab")), [second.me]);
    assert.deepEqual(keys(second.effects("effectFinal", "grab")), [first.me]);
    assert.deepEqual(keys(first.effects("effect", "grab")), [first.me]);
  });

  test("one that a rollback moves plays once, and its data is a copy", async (t) => {
    const link = await badLink(t, server);
    const other = await host(t, server, "kicks");
    const room = watch(await joiner(t, link, other));
    room.command("light");
    await until(() => room.final.state.boomAt > 0);
    link.stall(60_000, ["down"]);
    other.command("shorten");
    const played = await until(() => room.effects("effect", "boom")[0]);
    played.data.kicks = 99;
    link.stall(0);
    await settle(room);
    const [final] = room.effects("effectFinal", "boom");
    t.diagnostic(`it moved by ${final.frame - played.frame} frames`);
    assert.deepEqual([final.frame, final.key, final.data.kicks], [room.final.state.boomAt, null, 0]);
    assert.deepEqual([room.effects("effect", "boom").length, room.effects("effectUndone", "boom")], [1, []]);
  });

  test("a joiner gets its own entrance, and nothing from before", async (t) => {
    const first = await host(t, server, "kicks");
    first.command("beat");
    await until(() => first.final.state.isBeating);
    const { frame } = first;
    const room = watch(await joiner(t, server, first));
    await settle(room);
    for (const event of ["effect", "effectFinal"]) {
      assert.deepEqual(keys(room.effects(event, "enter")), [room.me]);
      assert.ok(room.effects(event, "beat")[0].frame >= frame - 5);
    }
  });

  test("a listener that throws or acts harms nothing", async (t) => {
    const room = await host(t, server, "kicks");
    const thrown = [];
    const { queueMicrotask } = globalThis;
    // The test runner would take an uncaught error for a failure.
    t.mock.method(globalThis, "queueMicrotask", (run) =>
      queueMicrotask(() => {
        try {
          run();
        } catch (error) {
          if (error.message !== "no speakers") throw error;
          thrown.push(error);
        }
      }),
    );
    room.on("effect", ({ name }) => {
      if (name !== "kick") return;
      if (room.state.kicks < 3) room.command("kick");
      throw new Error("no speakers");
    });
    watch(room).command("kick");
    await until(() => room.effects("effectFinal", "kick").length === 3);
    assert.deepEqual([thrown.length, room.effects("effect", "kick").length, room.heard.desync], [3, 3, []]);
  });

  test("a client without the rules, as of a game in Rust, gets final ones from the server", async (t) => {
    // The welcome must not be compressed, so that the source can be taken out of it.
    const sent = (bytes) =>
      bytes[0] === 1 ? Buffer.from(`${Buffer.from(bytes)}`.replace('"deflate",', "")) : bytes;
    const received = (data) => {
      if (data[0] !== 5) return;
      const welcome = { ...JSON.parse(Buffer.from(data.subarray(1))), source: undefined };
      return Buffer.from(`\x05${JSON.stringify(welcome)}`);
    };
    const client = await guest(t, server, { WebSocket: tampering({ sent, received }) });
    const room = watch(await client.create("kicks"));
    assert.equal(room.frame, room.final.frame, "it predicts nothing");
    for (const tag of ["a", "b"]) room.command("kick", tag);
    await until(() => room.state.kicks === 2);
    await settle(room);
    for (const event of ["effect", "effectFinal"]) {
      assert.deepEqual(
        room.effects(event, "kick").map(({ data, key }) => [data.tag, key]),
        [
          ["a", room.me],
          ["b", room.me],
        ],
      );
    }
  });

  /** Makes `trouble` for a room with a steady beat, and returns the beats that were played. */
  async function beatsThrough(room, trouble) {
    watch(room).command("beat");
    await until(() => room.effects("effectFinal", "beat").length > 3);
    await trouble();
    await settle(room);
    for (const event of ["effect", "effectFinal"]) {
      const frames = keys(room.effects(event, "beat"));
      assert.deepEqual(frames, [...new Set(frames)]);
      assert.ok(frames.at(-1) >= room.final.frame - 5);
    }
    return keys(room.effects("effect", "beat"));
  }

  test("a desync repeats none", async (t) => {
    let hashesToSpoil = 0;
    const received = (data) => {
      if (data[0] === 0x18 && data.length > 6 && hashesToSpoil-- > 0) data[data.length - 1] ^= 1;
    };
    const room = listen(
      await (await guest(t, server, { WebSocket: tampering({ received }) })).create("kicks"),
    );
    await beatsThrough(room, async () => {
      hashesToSpoil = 2;
      await until(() => room.heard.desync.length);
    });
    assert.deepEqual(room.effects("effectUndone", "beat"), []);
  });

  for (const [name, pause] of Object.entries({
    "a lost connection": (link) => (link.down(), sleep(5000).then(link.up)),
    "a stall": (link) => (link.stall(5000), sleep(5000)),
  })) {
    test(`after ${name} none is repeated, and the stale ones are skipped`, async (t) => {
      const link = await badLink(t, server);
      const room = await joiner(t, link, await host(t, server, "kicks"));
      const beats = await beatsThrough(room, () =>
        pause(link).then(() => until(() => room.status === "connected")),
      );
      // Up to two seconds are predicted at its start, and one is fresh at its end.
      assert.ok(
        beats.some((frame, index) => frame - beats[index - 1] >= 55),
        String(beats),
      );
      assert.deepEqual(room.effects("effectUndone", "beat"), []);
    });
  }

  test("a room that comes back from an older save repeats none", async (t) => {
    const crashing = await serve(t, { args: GAMES });
    const room = await host(t, crashing, "kicks");
    await beatsThrough(room, async () => {
      await sleep(7000);
      await crashing.restart("SIGKILL");
      await until(() => room.heard.missed.length);
      // The periodic save was up to five seconds old.
      await sleep(3000);
    });
  });
});
