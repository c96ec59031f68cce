// A stand-in for the Noita Together app, on the app's own protocol library.

import { once } from "node:events";
import library from "@noita-together/nt-message";
import jwt from "jsonwebtoken";
import WebSocket from "ws";
import { serve, until } from "../support/server.js";

export const { NT } = library;
export const { encodeFrames, decodeFrames } = library.createFrameCoder();
export const SECRET = "the secret of the tests";

let nextId = 1000;

/** A server that stands in for the original. */
export function lobby(t, { env, ...options } = {}) {
  return serve(t, { ...options, env: { JWT_SECRET: SECRET, ...env } });
}

export async function health(server, path = "/api") {
  return (await fetch(`${server.url}${path}/health`)).json();
}

/** Waits for a line of the server's log. */
export function logged(server, pattern) {
  return until(() => server.stderr.split("\n").find((line) => pattern.test(line)), `a log line ${pattern}`);
}

/** An Envelope around `{ action: body }`. An empty object is the heartbeat. */
export function encode(message) {
  const [action] = Object.keys(message);
  let envelope = {};
  if (action in NT.GameAction.prototype) envelope = { gameAction: message };
  else if (action in NT.LobbyAction.prototype) envelope = { lobbyAction: message };
  else if (action) throw new Error(`the protocol has no message called ${action}`);
  return NT.Envelope.encode(envelope).finish();
}

/** An Envelope around any bytes, as the game action with this number. */
export function rawAction(number, body) {
  const nest = (field, bytes) =>
    NT.Envelope.encode({})
      .uint32((field << 3) | 2)
      .bytes(bytes)
      .finish();
  return nest(1, nest(number, body));
}

/** A batch with a frame at each `x`. */
export function batch(...xs) {
  return encodeFrames(xs.map((x) => ({ x, y: 0, armR: 1, armScaleY: 1, scaleX: 1, anim: 2, held: 0 })));
}

export function sign(name, { id = String(nextId++), secret = SECRET, provider = "twitch" } = {}) {
  const claims = { sub: id, preferred_username: name, profile_image_url: "", provider };
  return jwt.sign(claims, secret, { expiresIn: 3600 });
}

export class App {
  /** What has arrived and not been taken: `{ action, body }`. */
  inbox = [];

  /** Rejects with the HTTP status in its message if the server refuses. */
  static async connect(server, name, { token, path = "/ws", socket, ...claims } = {}) {
    token ??= sign(name, claims);
    const app = new App(new WebSocket(`${server.ws}${path}/${token}`, socket), token);
    await once(app.socket, "open");
    return app;
  }

  constructor(socket, token) {
    const { sub: id, preferred_username: name } = jwt.decode(token) ?? {};
    Object.assign(this, { socket, token, id, name });
    this.closed = new Promise((done) =>
      socket.on("close", (code, text) => done({ code, reason: `${text}` })),
    );
    socket.on("error", () => {});
    socket.on("message", (bytes) => {
      const envelope = NT.Envelope.decode(bytes);
      const wrapper = envelope[envelope.kind];
      this.inbox.push({ action: wrapper.action, body: wrapper[wrapper.action] });
    });
  }

  send(action, body = {}) {
    this.socket.send(encode({ [action]: body }));
  }

  /** Takes everything up to and including the first such message. */
  async through(action, wanted = () => true) {
    const isIt = (message) => message.action.match(`^(${action})$`) && wanted(message.body);
    return this.inbox.splice(0, await until(() => this.inbox.findIndex(isIt) + 1, action));
  }

  /** The body of the first such message. What came before it is dropped. */
  async take(action, wanted) {
    return (await this.through(action, wanted)).at(-1).body;
  }

  /** All that has arrived from before `sender` said something in chat just now. */
  async heardFrom(sender) {
    const mark = `mark ${nextId++}`;
    sender.send("cChat", { message: mark });
    return (await this.through("sChat", ({ message }) => message === mark)).slice(0, -1);
  }

  /** The new room, or `{ reason }`. */
  create(options) {
    this.send("cRoomCreate", { name: "Room", gamemode: 0, maxUsers: 30, ...options });
    return this.take("sRoomCreated|sRoomCreateFailed");
  }

  /** The room, or `{ reason }`. */
  join(id, password) {
    this.send("cJoinRoom", { id, password });
    return this.take("sJoinRoomSuccess|sJoinRoomFailed");
  }

  async rooms() {
    this.send("cRequestRoomList");
    return (await this.take("sRoomList")).rooms;
  }
}

/** A room whose first user owns it: `{ id, ann, bob }` for the names "ann" and "bob". */
export async function room(server, names, options) {
  const [owner, ...guests] = await Promise.all(names.map((name) => App.connect(server, name)));
  const { id } = await owner.create(options);
  for (const guest of guests) await guest.join(id, options?.password);
  const apps = [owner, ...guests];
  owner.send("cRoomFlagsUpdate", { flags: [{ flag: "settled" }] });
  await Promise.all(apps.map((app) => app.take("sRoomFlagsUpdated", ({ flags }) => flags.length)));
  return { id, ...Object.fromEntries(names.map((name, index) => [name, apps[index]])) };
}

/** The same, in a run. */
export async function run(server, names, options) {
  const made = await room(server, names, options);
  made[names[0]].send("cStartRun");
  await Promise.all(names.map((name) => made[name].take("sHostStart")));
  return made;
}

/** Ends a run, and returns the link to its statistics. */
export async function endRun(owner) {
  owner.send("cRunOver");
  return /http\S+/.exec((await owner.take("sChat", ({ message }) => /http/.test(message))).message)[0];
}

/** The actions of these messages, without the news of other rooms. */
export function actions(messages) {
  return messages.map(({ action }) => action).filter((action) => action !== "sRoomAddToList");
}

/** Every entry of every `sPlayerMoves` among these messages. */
export function moves(messages) {
  return messages.flatMap(({ action, body }) => (action === "sPlayerMoves" ? body.userFrames : []));
}
