// The baseline, for Bun: tag each message with its sender and publish it to the room at once, through
// uWebSockets. That is how Noita Together's own server relays. It checks no token and keeps no roster.
//
// /ws/TOKEN speaks as much of the Noita protocol as `thinwire load` needs. /inputs/ROOM/PLAYER relays inputs.
// With --deflate it compresses movement, for clients that offer it.

/* global Bun */

import { NT, maybePlayerMove, tagPlayerMove } from "@noita-together/nt-message";

/** @typedef {{ room: string, tag: Buffer, relaysInputs: boolean }} Sender */

const { TLS_CERT_FILE, TLS_KEY_FILE } = process.env;
const deflates = process.argv.includes("--deflate");
let rooms = 0;

/** @type {(socket: Bun.ServerWebSocket<Sender>, room: string) => { id: string }} */
function enter(socket, room) {
  socket.subscribe((socket.data.room = room));
  return { id: room };
}

/** @type {(socket: Bun.ServerWebSocket<Sender>, request: NT.ILobbyAction) => NT.ILobbyAction} */
function answer(socket, { cRoomCreate, cJoinRoom }) {
  if (cRoomCreate) return { sRoomCreated: enter(socket, `noita${rooms++}`) };
  if (cJoinRoom) return { sJoinRoomSuccess: enter(socket, String(cJoinRoom.id)) };
  return { sHostStart: {} };
}

/** @type {(url: string) => Sender} */
function identify(url) {
  const [, kind, first, player] = new URL(url).pathname.split("/");
  if (kind === "inputs") return { room: first, tag: Buffer.of(Number(player)), relaysInputs: true };
  const { sub } = JSON.parse(Buffer.from(first.split(".")[1], "base64url").toString());
  return { room: "", tag: Buffer.from(sub), relaysInputs: false };
}

const server = Bun.serve({
  hostname: "127.0.0.1",
  port: 0,
  tls:
    TLS_CERT_FILE && TLS_KEY_FILE
      ? { cert: Bun.file(TLS_CERT_FILE), key: Bun.file(TLS_KEY_FILE) }
      : undefined,
  fetch: (request, server) => void server.upgrade(request, { data: identify(request.url) }),
  websocket: {
    data: /** @type {Sender} */ ({}),
    // A compressor for each socket saves the most. The shared one forgets each message, and saves almost nothing.
    perMessageDeflate: deflates && { compress: "dedicated", decompress: "shared" },
    open(socket) {
      if (socket.data.relaysInputs) enter(socket, socket.data.room);
    },
    message(socket, bytes) {
      if (typeof bytes === "string") return;
      const { room, tag, relaysInputs } = socket.data;
      if (relaysInputs) return void socket.publish(room, Buffer.concat([tag, bytes]));
      const move = maybePlayerMove(bytes);
      const tagged = move.length && tagPlayerMove(move, tag);
      if (tagged) return void socket.publish(room, tagged, deflates);
      const request = NT.Envelope.decode(bytes).lobbyAction;
      if (request) socket.send(NT.Envelope.encode({ lobbyAction: answer(socket, request) }).finish());
    },
  },
});
console.log(server.url.origin);
