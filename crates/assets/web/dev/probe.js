// `thinwire dev` puts this into a game's pages, ahead of their own scripts. It reports their errors, reloads
// them on a change, and gives their connections the conditions that the side-by-side page sets.

import { actAsPane } from "./pane.js";
import { SimulatedSocket } from "./simulated-socket.js";
import { showProblem, watch } from "./status.js";

/** The first bytes of two messages of the native protocol. */
const SERVER_CLOSE = 0x02;
const CLIENT_DESYNC = 0x16;

const folder = /^\/games\/[^/]+\//.exec(location.pathname)?.[0] ?? "/";
let hasFailed = false;

/**
 * Only the first error is shown, because later ones mostly follow from it.
 * @param {string} text
 * @param {boolean} [isInTerminal] Whether the server has logged it already.
 */
function report(text, isInTerminal) {
  if (hasFailed) return;
  hasFailed = true;
  showProblem(text);
  if (isInTerminal) return;
  const headers = { "content-type": "application/json" };
  fetch("/dev/error", { method: "POST", headers, body: JSON.stringify(text.slice(0, 1000)) }).catch(() => {});
}

/**
 * Reports an error at the innermost place in the game's own files. The SDK names the rules `game.js`.
 * @param {any} error
 * @param {string} thrownAt
 */
function reportError(error, thrownAt = "") {
  const places = `${error?.stack}\n${thrownAt}`.replaceAll(location.origin + folder, " ./");
  const [, file, line] =
    / \.\/([^\s?:]*)[^\s:]*:(\d+)/.exec(places.replace(/[ (@]game\.js:/, " ./game.js:")) ?? [];
  const name = decodeURIComponent(folder.slice("/games/".length) + (file || "index.html"));
  report(line ? `${name}:${line}: ${error}` : String(error));
}

/** @param {Event} event */
function onError(event) {
  if (event instanceof ErrorEvent)
    reportError(event.error ?? event.message, `${event.filename}:${event.lineno}`);
  if (event instanceof PromiseRejectionEvent) reportError(event.reason);
  if (event.target instanceof HTMLScriptElement) {
    report(`cannot load ${event.target.src || "the page's script"}, or a file that it imports`);
  }
}

// Classic scripts run before this module, so early-errors.js collects their errors.
/** @type {Event[]} */
const early = Reflect.get(globalThis, "thinwireErrors");
early.splice(0).forEach(onError);
early.push = (event) => (onError(event), 0);

class WatchedSocket extends SimulatedSocket {
  /** @param {Uint8Array} bytes */
  send(bytes) {
    if (bytes[0] === CLIENT_DESYNC) {
      report(
        "This player's state differed from the server's. The terminal says where; `thinwire check` finds why.",
        true,
      );
    }
    super.send(bytes);
  }

  /** @param {ArrayBuffer} data */
  receive(data) {
    const bytes = new Uint8Array(data);
    const close = bytes[0] === SERVER_CLOSE && JSON.parse(new TextDecoder().decode(bytes.subarray(1)));
    if (close.code === "fault") report(close.message, true);
    super.receive(data);
  }
}

globalThis.WebSocket = new Proxy(WebSocket, {
  construct: (Real, args, target) =>
    new URL(args[0], location.href).pathname === "/play"
      ? new WatchedSocket(new Real(args[0]))
      : Reflect.construct(Real, args, target),
});

const pane = frameElement?.getAttribute("data-pane");
if (pane) actAsPane(pane);

// The side-by-side page reloads its iframes, so only a top-level page reloads itself. It drops the room code
// from its address, because that room still has the old rules.
if (window === top) {
  watch((_, isFirst) => {
    if (isFirst) return;
    const address = new URL(location.href);
    address.searchParams.delete("room");
    history.replaceState(null, "", address);
    location.reload();
  });
}
