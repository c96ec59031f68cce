// Uses the server's pages in a browser. SCREENSHOTS names a folder to keep pictures of them in.

import assert from "node:assert/strict";
import { join } from "node:path";
import { DESKTOP, PHONE } from "../support/browser.js";

export const DEVICES = Object.entries({ desktop: DESKTOP, phone: PHONE });

/** Checks that nothing a user wrote became an element, and that the page fits its window. */
export async function inspect(page, name) {
  if (process.env.SCREENSHOTS) {
    await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), fullPage: true });
  }
  assert.equal(await page.locator("img, [onerror]").count(), 0);
  assert.ok(
    (await page.evaluate(() => document.documentElement.scrollWidth)) <= page.viewportSize().width,
    name,
  );
}

export async function fillIn(form, fields, button) {
  for (const [label, value] of Object.entries(fields))
    await form.getByLabel(label, { exact: true }).fill(value);
  await form.getByRole("button", { name: button, exact: true }).click();
}

export const shows = (scope, text) => scope.getByText(text, { exact: true }).first().waitFor();
