// Runs in the browser of `thinwire check --browser`: replays the frames, compares each hash with the
// server's, and posts the result.

import { copy, hash, loadRules } from "/thinwire/sandbox.js";
import { callsInRules, traced } from "../rules-stack.js";

/** The room and the frame that are being played. */
const at = { room: -1, frame: /** @type {number | undefined} */ (undefined) };

async function play() {
  const [source, ...lines] = (await (await fetch("/trial")).text()).split("\n");
  const rules = await loadRules(traced(JSON.parse(source)));
  let state;
  for (const line of lines) {
    const entry = JSON.parse(line);
    if (!Array.isArray(entry)) {
      at.room++;
      state = JSON.parse(entry.state);
      continue;
    }
    const [step, expected] = entry;
    at.frame = step.frame;
    rules.advance((state = copy(state)), step);
    if (hash(state) !== expected) return { outcome: "differs", ...at, state: JSON.stringify(state) };
  }
  const version = /Chrome\/(\d+)/.exec(navigator.userAgent)?.[1];
  return { outcome: "agrees", browser: version ? `Chromium ${version}` : "The browser" };
}

const verdict = await play().catch((error) => ({
  outcome: "fails",
  room: Math.max(at.room, 0),
  frame: at.frame,
  error: String(error),
  calls: callsInRules(error),
}));
const headers = { "content-type": "application/json" };
await fetch("/verdict", { method: "POST", headers, body: JSON.stringify(verdict) });
