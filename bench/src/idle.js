// The memory of an idle Noita connection, and what it keeps of the largest message.

import { createHmac } from "node:crypto";
import { on, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { figure, table } from "./format.js";
import { residentMiB } from "./meter.js";
import { PEERS, startServer } from "./peers.js";

/** @import WebSocket from "ws" */
/** @import { NT } from "@noita-together/nt-message" */
/** @import { Section } from "../run.js" */

/** The largest Noita message, less room for the envelope. */
const BANK_BYTES = (16 << 20) - 1024;
const PATIENCE_MS = 60_000;

/** @type {(secret: string, user: number) => string} */
function token(secret, user) {
  const exp = Math.floor(Date.now() / 1000) + 3600;
  const claims = { sub: String(user), preferred_username: `idle${user}`, provider: "twitch", exp };
  const parts = [{ alg: "HS256", typ: "JWT" }, claims].map((part) => Buffer.from(JSON.stringify(part)));
  const signed = parts.map((part) => part.toString("base64url")).join(".");
  return `${signed}.${createHmac("sha256", secret).update(signed).digest("base64url")}`;
}

/** Opens a room and a run, sends a full bank, and waits to get it back. */
async function carryBank(/** @type {WebSocket} */ socket) {
  const { Envelope } = (await import("@noita-together/nt-message")).NT;
  const messages = on(socket, "message", { signal: AbortSignal.timeout(PATIENCE_MS) });
  const send = (/** @type {NT.IEnvelope} */ envelope) => socket.send(Envelope.encode(envelope).finish());
  send({ lobbyAction: { cRoomCreate: { name: "Bank", gamemode: 0, maxUsers: 5 } } });
  send({ lobbyAction: { cStartRun: {} } });
  send({ gameAction: { cHostItemBank: { spells: [{ id: "x".repeat(BANK_BYTES) }] } } });
  for await (const [bytes] of messages) if (bytes.length > BANK_BYTES) break;
}

/**
 * Each step is taken twice. The first time pays for code, tables and the allocator's pools, so the growth in
 * the second is what a connection costs.
 * @type {Section}
 */
export async function idle(trials) {
  const { setup, quick } = trials;
  const { default: WebSocket } = await import("ws");
  const { child, url } = await startServer(setup, PEERS[0].server(setup));
  /** @type {WebSocket[]} */
  const sockets = [];
  let carriers = 0;
  const connect = async () => {
    sockets.push(new WebSocket(`${url}/ws/${token(setup.secret, sockets.length + 1)}`));
    await once(sockets[sockets.length - 1], "open");
  };
  const carry = () => carryBank(sockets[carriers++]);
  /** @type {[step: () => Promise<void>, count: number, isMeasured: boolean][]} */
  const steps = [
    [connect, quick ? 20 : 200, false],
    [connect, quick ? 100 : 2000, true],
    [carry, quick ? 1 : 8, false],
    [carry, quick ? 1 : 32, true],
  ];
  const results = [];
  for (const [step, count, isMeasured] of steps) {
    const before = residentMiB(child.pid);
    for (let done = 0; done < count; done++) await step();
    await sleep(quick ? 100 : 1000);
    const memoryMiB = residentMiB(child.pid);
    const eachKiB = isMeasured ? ((memoryMiB - before) * 1024) / count : undefined;
    results.push({ connections: sockets.length, carriers, memoryMiB, eachKiB });
  }
  if (sockets.some((socket) => socket.readyState !== WebSocket.OPEN))
    trials.failures.push("an idle connection closed");
  for (const socket of sockets) socket.terminate();
  await child.stop();
  const text = table(results, {
    Connections: (row) => figure(row.connections, 0),
    "That carried a bank": (row) => String(row.carriers),
    MiB: (row) => figure(row.memoryMiB),
    "KiB for each one more": (row) => figure(row.eachKiB),
  });
  return { results, text };
}
