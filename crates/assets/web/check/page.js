// Runs in the browser of `thinwire check --browser`: replays the frames, compares each hash with the server's,
// and posts the result.

import { copy, hash, loadRules } from "/thinwire/sandbox.js";

async function play() {
  const [first, ...lines] = (await (await fetch("/trial")).text()).split("\n");
  const start = JSON.parse(first);
  const rules = await loadRules(start.source);
  let state = JSON.parse(start.state);
  for (const [frame, line] of lines.entries()) {
    const [step, expected] = JSON.parse(line);
    try {
      rules.advance((state = copy(state)), step);
    } catch (error) {
      const place = /game\.js:\d+/.exec(Object(error).stack) ?? "game.js";
      return { outcome: "fails", error: `frame ${frame}: ${place}: ${error}` };
    }
    if (hash(state) !== expected) return { outcome: "differs", frame, state: JSON.stringify(state) };
  }
  const version = /Chrome\/(\d+)/.exec(navigator.userAgent)?.[1];
  return { outcome: "agrees", browser: version ? `Chromium ${version}` : "The browser" };
}

const verdict = await play().catch((error) => ({ outcome: "fails", error: String(error) }));
const headers = { "content-type": "application/json" };
await fetch("/verdict", { method: "POST", headers, body: JSON.stringify(verdict) });
