// Tells a player why they have no seat, and what they can do next.

import { ThinwireError } from "../thinwire.js";
import { addressOf } from "./address.js";
import { showFinalDialog } from "./dialog.js";
import { element } from "./dom.js";

/** @typedef {{ title: string, text?: string, isFinal?: boolean }} Problem A final one is not worth retrying. */

/** The SDK's messages for these are for developers, and name the socket's address. */
const UNREACHABLE = { title: "Cannot reach the server", text: "Check your connection, and try again." };

/** @type {Record<string, Problem>} By error code. Without a text, the error's message is shown. */
const PROBLEMS = {
  network: UNREACHABLE,
  silent: UNREACHABLE,
  login: { title: "Could not log in" },
  noGame: { title: "This game is not available", text: "The server does not have it." },
  noRoom: {
    title: "No room has that code",
    text: "The room has ended, or the code is mistyped. Ask for a new link, or start a room.",
    isFinal: true,
  },
  otherGame: { title: "That room plays another game", isFinal: true },
  wrongOptions: { title: "That link asks for options that the game does not have", isFinal: true },
  full: { title: "The room is full", text: "You can join once someone leaves." },
  locked: { title: "The room is locked", text: "Ask its owner to unlock it." },
  password: { title: "You need the password", text: "Ask whoever invited you." },
  left: { title: "You left the room", text: "Your seat is free for someone else." },
  kicked: { title: "You were removed from the room" },
  banned: { title: "You are banned", isFinal: true },
  replaced: { title: "You are playing somewhere else", text: "Another tab or device took over your seat." },
  closed: { title: "The room was closed", isFinal: true },
  fault: { title: "The game stopped with an error", isFinal: true },
};

/** What `noRoom` means to someone who was in the room. */
const ENDED = { title: "The room has ended", text: "It closed while you were away.", isFinal: true };

/**
 * An error in a player's words.
 * @param {unknown} error
 * @returns {Problem & { text: string }}
 */
export function explain(error) {
  const problem = error instanceof ThinwireError ? PROBLEMS[error.code] : undefined;
  const message = error instanceof Error ? error.message : String(error);
  // A path or an address at the start keeps its case.
  const text = message.replace(/^(?!\S*[./]\w)./, (first) => first.toUpperCase()).replace(/[^.!?]$/, "$&.");
  return { title: "Something went wrong", text, ...problem };
}

/**
 * @param {unknown} error
 * @param {{ home?: string, wasSeated?: boolean }} context
 */
export function showProblem(error, { home, wasSeated }) {
  const hasEnded = wasSeated && error instanceof ThinwireError && error.code === "noRoom";
  const { title, text, isFinal } = hasEnded ? ENDED : explain(error);
  const reload = () => location.reload();
  /** @type {HTMLElement[]} */
  const actions = [
    // The address has the room's code, so a reload leads to that room or to none.
    ...(isFinal ? [] : [element("button", { onclick: reload }, wasSeated ? "Rejoin" : "Try again")]),
    element("a", { href: addressOf({}) }, "Find another room"),
    element("a", { href: addressOf({ new: "" }) }, "New private room"),
    ...(home ? [element("a", { href: home }, "All games")] : []),
  ];
  actions[0].className = "primary";
  const reason = element("p", { className: "muted" }, text);
  showFinalDialog(title, reason, element("div", { className: "actions" }, ...actions));
}
