// Colyseus rooms as its documentation has them: clients send messages, the room changes its schema state, and
// Colyseus sends the changes as patches, at its default rate of 20 a second, or 4 with --slow-patches.
//
// On Bun it uses Colyseus's transport for Bun, which takes the least CPU. On Node it uses the default one, which
// alone has TLS.

import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { Room, defineRoom, defineServer } from "@colyseus/core";
import { Encoder, StateView, schema } from "@colyseus/schema";
import { WebSocketTransport } from "@colyseus/ws-transport";
import arena from "../../games/arena/game.js";

/** @import { Client, Transport } from "@colyseus/core" */
/** @import { State } from "../../games/arena/game.js" */
/** @import { AddressInfo } from "node:net" */

// The whole state of 120 players must fit.
Encoder.BUFFER_SIZE = 256 << 10;

/** Integers as fine as Thinwire's: tenths of a pixel from the batch's start, and 256ths of a turn. */
const Frame = schema({ dx: "int16", dy: "int16", arm: "int8", flags: "uint8", anim: "uint8", held: "uint8" });
const Batch = schema({ frames: { array: Frame } });

/** With `areas`, frames go only to the clients in the sender's area, who share one StateView. */
function movementRoom(/** @type {boolean} */ areas) {
  const batch = areas ? { type: Batch, view: true } : Batch;
  const Player = schema({ x: "float32", y: "float32", serial: "uint16", batch });
  const Players = schema({ players: { map: Player } });

  return class extends Room {
    state = new Players();
    /** @type {Map<number, StateView>} */
    views = new Map();

    onCreate() {
      if (process.argv.includes("--slow-patches")) this.setPatchRate(250);
    }

    messages = {
      /** @type {(client: Client, batch: { x: number, y: number, serial: number, frames: number[][] }) => void} */
      move: (client, { x, y, serial, frames }) => {
        const player = this.state.players.get(client.sessionId);
        if (!player) return;
        player.assign({ x, y, serial });
        const kept = player.batch.frames;
        while (kept.length > frames.length) kept.pop();
        while (kept.length < frames.length) kept.push(new Frame());
        frames.forEach(([dx, dy, arm, flags, anim, held], index) => {
          const frame = kept[index];
          frame.dx = dx;
          frame.dy = dy;
          frame.arm = arm;
          frame.flags = flags;
          frame.anim = anim;
          frame.held = held;
        });
      },
    };

    /** @type {(client: Client, options: { area: number }) => void} */
    onJoin = (client, { area }) => {
      const player = new Player().assign({ batch: new Batch() });
      this.state.players.set(client.sessionId, player);
      if (!areas) return;
      client.view = this.views.get(area) ?? new StateView();
      client.view.add(player);
      this.views.set(area, client.view);
    };

    onLeave = (/** @type {Client} */ client) => void this.state.players.delete(client.sessionId);
  };
}

const Ship = schema({
  x: "float32",
  y: "float32",
  angle: "float32",
  thrust: "boolean",
  hull: "uint8",
  serial: "uint16",
});
const ArenaState = schema({ players: { map: Ship } });

/** Runs the rules that Thinwire runs, 30 times a second. A ship's `serial` is the last input that it obeyed. */
class ArenaRoom extends Room {
  state = new ArenaState();
  /** @type {Record<string, { left: boolean, right: boolean, thrust: boolean, serial: number }>} */
  inputs = {};
  /** What the rules are told. Their player ids are Colyseus's session ids. @type {any} */
  context = { inputs: this.inputs, commands: [], random: Math.random };
  world = /** @type {State} */ (arena.setup?.(this.context));

  messages = {
    /** @type {(client: Client, change: number[]) => void} */
    keys: (client, [serial, keys]) => {
      this.inputs[client.sessionId] = {
        left: !!(keys & 1),
        right: !!(keys & 2),
        thrust: !!(keys & 4),
        serial,
      };
    },
  };

  onCreate() {
    this.setSimulationInterval(() => {
      arena.step(this.world, this.context);
      for (const [id, { x, y, angle, thrust, hull }] of Object.entries(this.world.ships)) {
        this.state.players.get(id)?.assign({ x, y, angle, thrust, hull, serial: this.inputs[id].serial });
      }
    }, 1000 / 30);
  }

  onJoin(/** @type {Client} */ client) {
    this.messages.keys(client, [0, 0]);
    arena.join?.(this.world, this.player(client), this.context);
    this.state.players.set(client.sessionId, new Ship());
  }

  onLeave(/** @type {Client} */ client) {
    arena.leave?.(this.world, this.player(client), this.context);
    this.state.players.delete(client.sessionId);
    delete this.inputs[client.sessionId];
  }

  /** @type {(client: Client) => any} */
  player = ({ sessionId }) => ({ id: sessionId, name: sessionId });
}

/** @typedef {{ transport: Transport, url: () => string }} Listener */

/** @returns {Promise<Listener>} */
async function onBun() {
  const { BunWebSockets } = await import("@colyseus/bun-websockets");
  const transport = new BunWebSockets();
  // It has no public way to tell which port it got.
  return { transport, url: () => `http://127.0.0.1:${/** @type {any} */ (transport)._server.port}` };
}

/** @returns {Listener} */
function onNode() {
  const { TLS_CERT_FILE, TLS_KEY_FILE } = process.env;
  const tls = TLS_CERT_FILE &&
    TLS_KEY_FILE && { cert: readFileSync(TLS_CERT_FILE), key: readFileSync(TLS_KEY_FILE) };
  const server = tls ? https.createServer(tls) : http.createServer();
  return {
    transport: new WebSocketTransport({ server }),
    url: () => `${tls ? "https" : "http"}://127.0.0.1:${/** @type {AddressInfo} */ (server.address()).port}`,
  };
}

const rooms = {
  crowd: defineRoom(movementRoom(false)),
  spread: defineRoom(movementRoom(true)),
  inputs: defineRoom(ArenaRoom),
};
const { transport, url } = process.versions.bun ? await onBun() : onNode();
const host = process.env.APP_LISTEN_ADDRESS ?? "127.0.0.1";
await defineServer({ rooms, transport, greet: false }).listen(0, host);
console.log(url());
