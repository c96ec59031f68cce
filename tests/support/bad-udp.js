// A UDP relay that loses packets, for a server to name as its public WebTransport address.

import { createSocket } from "node:dgram";
import { once } from "node:events";
import { serve } from "./server.js";

/**
 * Starts a server behind such a relay, and returns both. The relay drops every `dropsEvery`th packet of each
 * client in each direction: none at 0, and all at 1. That can be changed later.
 */
export async function serveWithBadUdp(t, dropsEvery, { args = [], ...options } = {}) {
  const [outside, clients] = [createSocket("udp4"), new Map()];
  await once(outside.bind(0, "127.0.0.1"), "listening");
  const address = ["--webtransport-address", `127.0.0.1:${outside.address().port}`];
  const server = await serve(t, { ...options, args: [...args, ...address] });
  const udp = { dropsEvery, packetsUp: 0 };
  const lossy = (send) => {
    let count = 0;
    return (packet) => ++count % udp.dropsEvery === 0 || send(packet);
  };
  outside.on("message", (packet, { port }) => {
    udp.packetsUp++;
    if (!clients.has(port)) {
      const inside = createSocket("udp4").bind(0, "127.0.0.1");
      inside.on(
        "message",
        lossy((it) => outside.send(it, port, "127.0.0.1")),
      );
      clients.set(port, { inside, forward: lossy((it) => inside.send(it, server.port, "127.0.0.1")) });
    }
    clients.get(port).forward(packet);
  });
  t.after(() => [outside, ...[...clients.values()].map(({ inside }) => inside)].forEach((it) => it.close()));
  return { server, udp };
}
