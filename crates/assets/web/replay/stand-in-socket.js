// Plays the server's part for a page that has bundled the SDK, and so cannot be given stand-in.js.
//
// It welcomes the page to a game whose rules are not in JavaScript. Every version of the SDK then predicts nothing
// and shows the latest snapshot, so sending one for each frame lets the player pause and seek.

import { Reader, pack, utf8 } from "/thinwire/wire.js";

/** @import { Room } from "/thinwire.js" */

/** Tags of docs/internals/protocol.md. */
const CLIENT = { hello: 0x01, request: 0x02, ping: 0x10 };
const SERVER = {
  accepted: 1,
  close: 2,
  listing: 4,
  welcome: 5,
  room: 6,
  member: 7,
  gone: 8,
  leaderboard: 9,
  pong: 0x10,
  snapshot: 0x1c,
  effect: 0x21,
};
/** An input, a command, a message and a line of chat. The client keeps each until it has been counted. */
const NUMBERED = [0x11, 0x12, 0x14, 0x15];

/** The part of the WebSocket interface that the SDK uses. */
export class StandInSocket {
  /** @type {(() => void) | undefined} */
  onopen;
  /** @type {((event: { data: ArrayBuffer }) => void) | undefined} */
  onmessage;
  #room;
  #isClosed = false;
  #received = 0;
  #frame = -1;
  #owner = 0;
  /** @type {Room["members"]} */
  #members = new Map();

  /** @param {Room} room What game-page.js makes of the recording. */
  constructor(room) {
    this.#room = room;
    setTimeout(() => this.onopen?.());
  }

  /** @param {Uint8Array} bytes */
  send(bytes) {
    const reader = new Reader(bytes);
    const [tag] = reader.bytes(1);
    if (NUMBERED.includes(tag)) this.#received++;
    if (tag === CLIENT.ping) this.#say([SERVER.pong, reader.uint(), Math.round(performance.now() * 1000), 0]);
    if (tag === CLIENT.request) this.#answer(JSON.parse(new TextDecoder().decode(reader.bytes())).op);
    if (tag === CLIENT.hello) {
      const { user: id = "", name = "" } = this.#room.members.get(this.#room.me) ?? {};
      this.#say([SERVER.accepted], { token: "", user: { id, name } });
    }
  }

  close() {
    this.#isClosed = true;
  }

  /** @param {string} op */
  #answer(op) {
    if (op === "list") this.#say([SERVER.listing], { games: [], rooms: [] });
    if (op === "leaderboard") this.#say([SERVER.leaderboard], { entries: [], total: 0, own: null });
    if (op === "leave") this.#say([SERVER.close], { code: "left", message: "you left the room" });
    if (!["match", "join", "create", "resume"].includes(op)) return;
    const { info, owner, me, kind, declaration, members } = this.#room;
    this.#members = members;
    this.#say([SERVER.welcome], {
      ...{ room: info, owner, player: me, kind, declaration, key: "", epoch: 0, seed: 0 },
      ...{ received: 0, heard: 0, missed: false, rewound: op === "resume" },
      members: [...members.values()].map(({ id, ...member }) => ({ player: id, ...member })),
      time: Math.round(performance.now() * 1000),
    });
    this.#room.on("effect", (effect) => this.#say([SERVER.effect], effect));
    this.#follow();
  }

  #follow() {
    if (this.#isClosed) return;
    requestAnimationFrame(() => this.#follow());
    const { frame, state, members, info, owner } = this.#room;
    if (frame === this.#frame) return;
    this.#frame = frame;
    // It has no players and no events, which only prediction needs.
    this.#say([SERVER.snapshot, frame, frame, this.#received, 0, 0], state);
    for (const player of this.#members.keys()) {
      if (!members.has(player)) this.#say([SERVER.gone], { player, reason: "left" });
    }
    for (const { id, ...member } of members.values()) {
      if (!this.#members.has(id)) this.#say([SERVER.member], { player: id, ...member });
    }
    this.#members = members;
    if (owner !== this.#owner) this.#say([SERVER.room], { room: info, owner: (this.#owner = owner) });
  }

  /**
   * @param {number[]} integers
   * @param {unknown} [value] What follows them, as JSON.
   */
  #say(integers, value) {
    const [head, body] = [pack(integers), utf8(JSON.stringify(value) ?? "")];
    const bytes = new Uint8Array(head.length + body.length);
    bytes.set(head);
    bytes.set(body, head.length);
    queueMicrotask(() => this.#isClosed || this.onmessage?.({ data: bytes.buffer }));
  }
}
