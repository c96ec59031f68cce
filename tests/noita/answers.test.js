// What players and the operator are told in every mode, beyond the recorded scenarios.

import assert from "node:assert/strict";
import { test } from "node:test";
import { TOKEN, act } from "../web/site.js";
import { App, lobby, logged, room, run } from "./app.js";

const env = { THINWIRE_ADMIN_TOKEN: TOKEN };

test("an admin's reason follows a kick or close, as the failure that each app still listens for", async (t) => {
  const server = await lobby(t, { env });
  const { id, ann, bob, cat } = await run(server, ["ann", "bob", "cat"]);
  await act(server, "kick", { user: bob.id, reason: "too loud" });
  await bob.take("sUserKicked");
  assert.equal((await bob.take("sJoinRoomFailed")).reason, "too loud");
  await act(server, "close", { room: { dialect: "noita", id }, reason: "bedtime" });
  await Promise.all([ann, cat].map((app) => app.take("sRoomDeleted")));
  assert.equal((await ann.take("sRoomCreateFailed")).reason, "bedtime");
  assert.equal((await cat.take("sJoinRoomFailed")).reason, "bedtime");
});

test("a request that crosses the room's end or a kick gets the reply that stops the app's spinner", async (t) => {
  const server = await lobby(t, { env });
  const { id, ann, bob, cat } = await room(server, ["ann", "bob", "cat"]);
  const leaves = async (app) => {
    app.send("cLeaveRoom");
    assert.equal((await app.take("sUserLeftRoom")).userId, app.id);
  };
  ann.send("cKickUser", { userId: cat.id });
  await cat.take("sUserKicked");
  await leaves(cat);
  await act(server, "close", { room: { dialect: "noita", id } });
  await Promise.all([ann, bob].map((app) => app.take("sRoomDeleted")));
  await leaves(bob);
  const replies = {
    cRoomUpdate: "sRoomUpdateFailed",
    cKickUser: "sUserKicked",
    cBanUser: "sUserBanned",
    cRoomDelete: "sRoomDeleted",
  };
  for (const [request, reply] of Object.entries(replies)) {
    ann.send(request, { userId: bob.id });
    await ann.take(reply);
  }
});

test("--noita-max-players bounds new rooms and changes, but not a privileged user's", async (t) => {
  const server = await lobby(t, { args: ["--noita-max-players", "45", "--privileged", "Streamer"] });
  const [ann, streamer] = await Promise.all(["ann", "Streamer"].map((name) => App.connect(server, name)));
  assert.match((await ann.create({ maxUsers: 46 })).reason, /1 to 45/);
  assert.equal((await ann.create({ maxUsers: 45 })).maxUsers, 45);
  ann.send("cRoomUpdate", { maxUsers: 46 });
  assert.match((await ann.take("sRoomUpdateFailed")).reason, /1 to 45/);
  assert.equal((await streamer.create({ maxUsers: 120 })).maxUsers, 120);
});

test("the log tells of a room and its runs, and why each ended", async (t) => {
  const server = await lobby(t, { args: ["--log-format", "json"] });
  const { id, ann } = await run(server, ["ann", "bob"]);
  ann.send("cChat", { message: "/endrun" });
  ann.send("cStartRun");
  await ann.take("sHostStart");
  ann.socket.terminate();
  await logged(server, /room closed/);
  const lines = server.stderr
    .trim()
    .split("\n")
    .map(JSON.parse)
    .filter((line) => line.room === id);
  assert.deepEqual(
    lines.map(
      ({ level, message, cause, host, players }) => `${level} ${message}: ${cause ?? host ?? players}`,
    ),
    [
      "INFO a Noita room opened: ann",
      "INFO a Noita run started: 2",
      "INFO a Noita run ended: the host typed /endrun",
      "INFO a Noita run started: 2",
      "INFO a Noita run ended: its room closed",
      "INFO a Noita room closed: the host lost their connection",
    ],
  );
});
