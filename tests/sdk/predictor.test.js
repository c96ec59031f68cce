// Where the SDK's predictor puts its own commands. crates/session/tests/native/prediction.rs has Rust's cases.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Predictor } from "../../sdk/thinwire/predictor.js";

const [ME, OTHER] = [1, 2];
const command = (player, frame, number) => ({ type: "command", player, frame, index: 0, number });
const snapshot = (events = []) => ({ state: "[]", frame: 0, players: new Map(), events, count: 0 });

/** Predicts a game of one command a frame, whose state lists the frames of our commands. */
function start(events) {
  const predictor = new Predictor(ME, 30, [1], ({ state, frame }, events) => {
    for (const { player } of events) if (player === ME) state.push(frame);
  });
  predictor.reset(snapshot(events));
  return predictor;
}

test("commands with one stamp take a frame each, whatever others send", () => {
  const predictor = start([command(OTHER, 9)]);
  for (const number of [1, 2, 3]) predictor.addOwn(command(ME, 5, number));
  assert.deepEqual(predictor.predict(20).state, [5, 6, 7]);
});

test("a new command is predicted behind those that are acknowledged", () => {
  const predictor = start();
  for (const number of [1, 2, 3]) predictor.addOwn(command(ME, 5, number));
  predictor.move(2, 6);
  predictor.move(3, 7);
  predictor.handleNotice(1, 3);
  predictor.addOwn(command(ME, 6, 4));
  assert.deepEqual(predictor.predict(20).state, [5, 6, 7, 8]);
});

test("it is predicted behind those in a snapshot, and not behind those that a later one undid", () => {
  const predictor = start([command(ME, 5), command(ME, 6)]);
  predictor.addOwn(command(ME, 5, 1));
  assert.deepEqual(predictor.predict(20).state, [5, 6, 7]);
  predictor.reset(snapshot());
  assert.deepEqual(predictor.predict(20).state, [5]);
});
