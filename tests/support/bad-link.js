// A TCP proxy that delays, stalls and cuts, for real clients to connect through.

import { once } from "node:events";
import { connect, createServer } from "node:net";

/**
 * Starts a link to `server`, which ends with test `t`. `delayMs` is for each direction, and each chunk waits up
 * to `jitterMs` more. Both can be changed later. Like TCP it keeps the order. `rewrite(chunk, direction)` may
 * return another chunk in its place.
 */
export async function badLink(t, server, { delayMs = 0, jitterMs = 0, random = Math.random, rewrite } = {}) {
  const sockets = new Set();
  const stalledUntil = { up: 0, down: 0 };
  const webSockets = new Set();
  const frozen = new WeakSet();
  let isDown = false;
  const link = {
    delayMs,
    jitterMs,
    /** Holds back what travels in these directions. */
    stall(ms, directions = ["up", "down"]) {
      for (const direction of directions) stalledUntil[direction] = Date.now() + ms;
    },
    /** Ends every connection, with the loss of what is on its way. */
    cut() {
      for (const socket of sockets) socket.destroy();
      link.stall(0);
    },
    /** Lets nothing more through the open WebSockets, not even their end. New ones work. */
    freezeWebSockets: () => webSockets.forEach((socket) => frozen.add(socket)),
    /** Cuts, and takes no connections until `up`. */
    down() {
      isDown = true;
      link.cut();
    },
    up: () => void (isDown = false),
  };

  function carry(from, to, direction) {
    const queue = [];
    const drain = () => {
      const waitMs = () => Math.max(queue[0].at, stalledUntil[direction]) - Date.now();
      while (queue.length && waitMs() <= 0) queue.shift().arrive();
      // A stall may be lifted early.
      if (queue.length && !to.destroyed) setTimeout(drain, Math.min(waitMs(), 50));
    };
    const send = (arrive) => {
      if (frozen.has(from)) return;
      const at = Date.now() + link.delayMs + random() * link.jitterMs;
      if (queue.push({ at, arrive }) === 1) drain();
    };
    sockets.add(from);
    from.setNoDelay().on("error", () => {});
    from.on("data", (chunk) => send(() => to.write(rewrite?.(chunk, direction) ?? chunk)));
    from.on("close", () => {
      sockets.delete(from);
      webSockets.delete(from);
      send(() => to.end());
    });
  }

  const proxy = createServer((client) => {
    if (isDown) return void client.destroy();
    const upstream = connect(server.port, "127.0.0.1");
    upstream.on("data", (chunk) => {
      if (chunk.toString("latin1", 0, 12) === "HTTP/1.1 101") webSockets.add(client).add(upstream);
    });
    carry(client, upstream, "up");
    carry(upstream, client, "down");
  });
  await once(proxy.listen(0, "127.0.0.1").unref(), "listening");
  t.after(() => {
    proxy.close();
    link.down();
  });
  return Object.assign(link, { url: `http://127.0.0.1:${proxy.address().port}` });
}
