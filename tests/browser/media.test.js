// A game's audio in Chromium, which can seek only in a file that the server sends in ranges.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { after, before, describe, test } from "node:test";
import { newGame } from "../games/workshop.js";
import { launch, openPage, skip } from "../support/browser.js";

/** A WAV file of silence: mono, with 8,000 samples a second of one byte each. */
function silence(seconds) {
  const [headerBytes, rate] = [44, 8000];
  const file = Buffer.alloc(headerBytes + seconds * rate, 128);
  file.write("RIFF");
  file.writeUInt32LE(file.length - 8, 4);
  file.write("WAVEfmt ", 8);
  file.writeUInt32LE(16, 16); // The length of the format chunk.
  file.writeUInt16LE(1, 20); // PCM.
  file.writeUInt16LE(1, 22); // Channels.
  file.writeUInt32LE(rate, 24); // Samples a second.
  file.writeUInt32LE(rate, 28); // Bytes a second.
  file.writeUInt16LE(1, 32); // Bytes a sample.
  file.writeUInt16LE(8, 34); // Bits a sample.
  file.write("data", 36);
  file.writeUInt32LE(file.length - headerBytes, 40);
  return file;
}

describe("media", { skip }, () => {
  let browser;
  before(async () => (browser = await launch()));
  after(() => browser.close());

  test("a page can seek in its game's audio", async (t) => {
    const game = await newGame();
    writeFileSync(game.path("music.wav"), silence(300));
    writeFileSync(game.path("music.html"), '<!doctype html><audio src="music.wav"></audio>');
    const server = await game.serve(t);
    const page = await openPage(t, browser, `${server.url}/games/duel/music.html`);
    await page.waitForFunction(() => document.querySelector("audio").readyState > 0);
    const position = await page.locator("audio").evaluate((audio) => {
      audio.currentTime = 200;
      return new Promise((resolve) => (audio.onseeked = () => resolve(audio.currentTime)));
    });
    assert.equal(position, 200);
  });
});
