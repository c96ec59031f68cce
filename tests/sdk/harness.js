// The SDK and a real server with the games in ./games.

import { after } from "node:test";
import { fileURLToPath } from "node:url";
import { connect } from "../../sdk/thinwire.js";
import { NodeSocket } from "../../sdk/thinwire/node-socket.js";
import { serve, until } from "../support/server.js";

export const GAMES = ["--games", fileURLToPath(new URL("games", import.meta.url))];

const EVENTS = ["join", "leave", "message", "chat", "refused", "missed", "desync", "close"];

/** One server for a whole file of tests. */
export async function sharedServer(options) {
  const server = await serve(undefined, { args: GAMES, ...options });
  after(() => server.kill("SIGKILL"));
  return server;
}

/** A client of a server or a link, which is closed with test `t`. */
export async function guest(t, { url }, options) {
  const client = await connect({ url, ...options });
  t.after(() => client.close());
  return client;
}

/** Adds `room.heard`, with each event's arguments: the first alone if there is only one. */
export function listen(room) {
  room.heard = {};
  for (const name of EVENTS) {
    room.heard[name] = [];
    room.on(name, (...args) => room.heard[name].push(args.length === 1 ? args[0] : args));
  }
  return room;
}

export const host = async (t, place, game, settings) =>
  listen(await (await guest(t, place, { name: "ada" })).create(game, settings));

export const joiner = async (t, place, { code }, options) =>
  listen(await (await guest(t, place, { name: "bob" })).join({ code, ...options }));

/** A player of `tally` as no late event can change them. */
export const settled = (room, id = room.me) => room.final.state.players[id];

/** The code that a room closed with. */
export const closeCode = async (room) => (await until(() => room.heard.close[0], "the room to close")).code;

/** A WebSocket class that shows each message to `sent` or `received`, which may return another in its place. */
export const tampering = ({ sent, received }) =>
  class extends NodeSocket {
    constructor(url) {
      super(url);
      queueMicrotask(() => {
        const { onmessage } = this;
        this.onmessage = ({ data }) => onmessage({ data: received?.(data) ?? data });
      });
    }

    send(bytes, opcode) {
      super.send((opcode ? undefined : sent?.(bytes)) ?? bytes, opcode);
    }
  };
