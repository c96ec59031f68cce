// `thinwire dev` puts this into a game's pages, ahead of their own scripts. It reports their errors, reloads
// them on a change, stops endless loops in the rules, and gives their connections the conditions that the
// side-by-side page sets.

import { callsInRules } from "../rules-stack.js";
import { guardLoops, watchLoops } from "./loop-guard.js";
import { actAsPane } from "./pane.js";
import { SimulatedSocket } from "./simulated-socket.js";
import { simulateTransport } from "./simulated-transport.js";
import { showProblem, watch } from "./status.js";

/** @import { Call } from "../rules-stack.js" */

/** The first bytes of some messages of the native protocol. */
const CLIENT_HELLO = 0x01;
const SERVER_WELCOME = 0x05;
const SERVER_CLOSE = 0x02;
const CLIENT_DESYNC = 0x16;

/** The end of the address of a WebTransport session that the server has offered. */
const SESSION_PATH = /:\d+\/[0-9a-f]{32}$/;

const folder = /^\/games\/[^/]+\//.exec(location.pathname)?.[0] ?? "/";
let hasFailed = false;

/**
 * Only the first error is shown, because later ones mostly follow from it.
 * @param {string} text
 * @param {boolean} [isInTerminal] Whether the server has logged it already.
 * @param {Call[]} [calls] Where the rules threw it. `thinwire dev` follows those through the source map.
 */
function report(text, isInTerminal, calls = []) {
  if (hasFailed) return;
  hasFailed = true;
  showProblem(text);
  if (isInTerminal) return;
  const headers = { "content-type": "application/json" };
  const body = JSON.stringify({
    text: text.slice(0, 1000).replace(/\p{Surrogate}/gu, "\ufffd"),
    calls: calls.slice(0, 10),
  });
  fetch("/dev/error", { method: "POST", headers, body })
    .then((response) => response.json())
    .then(showProblem, () => {});
}

/**
 * Reports an error at the innermost place in the game's own files.
 * @param {any} error
 * @param {string} thrownAt
 */
function reportError(error, thrownAt = "") {
  const calls = callsInRules(error);
  if (calls.length) return report(String(error), false, calls);
  const places = `${error?.stack}\n${thrownAt}`.replaceAll(location.origin + folder, " ./");
  const [, file, line] = / \.\/([^\s?:]*)[^\s:]*:(\d+)/.exec(places) ?? [];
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

watchLoops(reportError);

/**
 * A message with its JSON changed.
 * @param {Uint8Array} bytes
 * @param {number} start Where the JSON starts.
 * @param {(body: any) => void} change
 */
function rewrite(bytes, start, change) {
  const body = JSON.parse(new TextDecoder().decode(bytes.subarray(start)));
  change(body);
  return new TextEncoder().encode(String.fromCharCode(...bytes.subarray(0, start)) + JSON.stringify(body));
}

/** @param {{ capabilities?: string[] }} hello A compressed welcome could not be read here. */
const refuseCompression = (hello) =>
  (hello.capabilities &&= hello.capabilities.filter((it) => it !== "deflate"));

/** @param {import("/thinwire/wire.js").Welcome} welcome */
function onWelcome(welcome) {
  welcome.source &&= guardLoops(welcome.source);
  if (pane) parent.dispatchEvent(new CustomEvent("thinwire:room", { detail: welcome.room.code }));
}

class WatchedSocket extends SimulatedSocket {
  /** @param {Uint8Array} bytes */
  send(bytes) {
    if (bytes[0] === CLIENT_DESYNC) {
      report(
        "This player's state differed from the server's. The terminal says where; `thinwire check` finds why.",
        true,
      );
    }
    super.send(bytes[0] === CLIENT_HELLO ? rewrite(bytes, 2, refuseCompression) : bytes);
  }

  /** @param {ArrayBuffer} data */
  receive(data) {
    const bytes = new Uint8Array(data);
    const close = bytes[0] === SERVER_CLOSE && JSON.parse(new TextDecoder().decode(bytes.subarray(1)));
    if (close.code === "fault") report(close.message, true);
    super.receive(bytes[0] === SERVER_WELCOME ? rewrite(bytes, 1, onWelcome).buffer : data);
  }
}

globalThis.WebSocket = new Proxy(WebSocket, {
  construct: (Real, args, target) =>
    new URL(args[0], location.href).pathname === "/play"
      ? new WatchedSocket(new Real(args[0]))
      : Reflect.construct(Real, args, target),
});

if ("WebTransport" in globalThis) {
  globalThis.WebTransport = new Proxy(WebTransport, {
    construct: (Real, args, target) =>
      SESSION_PATH.test(args[0])
        ? simulateTransport(new Real(args[0], args[1]))
        : Reflect.construct(Real, args, target),
  });
}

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
