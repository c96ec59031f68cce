// Makes a release's fixtures with that release's binary. 4c872d6/README.md says what each holds.
//
//   THINWIRE_BIN=RELEASED_BINARY node tests/released/make.js tests/released/COMMIT

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import jwt from "jsonwebtoken";
import { decode } from "../../sdk/thinwire/wire.js";
import { PLAYSETS_FILE, Player, ask } from "../okayworld/client.js";
import { importState } from "../okayworld/host.js";
import { GAMES, guest, listen, settled, tampering } from "../sdk/harness.js";
import { folder, run, serve, until } from "../support/server.js";
import { JetStreamStore, SqliteStore } from "../support/stores.js";

const target = resolve(process.argv[2]);
const PASSWORD = "sesame";

/** A seat counts its Input, Command, Message and Chat messages. */
const NUMBERED_TAGS = [0x11, 0x12, 0x14, 0x15];

/** Stands in for a test's context. Every server is killed when this process exits. */
const t = { after() {} };

async function thinwire(...args) {
  const { code, stderr } = await run(args);
  assert.equal(code, 0, stderr);
}

const writeJson = (name, value) => writeFileSync(join(target, name), `${JSON.stringify(value, null, 1)}\n`);

/** A guest's seat, with the tag of each message that it `sent`, and each message that it `received`. */
async function sit(server, name, enter) {
  const [sent, received] = [[], []];
  const WebSocket = tampering({
    sent: ([tag]) => void sent.push(tag),
    received: (data) => void received.push(decode(new Uint8Array(data))),
  });
  const client = await guest(t, server, { name, WebSocket });
  return Object.assign(listen(await enter(client)), { sent, received, claims: jwt.decode(client.token) });
}

const ofType = ({ received }, ...types) => received.filter((message) => types.includes(message?.type));

/** Plays a room until it has something in every part of its save. */
async function furnishRoom(server, game, settings) {
  const first = await sit(server, "first", (client) => client.create(game, { password: PASSWORD }));
  const enter = (name, options) =>
    sit(server, name, (client) => client.join({ code: first.code, password: PASSWORD, ...options }));
  const [ada, bob] = [await enter("Ada"), await enter("Bób")];
  const [spectator, banned] = [await enter("Watcher", { spectate: true }), await enter("Pest")];
  await first.leave();
  await until(() => ada.owner === ada.me);
  await ada.ban(banned.me);

  ada.chat("Grüße 🎲");
  spectator.chat("only watching");
  ada.send({ to: "the others" });
  bob.send(["to the owner", 1.5, null], "owner");
  bob.send("to nobody", 99);
  const seats = [ada, bob, spectator];
  await until(() => bob.heard.refused.length && seats.every(({ heard }) => heard.message.length));
  await until(() => seats.every(({ heard }) => heard.chat.length === 2));
  const room = { seats, banned, enter, lastPlayer: banned.me, time: ofType(banned, "welcome")[0].time };
  if (game === "tally") {
    room.notes = { [ada.me]: [{ kept: ["é", 1.5, null] }], [bob.me]: [] };
    ada.setInput({ run: true, level: 700 });
    ada.command("note", room.notes[ada.me][0]);
    await until(() => settled(ada)?.notes.length && settled(ada).ran > 0);
    room.ran = settled(ada).ran;
  }
  await ada.configure(settings);
  await until(() => ada.info.title === settings.title);
  return room;
}

/** Adds a join, a command, an input and a leave that are still ahead of the past horizon. */
async function addPendingEvents(room) {
  const [ada, bob] = room.seats;
  const passer = await room.enter("Passer");
  room.lastPlayer = passer.me;
  await passer.leave();
  bob.command("note", "pending");
  bob.setInput({ run: true, level: 300 });
  room.notes[bob.me].push("pending");
  await until(() => ["command", "input"].every((type) => ofType(ada, type).length > 0));
}

