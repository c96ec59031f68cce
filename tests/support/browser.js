// Real Chromium and Firefox for tests, driven by playwright-core.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { chromium, firefox } from "playwright-core";

/** An installed browser, at the path in `variable` or else at one of `usualPaths`. */
function installed({ name, variable, usualPaths, driver, options }) {
  const executablePath = process.env[variable] ?? usualPaths.find(existsSync);
  const missing = `there is no ${name}: install it, or set ${variable} to its path`;
  return {
    name,
    /** The `skip` option of a test or suite that needs it. CI may not skip, so there it fails instead. */
    skip: !executablePath && !process.env.CI && missing,
    /** Starts it. The caller closes it. */
    launch(moreOptions) {
      assert.ok(executablePath, missing);
      return driver.launch({ executablePath, ...options, ...moreOptions });
    },
  };
}

export const CHROMIUM = installed({
  name: "Chromium",
  variable: "CHROMIUM",
  usualPaths: ["/usr/bin/chromium", "/usr/bin/chromium-browser", "/usr/bin/google-chrome"],
  driver: chromium,
});

export const FIREFOX = installed({
  name: "Firefox",
  variable: "FIREFOX",
  usualPaths: ["/usr/bin/firefox-esr", "/usr/bin/firefox"],
  driver: firefox,
  options: {
    // This channel drives a stock Firefox over WebDriver BiDi. The default needs Playwright's patched build.
    // From 1.65 on, playwright-core sends `emulation.setMediaFeaturesOverride`, which Firefox 153 does not know.
    // If you see that error, run `npm ci` for the version in package.json.
    channel: "moz-firefox",
    firefoxUserPrefs: {
      // Players have this backoff, and profiles for automation often turn it off.
      "network.websocket.delay-failed-reconnects": true,
      // Tests use only 127.0.0.1. With no DNS and no proxy, Firefox's own services cannot call out.
      "network.dns.disabled": true,
      "network.proxy.type": 0,
    },
  },
});

/** Tests that need only one browser use Chromium. */
export const { skip, launch } = CHROMIUM;

export const DESKTOP = { viewport: { width: 1280, height: 800 } };
/** Firefox takes only the size from this, and has no touch screen. */
export const PHONE = { viewport: { width: 390, height: 760 }, hasTouch: true, isMobile: true };

/** Firefox reports these as a page's errors, although the page has thrown nothing. */
const REFUSED_REQUEST =
  /^(Firefox can’t establish a connection|The connection to |Content-Security-Policy:|Cross-Origin Request Blocked:|Loading module from .*datagrams)/;

/**
 * Opens a page with storage of its own, which closes with test `t`. The test fails if the page throws, or asks
 * another host for anything. Without a `url` the page is blank, so that routes can be set first.
 */
export async function openPage(t, browser, url, device = DESKTOP) {
  const context = await browser.newContext(device);
  context.setDefaultTimeout(30_000);
  const faults = [];
  const noteError = ({ message, stack }) => {
    if (!REFUSED_REQUEST.test(stack || message)) faults.push(stack || message);
  };
  context.on("page", (page) => page.on("pageerror", noteError));
  const page = await context.newPage();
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

/** Opens another tab beside one from `openPage`. They share cookies and `localStorage`, and are checked alike. */
export async function openTab(page, url) {
  const tab = await page.context().newPage();
  await tab.goto(url);
  return tab;
}
