// Clients that give the dashboard something to report.

import { NodeSocket } from "../../sdk/thinwire/node-socket.js";
import { run } from "../noita/app.js";
import { until } from "../support/server.js";
import { figures, player } from "./site.js";

/** Makes a player whose state differs from the server's: its `motto` is this text. */
export async function desync(t, server, name, motto) {
  const room = await (await player(t, server, name)).create("ledger", { title: name });
  await until(async () => ((room.final.state.motto = motto), (await figures(server)).desyncs.length));
  return room;
}

/** Makes a player whose one input arrives after its frame has closed. */
export async function lateInput(t, server, name) {
  let held;
  class HeldSocket extends NodeSocket {
    send(...message) {
      if (held) held.push(message);
      else super.send(...message);
      HeldSocket.latest = this;
    }
  }
  const room = await (await player(t, server, name, { WebSocket: HeldSocket })).create("ledger");
  held = [];
  room.setInput({ on: true });
  const { frame } = room;
  await until(() => room.state && room.final.frame > frame + 10);
  const messages = held;
  held = undefined;
  for (const message of messages) HeldSocket.latest.send(...message);
  await until(async () => (await figures(server)).events.movedInputs);
}

/** Makes a Noita run in which `slow` reads nothing. The server needs a long stall timeout. */
export async function slowClient(server, sender, slow) {
  const made = await run(server, [sender, slow]);
  made[slow].socket.pause();
  made[sender].send("cCustomModEvent", { payload: "x".repeat(8 << 20) });
  // The sender gets the event too, and is slow for a moment.
  await made[sender].take("sCustomModEvent");
  await until(async () => (await figures(server)).slowCount === 1);
  return made;
}
