// Games' results, and the dialog that shows what games keep for one user.

import { element, messageOf } from "../dom.js";
import * as actions from "./actions.js";
import { call } from "./api.js";
import { count, time } from "./format.js";
import { button, note, table, userText } from "./widgets.js";

/**
 * @typedef {{ id: number, user: string | null, name: string | null }} Player
 * @typedef {{ status: "pending" | "delivered" | "failed", attempts: number, error: string | null }} Delivery
 * @typedef {{ id: string, at: number, game: string, room: string, players: Player[], result: unknown }} Reported
 * @typedef {Reported & { delivery: Delivery | null }} Result
 * @typedef {{ saved: object, scores: { board: string, score: number }[] }} GameData
 * @typedef {{ name: string, seen: number, games: Record<string, GameData> }} UserData
 */

const MAX_SHOWN = 20;
const MAX_JSON_CHARACTERS = 200;

/** @param {string} text */
const code = (text) => element("code", { className: "wraps" }, userText(text));

/** @param {Result[]} all */
export function results(all) {
  const rows = all.slice(0, MAX_SHOWN).map(({ id, at, game, room, players, result, delivery }) => {
    const json = JSON.stringify(result);
    const resend = delivery?.error
      ? [
          Object.assign(
            button("Resend", () => actions.resend(id)),
            { title: id },
          ),
        ]
      : [];
    return [
      time(at),
      userText(`${game} ${room}`),
      element("div", { className: "row players" }, ...players.map(player)),
      code(json.length > MAX_JSON_CHARACTERS ? `${json.slice(0, MAX_JSON_CHARACTERS)}…` : json),
      delivery ? deliveryStatus(delivery) : "–",
      element("div", { className: "row actions" }, ...resend),
    ];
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
    { type: "button", title: user, onclick: () => lookUpUser(user) },
    userText(name ?? user),
  );
}

/** @param {Delivery} delivery */
function deliveryStatus({ status, attempts, error }) {
  if (!error) return status;
  const text = `${status} after ${count(attempts)} ${attempts === 1 ? "try" : "tries"}: ${error}`;
  return element("span", { className: `wraps ${status === "failed" ? "danger" : "warning"}` }, text);
}

/** @param {UserData} user */
function userData({ name, seen, games }) {
  const rows = Object.entries(games).map(([game, { saved, scores }]) => [
    userText(game),
    userText(scores.map(({ board, score }) => `${board}: ${score}`).join(", ")),
    code(JSON.stringify(saved)),
  ]);
  return [
    element("p", {}, userText(name), ` last played on ${new Date(seen).toLocaleDateString()}.`),
    table(["Game", "Scores", "Saved data"], rows),
  ];
}

/** @param {string} [id] */
export function lookUpUser(id = "") {
  const input = element("input", { value: id, required: true, autocomplete: "off" });
  const found = element("div");
  let shown = { id, name: "" };
  const erase = button("Erase", () => (dialog.close(), actions.erase(shown)), "danger");
  const show = async () => {
    const user = { id: input.value.trim(), name: "" };
    const describe = (/** @type {UserData} */ data) => ((user.name = data.name), userData(data));
    const nothing = (/** @type {unknown} */ error) => [note(`Nothing to show: ${messageOf(error)}.`)];
    found.replaceChildren(...(await call(`user?id=${encodeURIComponent(user.id)}`).then(describe, nothing)));
    // A user with no record may still be in results.
    [shown, erase.disabled] = [user, false];
  };
  input.oninput = () => (erase.disabled = true);
  erase.disabled = true;
  const form = element(
    "form",
    { className: "card" },
    element("h2", {}, "A user's data"),
    element("label", {}, "User id", input),
    found,
    element(
      "div",
      { className: "row actions" },
      erase,
      button("Close", () => dialog.close()),
      element("button", { className: "primary" }, "Look up"),
    ),
  );
  form.onsubmit = (event) => (event.preventDefault(), show());
  const dialog = element("dialog", { className: "user", onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
  if (id) show();
}
