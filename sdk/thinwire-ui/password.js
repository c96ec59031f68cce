// Joins a room by its code, and asks for its password if it has one.

import { ThinwireError } from "../thinwire.js";
import { showDialog } from "./dialog.js";
import { element, field } from "./dom.js";

/** @import { Client } from "../thinwire.js" */

/** @type {Map<string, string>} The passwords that were typed in this page, by room code, for its bots. */
export const passwords = new Map();

/**
 * Rejects with the code `password` if the player closes the dialog.
 * @param {Client} client
 * @param {string} code
 */
export async function joinByCode(client, code) {
  for (let title = "This room has a password"; ; title = "Wrong password") {
    try {
      return await client.join({ code, password: passwords.get(code) });
    } catch (error) {
      if (!(error instanceof ThinwireError && error.code === "password")) throw error;
      const password = await askPassword(title);
      if (password === undefined) throw error;
      passwords.set(code, password);
    }
  }
}

/**
 * @param {string} title
 * @returns {Promise<string | undefined>}
 */
function askPassword(title) {
  const input = element("input", {
    type: "password",
    ariaLabel: "Password",
    required: true,
    autofocus: true,
  });
  const form = field(input, element("button", { className: "primary" }, "Join"), (typed) =>
    dialog.close(typed),
  );
  const dialog = showDialog(title, form);
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue || undefined)),
  );
}
