// The dialogs that find a user by name or id, and that show what games keep for one.

import { element, find, messageOf } from "../dom.js";
import * as actions from "./actions.js";
import { call } from "./api.js";
import { openDialog } from "./dialog.js";
import { button, code, note, row, table, userText } from "./widgets.js";

/** @import { User } from "./actions.js" */
/** @import { FoundUser } from "./api.js" */

/**
 * @typedef {{ saved: object, scores: { board: string, score: number }[] }} GameData
 * @typedef {{ name: string, seen: number, games: Record<string, GameData> }} UserData
 */

const NOBODY =
  "No account, connected player or banned user has that name. A guest who has left is found only by id.";

/**
 * Asks for a name or an id, and goes on with that user. If several have the name, the operator picks one.
 * @param {string} title
 * @param {(user: User) => void} goOn
 */
export function findUser(title, goOn) {
  const input = element("input", { required: true, autocomplete: "off", autocapitalize: "none" });
  const found = element("div");
  const cancel = button("Cancel", () => dialog.close());
  const form = element(
    "form",
    { className: "card" },
    element("h2", {}, title),
    element("label", {}, "Name or id", input),
    found,
    element("div", { className: "row actions" }, cancel, element("button", { className: "primary" }, "Find")),
  );
  const choose = (/** @type {User} */ user) => {
    // The answer may come after a cancel, or for each click of two.
    if (!dialog.open) return;
    dialog.close();
    goOn(user);
  };
  const refuse = (/** @type {string} */ text) =>
    found.replaceChildren(element("p", { className: "alert", role: "alert" }, text));
  form.onsubmit = async (event) => {
    event.preventDefault();
    try {
      /** @type {FoundUser[]} */
      const users = await call(`users?find=${encodeURIComponent(input.value)}`);
      const id = input.value.trim();
      // The ids of a site that shares its secret may have any form.
      const mayBeUnseenId = "outsideIds" in find("main").dataset && users.every((user) => user.id !== id);
      if (users.length === 1 && !mayBeUnseenId) return choose(users[0]);
      const rows = users.map((user) => candidate(user, () => choose(user)));
      if (users.length === 0) refuse(NOBODY);
      else found.replaceChildren(note("Choose whom you mean."), table(["Player", "Id", "Who", ""], rows));
      if (mayBeUnseenId) found.append(button("Use it as an id", () => choose({ id, name: "" })));
    } catch (error) {
      refuse(`That failed: ${messageOf(error)}.`);
    }
  };
  const dialog = openDialog(form, "user");
}

/** @type {(user: FoundUser, choose: () => void) => HTMLTableRowElement} */
function candidate({ id, name, account, guest, connected, banned }, choose) {
  const facts = [
    account && "account",
    guest && "guest",
    connected ? "connected" : "offline",
    banned && "banned",
  ];
  const who = facts.filter((fact) => fact).join(", ");
  return row(
    userText(name),
    code(id),
    who,
    element("div", { className: "row actions" }, button("Choose", choose)),
  );
}

/** @param {UserData} user */
function userData({ name, seen, games }) {
  const rows = Object.entries(games).map(([game, { saved, scores }]) =>
    row(
      userText(game),
      userText(scores.map(({ board, score }) => `${board}: ${score}`).join(", ")),
      code(JSON.stringify(saved)),
    ),
  );
  return [
    element("p", {}, userText(name), ` last played on ${new Date(seen).toLocaleDateString()}.`),
    table(["Game", "Scores", "Saved data"], rows),
  ];
}

/** @param {User} user */
export async function showUserData({ id, name }) {
  const found = element("div");
  // A user with no record may still be in results, so there may be something to erase in any case.
  const erase = button("Erase", () => (dialog.close(), actions.erase({ id, name })), "danger");
  const close = button("Close", () => dialog.close());
  const form = element(
    "form",
    { className: "card" },
    element("h2", {}, "A user's data"),
    element("p", {}, "Their id is ", code(id), "."),
    found,
    element("div", { className: "row actions" }, erase, Object.assign(close, { autofocus: true })),
  );
  const dialog = openDialog(form, "user");
  try {
    /** @type {UserData} */
    const data = await call(`user?id=${encodeURIComponent(id)}`);
    name = data.name;
    found.append(...userData(data));
  } catch (error) {
    found.append(note(`Nothing to show: ${messageOf(error)}.`));
  }
}
