// The dashboard's list of the results that games have reported.

import { element, keyed } from "../dom.js";
import * as actions from "./actions.js";
import { count, time } from "./format.js";
import { showUserData } from "./users.js";
import { button, code, note, row, table, userText } from "./widgets.js";

/**
 * @typedef {{ id: number, user: string | null, name: string | null }} Player
 * @typedef {{ status: "pending" | "delivered" | "failed", attempts: number, error: string | null }} Delivery
 * @typedef {{ id: string, at: number, game: string, room: string, players: Player[], result: unknown }} Reported
 * @typedef {Reported & { delivery: Delivery | null }} Result
 */

const MAX_SHOWN = 20;
const MAX_JSON_CHARACTERS = 200;

/** @param {Result[]} all */
export function results(all) {
  const rows = all.slice(0, MAX_SHOWN).map(({ id, at, game, room, players, result, delivery }) => {
    const json = JSON.stringify(result);
    const resend = delivery?.error ? [button("Resend", () => actions.resend({ id, game, room }))] : [];
    const cells = [
      time(at),
      userText(`${game} ${room}`),
      element("div", { className: "row players" }, ...players.map(player)),
      code(json.length > MAX_JSON_CHARACTERS ? `${json.slice(0, MAX_JSON_CHARACTERS)}…` : json),
      delivery ? deliveryStatus(delivery) : "–",
      element("div", { className: "row actions" }, ...resend),
    ];
    return keyed(id, row(...cells));
  });
  const headings = ["When", "Room", "Players", "Result", "Webhook", ""];
  const more = all.length > MAX_SHOWN ? [note("These are the newest. The admin API has the rest.")] : [];
  return [table(headings, rows, "No game has reported a result."), ...more];
}

/** @param {Player} player */
function player({ user, name }) {
  if (user === null) return element("span", { className: "muted" }, "erased");
  return element(
    "button",
    { type: "button", title: user, onclick: () => showUserData({ id: user, name: name ?? "" }) },
    userText(name ?? user),
  );
}

/** @param {Delivery} delivery */
function deliveryStatus({ status, attempts, error }) {
  if (!error) return status;
  const text = `${status} after ${count(attempts)} ${attempts === 1 ? "try" : "tries"}: ${error}`;
  return element("span", { className: `wraps ${status === "failed" ? "danger" : "warning"}` }, text);
}
