// The side-by-side page's buttons for players who are run by the game's `bot`.

import { find } from "../dom.js";
import { showProblem } from "./status.js";

/** How long the last version's bots get to leave their room. */
const LEAVE_MS = 500;

const [add, remove] = [find("button#add-bot"), find("button#remove-bot")];
/** @type {Worker | undefined} */
let worker;
let count = 0;
/** The room that a player joined last. */
let code = "";

function update(change = 0) {
  count += change;
  remove.hidden = count === 0;
  if (code) worker?.postMessage({ code, count });
}

add.onclick = () => update(1);
remove.onclick = () => update(-1);
addEventListener("thinwire:room", (event) => {
  code = /** @type {CustomEvent} */ (event).detail;
  update();
});

/**
 * Starts the bots again with the game's latest rules, once a player has a room for them.
 * @param {string} page The address of the game's folder.
 */
export function reloadBots(page) {
  const old = worker;
  old?.postMessage({ code, count: 0 });
  setTimeout(() => old?.terminate(), LEAVE_MS);
  code = "";
  const own = (worker = new Worker(`/assets/dev/bot-worker.js?${new URLSearchParams({ page })}`, {
    type: "module",
  }));
  own.onmessage = ({ data: { hasBot, failed, problem } }) => {
    if (own !== worker) return;
    if (hasBot !== undefined) add.hidden = !hasBot;
    if (failed) update(-Math.min(failed, count));
    if (problem) showProblem(problem);
  };
}
