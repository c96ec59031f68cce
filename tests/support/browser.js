// Real Chromium for tests, driven by playwright-core.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { chromium } from "playwright-core";

const USUAL_PATHS = ["/usr/bin/chromium", "/usr/bin/chromium-browser", "/usr/bin/google-chrome"];
const executablePath = process.env.CHROMIUM ?? USUAL_PATHS.find(existsSync);
const MISSING = "there is no Chromium: install it, or set CHROMIUM to its path";

/** The `skip` option of a test or suite that needs a browser. CI may not skip, so there it fails instead. */
export const skip = !executablePath && !process.env.CI && MISSING;

export const DESKTOP = { viewport: { width: 1280, height: 800 } };
export const PHONE = { viewport: { width: 390, height: 760 }, hasTouch: true, isMobile: true };

/** Starts Chromium. The caller closes it. */
export function launch() {
  assert.ok(executablePath, MISSING);
  return chromium.launch({ executablePath });
}

/**
 * Opens a page with storage of its own, which closes with test `t`. The test fails if the page throws, or asks
 * another host for anything. Without a `url` the page is blank, so that routes can be set first.
 */
export async function openPage(t, browser, url, device = DESKTOP) {
  const context = await browser.newContext(device);
  context.setDefaultTimeout(30_000);
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
  await context.route(
    ({ protocol, hostname }) => protocol.startsWith("http") && hostname !== "127.0.0.1",
    (route) => {
      faults.push(`asked for ${route.request().url()}`);
      return route.abort();
    },
  );
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  if (url) await page.goto(url);
  return page;
}
