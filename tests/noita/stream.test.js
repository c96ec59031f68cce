// Order, merging and teleports, on the messages just as they arrive.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { App, NT, actions, batch, lobby, moves, room, run } from "./app.js";

/** With waits this long, whatever is sent together is queued together. */
const SLOW = { args: ["--prompt-wait-ms=200", "--paced-wait-ms=1000", "--lazy-wait-ms=1000"] };

const places = (messages) => moves(messages).map(({ xInit, armR }) => (armR.length ? xInit : `(${xInit})`));

describe("the message stream", { concurrency: true }, () => {
  test("movement merges by passing other messages, which keep their order", async (t) => {
    const { ann, bob } = await run(await lobby(t, SLOW), ["ann", "bob"]);
    const others = ["PlayerUpdate", "PlayerAddGold", "CustomModEvent", "PlayerDeath"];
    const sent = Array.from({ length: 40 }, (_, step) => [step, others[step % 4]]);
    for (const [step, other] of sent) {
      bob.send("cPlayerMove", batch(step, step + 0.5));
      bob.send(`c${other}`);
    }
    const heard = await ann.heardFrom(bob);
    const rest = actions(heard).filter((action) => action !== "sPlayerMoves");
    assert.deepEqual(
      rest,
      sent.map(([, other]) => `s${other}`),
    );
    assert.ok(heard.length - rest.length < 20, "batches share messages");
    const signed = (step) => NT.CompactPlayerFrames.create({ ...batch(step, step + 0.5), userId: bob.id });
    assert.deepEqual(
      moves(heard).map((move) => move.toJSON()),
      sent.map(([step]) => signed(step).toJSON()),
    );
  });

  test("movement never passes its sender's join or leave, or a run's start", async (t) => {
    const server = await lobby(t, SLOW);
    const { id, ann, bob } = await run(server, ["ann", "bob"]);
    const cat = await App.connect(server, "cat");
    for (const x of [1, 2]) {
      cat.send("cJoinRoom", { id });
      cat.send("cPlayerMove", batch(x));
      cat.send("cLeaveRoom");
      cat.send("cPlayerMove", batch(-x));
    }
    await cat.take("sUserLeftRoom");
    await cat.take("sUserLeftRoom");
    ann.send("cPlayerMove", batch(3));
    ann.send("cStartRun");
    ann.send("cPlayerMove", batch(4));
    const heard = (await bob.heardFrom(ann)).filter(({ action }) => action !== "sChat");
    const [joined, left] = ["sUserJoinedRoom", "sUserLeftRoom"];
    assert.deepEqual(
      heard.map((message) => places([message]).join() || message.action),
      [joined, "1", left, joined, "2", left, "3", "sHostStart", "4"],
    );
  });

  test("nothing of the old room comes after the reply that changes rooms", async (t) => {
    const server = await lobby(t, SLOW);
    const { ann, bob } = await run(server, ["ann", "bob"]);
    const { id, cat } = await run(server, ["cat"]);
    ann.send("cPlayerMove", batch(1));
    ann.send("cPlayerAddGold");
    await ann.take("sPlayerAddGold");
    const walking = setInterval(() => ann.send("cPlayerMove", batch(2)), 5);
    t.after(() => clearInterval(walking));
    bob.send("cJoinRoom", { id });
    assert.equal(places(await bob.through("sJoinRoomSuccess"))[0], 1);
    cat.send("cPlayerMove", batch(3));
    assert.deepEqual(places(await bob.heardFrom(cat)), [3]);
  });

  test("a member never hears of another room's end, even while joining", async (t) => {
    const server = await lobby(t);
    const { id, ann } = await room(server, ["ann"]);
    const [bob, churner] = await Promise.all(["bob", "churner"].map((name) => App.connect(server, name)));
    for (let round = 0; round < 40; round++) {
      await churner.create();
      churner.send("cRoomDelete");
      bob.send("cJoinRoom", { id });
      await Promise.all([churner.take("sRoomDeleted"), bob.take("sJoinRoomSuccess")]);
      bob.send("cLeaveRoom");
      assert.ok(!actions(await bob.through("sUserLeftRoom")).includes("sRoomDeleted"));
    }
    assert.ok(!actions(ann.inbox).includes("sRoomDeleted"));
  });

  test("a far player is an id and a position, until a teleport brings them into view", async (t) => {
    const { ann, bob } = await run(await lobby(t), ["ann", "bob"]);
    ann.send("cPlayerMove", batch(0));
    assert.deepEqual(places(await bob.heardFrom(ann)), [0], "with no position, all are in view");
    for (const x of [400, 8000, 9000]) bob.send("cPlayerMove", batch(x, x + 1));
    const heard = await ann.heardFrom(bob);
    assert.deepEqual(places(heard), [400, "(8000)", "(9000)"]);
    assert.deepEqual(moves(heard)[2].toJSON(), { xInit: 9000, yInit: 0, userId: bob.id });

    ann.send("cPlayerMove", batch(1, 2, 9100));
    assert.deepEqual(places(await bob.heardFrom(ann)), ["(1)"]);
    bob.send("cPlayerMove", batch(9001));
    assert.deepEqual(places(await ann.heardFrom(bob)), [9000, 9001]);
  });

  test("a leave or a run's end forgets the batch that a teleport would bring", async (t) => {
    const { ann, bob, cat } = await run(await lobby(t), ["ann", "bob", "cat"]);
    const move = (app, ...xs) => (
      app.send("cPlayerMove", batch(...xs)),
      (app === ann ? bob : ann).heardFrom(app)
    );
    await move(ann, 0);
    assert.deepEqual(places([...(await move(cat, 9000)), ...(await move(bob, -9000))]), [
      "(9000)",
      "(-9000)",
    ]);
    cat.send("cLeaveRoom");
    await ann.take("sUserLeftRoom");
    await move(ann, 0, 9000);
    ann.send("cRunOver");
    ann.send("cStartRun");
    await move(ann, 9000, -9000);
    assert.deepEqual(places(await ann.heardFrom(bob)), []);
  });
});