/** What the room's clients were told, which is what they must be told again. */
function describeRoom({ seats, banned, lastPlayer, time, notes, ran }) {
  const [ada] = seats;
  const [{ seed, epoch, declaration, source }] = ofType(ada, "welcome");
  const describeSeat = (seat) => ({
    player: seat.me,
    key: ofType(seat, "welcome")[0].key,
    spectator: seat.members.get(seat.me).spectator,
    claims: seat.claims,
    received: seat.sent.filter((tag) => NUMBERED_TAGS.includes(tag)).length,
    log: ofType(seat, "chat", "message"),
    refusals: ofType(seat, "refused"),
  });
  return {
    info: ada.info,
    password: PASSWORD,
    owner: ada.owner,
    lastPlayer,
    time,
    seed,
    epoch,
    declaration,
    sourceSha256: createHash("sha256").update(source).digest("hex"),
    seats: seats.map(describeSeat),
    banned: banned.claims,
    notes,
    ran,
  };
}

/** Waits for a save that has the room's last change, which is its title. */
async function periodicSave(store, room) {
  const { code, title } = room.seats[0].info;
  await until(async () => (await store.get("room", code))?.value.includes(title));
}

/** Uses up the address's sign-ups, and leaves a player in a world. */
async function playOkayworld(server, store) {
  const line = await until(() => server.stderr.split("\n").find((text) => text.includes("for okayworld")));
  const url = `ws://${/127\.0\.0\.1:\d+/.exec(line)}`;
  const signUps = [0, 1, 2, 3, 4].map((n) => ({ u: `user${n}`, p: PASSWORD, d: `config ${n}` }));
  for (const user of signUps) assert.equal((await ask(url, { k: "selfServeCreateUser", ...user })).k, "D");
  const player = await Player.join(url, "user0", "ledger", PASSWORD);
  player.input = "left";
  player.commands.push(["note", "kept é"]);
  await until(async () => /"input":"left".*kept/.test((await store.get("world", "ledger")).value));
  return { signUps, world: { name: "ledger", controller: player.start.c, user: "user0", input: "left" } };
}

const data = folder();
cpSync(join(target, "data"), data, { recursive: true });
const store = new SqliteStore(data);
const ledger = { playsetName: "ledger", state: { frames: 0, digest: 0, present: 0, notes: [] } };
assert.equal((await importState({ users: {}, instances: { ledger } }, data)).code, 0);

// The first server is killed, and leaves periodic saves. The second shares its folder, and so opens none
// of its rooms. That one is stopped in order, and leaves hand-over saves.
const okayworld = ["--okayworld-listen", "127.0.0.1:0", "--playsets", PLAYSETS_FILE];
const killed = await serve(t, { data, args: [...GAMES, ...okayworld] });
const stopped = await serve(t, { data, args: GAMES });
const [played, ...furnished] = await Promise.all([
  playOkayworld(killed, store),
  furnishRoom(stopped, "tally", { title: "Handed over 🎲", maxPlayers: 5 }),
  furnishRoom(stopped, "dots", { title: "Handed over ✉", maxPlayers: 6, unlisted: true }),
  furnishRoom(killed, "tally", { title: "Periodic 🎲", maxPlayers: 7, unlisted: true }),
  furnishRoom(killed, "dots", { title: "Periodic ✉", maxPlayers: 8, locked: true }),
]);
const names = ["rollback", "relay", "rollback-periodic", "relay-periodic"];
for (const room of furnished.slice(2)) await periodicSave(store, room);
const periodic = furnished.slice(2).map(describeRoom);
await killed.kill("SIGKILL");
await addPendingEvents(furnished[0]);
const rooms = [...furnished.slice(0, 2).map(describeRoom), ...periodic];
await stopped.kill("SIGTERM");

mkdirSync(join(target, "saves"), { recursive: true });
for (const [index, name] of names.entries())
  writeFileSync(join(target, `saves/${name}.json`), (await store.get("room", rooms[index].info.code)).value);
writeFileSync(join(target, "saves/world.json"), (await store.get("world", "ledger")).value);
await thinwire("backup", join(target, "backup.db"), "--data", data);

// With messages this small, a record of over 2 KiB is stored in parts.
const cluster = await JetStreamStore.create(t, "max_payload: 4096");
await thinwire("migrate", "--data", data, ...cluster.options.args);
writeJson("jetstream.json", await cluster.dump());

const { state, frame } = JSON.parse(readFileSync(join(target, "saves/world.json")));
writeJson("played.json", {
  signUps: played.signUps,
  world: { ...played.world, state, frame },
  rooms: Object.fromEntries(names.map((name, index) => [name, rooms[index]])),
});
process.exit(0);
