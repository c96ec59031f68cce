// A Noita run of honest apps, and the ways in which a visitor comes to it.

import { App, batch, decodeFrames, encode, encodeFrames, run } from "../noita/app.js";
import { Flow, LAZY, PACED, PROMPT } from "./ledger.js";
import { STALL_LANE } from "./visitors.js";

const NAMES = ["ann", "bob", "cat"];
const UNCOMPRESSED = { perMessageDeflate: false };
const WAND = "w".repeat(2000);

const frame = (anim) => ({ x: 0, y: 0, armR: 1, armScaleY: 1, scaleX: 1, anim, held: 0 });

export async function noita({ server, every, fail }) {
  const room = await run(server, NAMES);
  // The others accept permessage-deflate, as the real app does.
  const plain = await App.connect(server, "dan", { socket: UNCOMPRESSED });
  await plain.join(room.id);
  const apps = [...NAMES.map((name) => room[name]), plain];
  const kinds = { movement: PACED, "mod event": PACED, chat: PROMPT, health: LAZY };
  const flows = Object.entries(kinds).map(([kind, limit]) => new Flow(`noita ${kind}`, limit, apps.length));
  const [movement, event, chat, health] = flows;

  apps.forEach((app, me) => {
    const from = ({ userId }) => apps.findIndex(({ id }) => id === userId);
    app.socket.on("message", () => {
      for (const { action, body } of app.inbox.splice(0)) {
        if (action === "sCustomModEvent") event.receive(me, from(body), parseInt(body.payload));
        if (action === "sChat") chat.receive(me, from(body), Number(body.message));
        if (action === "sPlayerUpdate") health.receive(me, from(body), body.curHp);
        for (const move of action === "sPlayerMoves" ? body.userFrames : []) {
          if (move.armR.length) movement.receive(me, from(move), decodeFrames(move)[0].anim);
        }
      }
    });
    app.closed.then(({ reason }) => fail(`the Noita app of ${app.name} was closed: ${reason}`));
    every(500, () => app.send("cPlayerMove", encodeFrames(Array(15).fill(frame(movement.send(me))))));
    every(1000, () => app.send("cCustomModEvent", { payload: `${event.send(me)} ${WAND}` }));
    every(1000, () => app.send("cChat", { message: `${chat.send(me)}` }));
    every(500, () => app.send("cPlayerUpdate", { curHp: health.send(me) }));
  });

  const seat = (app) => ({
    socket: app.socket,
    leave: () => (app.send("cLeaveRoom"), app.socket.close(1000)),
    swamp: () => app.send("cCustomModEvent", { payload: "x".repeat(60_000) }),
  });
  return {
    name: "noita",
    flows,
    samples: [
      { cPlayerMove: batch(1, 2, 30, 4) },
      { cPlayerAddItem: { spells: { list: [{ id: "1", gameId: "BOMB" }] } } },
      { cReadyState: { ready: true, mods: ["a mod"] } },
      { cChat: { message: "hello" } },
    ].map(encode),
    // A run holds a seat for everyone who drops out of it, so the same few users come again.
    async visit(lane) {
      // Compressed, what piles up would never fill a stalled reader's socket.
      const socket = lane === STALL_LANE ? UNCOMPRESSED : undefined;
      const app = await App.connect(server, `visitor ${lane}`, { id: `${lane + 1}`, socket });
      const { reason } = await app.join(room.id);
      if (reason) throw new Error(reason);
      app.send("cPlayerMove", batch(0));
      return seat(app);
    },
    async open() {
      const app = await App.connect(server, "loner");
      const { reason } = await app.create();
      if (reason) throw new Error(reason);
      app.send("cStartRun");
      return seat(app);
    },
    check() {
      const kib = apps.map(({ socket }) => Math.round(socket._socket.bytesRead / 1024));
      const [most, without] = [Math.max(...kib.slice(0, -1)), kib.at(-1)];
      const line = `Compression: ${NAMES.length} Noita players read up to ${most} KiB with it, and one ${without} KiB without`;
      // Small messages, and those beyond the room's budget, are never compressed.
      if (most > 0.9 * without) fail(`permessage-deflate saved under a tenth. ${line}`);
      return line;
    },
    close: () => apps.forEach((app) => app.socket.close(1000)),
  };
}
