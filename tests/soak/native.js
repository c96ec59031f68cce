// A rollback room and a relay room of honest SDK clients, and the ways in which a visitor comes to them.

import { readFileSync } from "node:fs";
import WebSocket from "ws";
import { connect } from "../../sdk/thinwire.js";
import { until } from "../support/server.js";
import { Flow, PACED } from "./ledger.js";

const PLAYERS = 3;
const REST = { x: 0, y: 0, aim: 0, ducks: false, tool: 0 };

const vectors = JSON.parse(readFileSync(new URL("../vectors/native-messages.json", import.meta.url)));
const samples = vectors.client.map(({ hex }) => Buffer.from(hex, "hex"));

export async function rollback(context) {
  const { rooms, ...table } = await seatHonest(context, "rollback", "count");
  const counts = rooms.map(() => 0);
  rooms.forEach((room, me) => {
    context.every(250, () => room.setInput({ level: Math.floor(Math.random() * 1000) }));
    context.every(500, () => room.command("next", counts[me]++));
  });
  const hasAll = ({ final }) =>
    rooms.every(({ me }, index) => {
      const { last, gaps } = final.state.players[me];
      return last === counts[index] - 1 && gaps === 0;
    });
  return { ...table, check: () => until(() => rooms.every(hasAll), "every command to be final, once") };
}

export async function relay(context) {
  const { rooms, ...table } = await seatHonest(context, "relay", "dots");
  const tools = rooms.map(() => 0);
  rooms.forEach((room, me) => {
    context.every(50, () => room.setMotion({ ...REST, x: tools[me] % 100, tool: ++tools[me] }));
  });
  const seesAll = (room) =>
    rooms.every((other, index) => other === room || room.others.get(other.me)?.tool === tools[index]);
  return { ...table, check: () => until(() => rooms.every(seesAll), "everyone's last movement") };
}

async function seatHonest({ server, every, fail }, name, game) {
  const clients = await Promise.all(Array.from({ length: PLAYERS }, () => connect({ url: server.url })));
  const rooms = [await clients[0].create(game, { maxPlayers: 16 })];
  const { code } = rooms[0];
  for (const client of clients.slice(1)) rooms.push(await client.join({ code }));
  const flow = new Flow(`${name} message`, PACED, PLAYERS);

  rooms.forEach((room, me) => {
    room.on("message", (number, from) => {
      const sender = rooms.findIndex((other) => other.me === from);
      flow.receive(me, sender, number);
    });
    for (const event of ["refused", "missed", "desync", "close"]) {
      room.on(event, (detail) => fail(`a ${name} player got ${event}: ${JSON.stringify(detail)}`));
    }
    room.on("change", () => room.status === "reconnecting" && fail(`a ${name} player lost its connection`));
    every(250, () => room.send(flow.send(me)));
  });

  /** A guest whose socket can be got at. If that is cut, the SDK resumes on another. */
  async function enter(take) {
    let socket;
    const Exposed = function (url) {
      return (socket = new WebSocket(url));
    };
    const client = await connect({ url: server.url, WebSocket: Exposed });
    const room = await take(client);
    return { socket, leave: () => client.close(), swamp: () => room.send("x".repeat(16_000), room.me) };
  }
  return {
    name,
    rooms,
    samples,
    flows: [flow],
    visit: () => enter((client) => client.join({ code })),
    open: () => enter((client) => client.create(game)),
    close: () => clients.forEach((client) => client.close()),
  };
}
