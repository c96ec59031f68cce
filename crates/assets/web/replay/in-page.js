// `thinwire replay --watch` puts this into a game's page, ahead of its own scripts.

import { StandInSocket } from "./stand-in-socket.js";

document.documentElement.dataset.replay = "";

// A recording cannot be played, so the toolbar and the touch buttons of /thinwire-ui.js are hidden.
const sheet = new CSSStyleSheet();
sheet.replaceSync("thinwire-toolbar, thinwire-pad { display: none !important }");
document.adoptedStyleSheets.push(sheet);

// Whichever server the page names, it must not take a seat there.
globalThis.WebSocket = new Proxy(WebSocket, {
  construct: (Real, args, target) =>
    new URL(args[0], location.href).pathname.endsWith("/play")
      ? new StandInSocket(/** @type {any} */ (frameElement).room)
      : Reflect.construct(Real, args, target),
});
