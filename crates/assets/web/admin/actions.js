// What an admin can do. Each action asks first, in a dialog that also shows why it failed.

import { element, find, messageOf } from "../dom.js";
import { call } from "./api.js";
import { button, userText } from "./widgets.js";

/** @import { Room } from "./api.js" */
/** @typedef {{ id: string, name: string }} User */

const DONE_MS = 4000;
const REASON = { reason: "Reason (optional)" };

/** @param {Room} room */
const key = ({ dialect, id }) => ({ dialect, id });

/** @type {(user: User, room: Room) => void} */
export const kick = (user, room) =>
  ask("Kick", user.name, "They can join again.", REASON, { user: user.id, room: key(room) });

/** @type {(user: User, room: Room) => void} */
export function promote(user, room) {
  const effect = "They become the room's host. The present host goes to the lobby, and can join again.";
  ask("Promote", user.name, effect, {}, { user: user.id, room: key(room) });
}

/** @param {User} [user] */
export function ban(user) {
  const effect = "They lose every seat, and cannot log in until the ban is lifted.";
  if (user) ask("Ban", user.name, effect, REASON, { user: user.id });
  else ask("Ban", "a user", effect, { user: "User id", ...REASON });
}

/** @param {User} user */
export const unban = (user) =>
  ask("Unban", user.name || user.id, "They can log in again.", {}, { user: user.id });

/** @param {Room} room */
export const close = (room) =>
  ask("Close", room.name || room.id, "Its game ends for everyone in it.", REASON, { room: key(room) });

/** @param {Room} [room] */
export function announce(room) {
  const where = room ? `in ${room.name || room.id}` : "in every room";
  ask("Announce", where, "It appears in the chat.", { text: "Text" }, { room: room && key(room) });
}

/** @param {User} user */
export function erase(user) {
  const effect =
    "Their saved data and scores in every game are deleted, and their name and id leave the results. This cannot be undone.";
  ask("Erase", user.name || user.id, effect, {}, { user: user.id });
}

/** @param {string} id */
export const resend = (id) =>
  ask("Resend", id, "The webhook gets this result again, with the same id.", {}, { id });

/** @param {string} node */
export function drain(node) {
  const effect = "It opens no more rooms, and stops when the last has ended. This cannot be undone.";
  ask("Drain", node, effect, {}, { node });
}

/**
 * @param {string} verb It is also the action's route.
 * @param {string} subject
 * @param {string} effect
 * @param {Record<string, string>} fields The label of each field to fill in.
 * @param {object} [known] The other fields.
 */
function ask(verb, subject, effect, fields, known) {
  const inputs = Object.entries(fields).map(([name, label]) =>
    element("label", {}, label, element("input", { name, required: name !== "reason", autocomplete: "off" })),
  );
  const problem = element("p", { className: "alert", role: "alert", hidden: true });
  const confirm = element("button", { className: "primary" }, verb);
  const buttons = element(
    "div",
    { className: "row actions" },
    button("Cancel", () => dialog.close()),
    confirm,
  );
  const heading = element("h2", {}, `${verb} `, userText(subject));
  const form = element(
    "form",
    { className: "card" },
    heading,
    element("p", { className: "muted" }, effect),
    ...inputs,
    problem,
    buttons,
  );
  const dialog = element("dialog", {}, form);
  dialog.onclose = () => dialog.remove();
  form.onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await call(verb.toLowerCase(), { ...known, ...Object.fromEntries(new FormData(form)) });
      dialog.close();
      find("#done").textContent = "Done";
      setTimeout(() => find("#done").replaceChildren(), DONE_MS);
      dispatchEvent(new Event("actiondone"));
    } catch (error) {
      Object.assign(problem, {
        hidden: false,
        textContent: `That failed: ${messageOf(error)}.`,
      });
      confirm.disabled = false;
    }
  };
  document.body.append(dialog);
  dialog.showModal();
}
