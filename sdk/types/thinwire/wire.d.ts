/**
 * Reads a message of the server's. One from a later version gives `undefined`, and a broken one throws.
 * @param {Uint8Array} bytes
 * @returns {Message | undefined}
 */
export function decode(bytes: Uint8Array): Message | undefined;
export function utf8(text: string): Uint8Array<ArrayBuffer>;
export namespace encode {
  function hello(login: object): Uint8Array<ArrayBuffer>;
  function request(request: object): Uint8Array<ArrayBuffer>;
  function ping(id: number): Uint8Array<ArrayBuffer>;
  let input: (stamp: number, input: Uint8Array) => Uint8Array;
  let command: (stamp: number, index: number, argument: string) => Uint8Array;
  function batch(batch: Uint8Array): Uint8Array<ArrayBuffer>;
  let message: (target: number, json: string) => Uint8Array;
  function chat(text: string): Uint8Array<ArrayBuffer>;
  let desync: (frame: number, state: string) => Uint8Array;
}
export class Reader {
  /** @param {Uint8Array} bytes */
  constructor(bytes: Uint8Array);
  get remaining(): number;
  uint(): number;
  /** The next so many bytes, or all the rest. */
  bytes(length?: number): Uint8Array<ArrayBufferLike>;
  /** @param {number} [length] */
  text(length?: number): string;
  /**
   * @template Item
   * @param {() => Item} readItem
   */
  list<Item>(readItem: () => Item): Item[];
  #private;
}
export type WireMember = {
  player: number;
  name: string;
  user: string;
  spectator: boolean;
  away: boolean;
};
export type Welcome = {
  room: RoomInfo;
  owner: number;
  members: WireMember[];
  player: number;
  key: string;
  epoch: number;
  declaration: Declaration;
  source?: string | undefined;
  seed: number;
  time: number;
  received: number;
  heard: number;
  missed: boolean;
  rewound: boolean;
};
/**
 * What one player does on one frame. As decoded, `frame` is an offset from the last notice.
 */
export type GameEvent = {
  player: number;
  frame: number;
} & (
  | {
      type: "join";
      name: string;
      user: string;
    }
  | {
      type: "command";
      index: number;
      argument: string;
    }
  | {
      type: "input";
      input: Uint8Array;
    }
  | {
      type: "leave";
    }
);
export type Participant = {
  name: string;
  user: string;
  input: Uint8Array;
};
export type Snapshot = {
  frame: number;
  notice: number;
  count: number;
  players: Map<number, Participant>;
  events: GameEvent[];
  state: string;
};
export type Message =
  | GameEvent
  | {
      type: "accepted";
      token: string;
      user: {
        id: string;
        name: string;
      };
    }
  | {
      type: "close";
      code: string;
      message: string;
      resume?: boolean;
    }
  | {
      type: "refusal";
      code: string;
      message: string;
    }
  | ({
      type: "listing";
    } & Listing)
  | ({
      type: "welcome";
    } & Welcome)
  | {
      type: "room";
      room: RoomInfo;
      owner: number;
    }
  | ({
      type: "member";
    } & WireMember)
  | {
      type: "gone";
      player: number;
      reason: string;
    }
  | {
      type: "pong";
      id: number;
      time: number;
      held: number;
    }
  | {
      type: "motion";
      updates: Uint8Array;
    }
  | {
      type: "message";
      serial: number;
      sender: number;
      value: unknown;
    }
  | {
      type: "chat";
      serial: number;
      sender: number;
      name: string;
      text: string;
    }
  | {
      type: "notice";
      offset: number;
      count: number;
      hash?: number;
    }
  | {
      type: "ack";
      count: number;
    }
  | {
      type: "moved";
      number: number;
      frame: number;
    }
  | {
      type: "refused";
      number: number;
      reason: number;
    }
  | ({
      type: "snapshot";
    } & Snapshot);
import type { RoomInfo } from "./types.js";
import type { Declaration } from "./types.js";
import type { Listing } from "./types.js";
