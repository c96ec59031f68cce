// The benchmarks' judgements. `node bench/run.js --quick` checks the rest of them.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Ledger } from "../bench/players/ledger.js";
import { rates } from "../bench/src/meter.js";
import { builtInMovement } from "../bench/src/movement.js";
import { caveat, doubt, holds, nextRooms } from "../bench/src/search.js";

test("the search closes in on a server's limit from either side", () => {
  for (const limit of [0, 1, 2, 7, 40, 150]) {
    const bounds = {};
    for (let rooms = nextRooms(bounds), trials = 1; rooms; rooms = nextRooms(bounds), trials++) {
      assert.ok(trials <= 6, `too many trials for ${limit}`);
      const result = { rooms, p99: rooms > limit ? 100 : 60, serverShare: rooms / limit, loadShare: 0 };
      bounds[holds(result) ? "held" : "failed"] = result;
    }
    const found = bounds.held?.rooms ?? 0;
    assert.ok(found <= limit && found >= limit / 1.15, `${found} for ${limit}`);
  }
});

test("a load holds only if it was timed, and nothing was lost or wrong", () => {
  const results = [{ p99: 99 }, { p99: NaN }, { p99: 1, lost: 1 }, { p99: 1, wrong: 1 }];
  assert.deepEqual(results.map(holds), [true, false, false, false]);
});

test("a limit is the server's only if nothing else can have caused it", () => {
  const at = (serverShare, loadShare, otherShare, lagP99 = 2) =>
    doubt({ failed: { serverShare, loadShare, otherShare, lagP99 } });
  assert.equal(at(0.99, 0.6, 0.02), undefined);
  assert.equal(at(0.99, 0.75, 0, 40), undefined);
  assert.match(at(0.99, 0.9, 0), /generator/);
  assert.match(at(0.5, 0.7, 0), /generator/);
  assert.equal(doubt({ failed: { p99: 400, lagP99: 40 } }), undefined);
  assert.match(doubt({ failed: { p99: 105, lagP99: 19, serverShare: 0.4, loadShare: 1 } }), /generator/);
  assert.match(at(0.99, 0.5, 0.5), /other programs/);
  assert.match(doubt({ held: {} }), /no larger load/);
});

test("a run on a full generator or a busy machine is marked", () => {
  const results = [
    { loadShare: 0.5, otherShare: 0.05 },
    { loadShare: 0.9 },
    { lagP99: 30 },
    { otherShare: 0.3 },
  ];
  assert.deepEqual(results.map(caveat), ["", "generator saturated", "generator late", "machine busy"]);
});

test("sockets that close between two readings take nothing off the rates", () => {
  const reading = (at, totals) => ({ at, totals: new Map(Object.entries(totals)) });
  const before = reading(1000, { kept: [10, 100], closed: [500, 500] });
  assert.deepEqual(rates(before, reading(3000, { kept: [14, 300], opened: [2, 20] })), [3, 110]);
});

test("probes miss what they skip, unless it is superseded, and refuse what was not sent", () => {
  const ledger = new Ledger(3, [0, 1, 2]);
  assert.deepEqual([ledger.post(0), ledger.post(0), ledger.owed], [1, 2, 4]);
  ledger.receive(1, 0, 2, "movement");
  ledger.receive(2, 0, 2, "input", true);
  ledger.receive(1, 0, 1, "movement");
  ledger.receive(2, 0, 3, "input");
  const { lost, wrong } = Ledger.report([ledger]);
  assert.deepEqual({ lost, wrong }, { lost: 1, wrong: 2 });
});

test("the built-in movement keeps moving, since a player who stands still costs almost nothing", () => {
  const batches = builtInMovement();
  const moving = batches.filter((it) => Math.hypot(it[0].x - it.at(-1).x, it[0].y - it.at(-1).y) > 1);
  assert.ok(moving.length > 0.99 * batches.length, `${moving.length} of ${batches.length}`);
});
