// Follows `thinwire dev`: whether the game's files have changed, and what is wrong with them.

import { element } from "../dom.js";

const POLL_MS = 250;

/** The banner also appears on a game's own page, so it cannot rely on our style sheets. */
const STYLE = `all: initial; position: fixed; inset: auto 0 0; z-index: 2147483647; max-height: 60vh; overflow: auto;
  padding: 14px 18px; border-top: 3px solid #fb7185; background: #2a0f18; color: #ffe4e9;
  font: 14px/1.5 ui-monospace, Menlo, Consolas, monospace; white-space: pre-wrap; overflow-wrap: anywhere`;

const banner = element("pre", { role: "alert", style: STYLE });

/**
 * Shows a problem in a banner at the bottom of the page. With no text, it removes the banner.
 * @param {string | null} text
 */
export function showProblem(text) {
  if (!text) return banner.remove();
  if (banner.textContent !== text) banner.textContent = text;
  if (!banner.isConnected) document.documentElement.append(banner);
}

/**
 * Calls `onVersion` once at the start and after each change, provided that the game loads.
 * @param {(game: string, isFirst: boolean) => void} onVersion
 */
export async function watch(onVersion) {
  let version;
  let shown = null;
  for (;;) {
    /** @type {{ game: string, version?: number, problem: string | null, warning?: string | null }} */
    const status = await fetch("/dev/status")
      .then((response) => response.json())
      .catch(() => ({ problem: "thinwire dev has stopped. This page reloads when it is back." }));
    const text = status.problem ?? status.warning ?? null;
    const isNew = !status.problem && status.version !== version;
    if (text !== shown || (isNew && version !== undefined)) showProblem((shown = text));
    if (isNew) {
      onVersion(status.game, version === undefined);
      version = status.version;
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}
