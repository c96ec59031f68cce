// Reads and writes recordings. Node 20 has no zstd, so neither compresses anything itself.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT, folder, launch, until } from "../support/server.js";

/** Recordings that a server wrote in version 1 of the format. Every release must open them as they are. */
export const fixture = (kind) => join(ROOT, `tests/recordings/v1/${kind}.ndjson.zst`);

/** Runs `replay --watch` until test `t` ends, and returns its address. */
export async function watch(t, file, ...flags) {
  const player = launch(["replay", file, "--watch", ...flags]);
  t.after(() => player.kill());
  await until(() => player.stdout.includes("\n") || player.ended, "the player to start");
  if (!player.stdout) throw new Error(player.stderr);
  return player.stdout.trim();
}

/** What the player is given of a recording. */
export async function linesOf(t, file) {
  const text = await (await fetch(`${await watch(t, file)}/recording`)).text();
  return text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
}

/** Writes up to 128 KiB of lines as a zstd frame of one raw block, and returns the path. */
export function write(lines) {
  const text = Buffer.from(lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
  const head = Buffer.from("28b52ffd0038000000", "hex");
  head.writeUIntLE((text.length << 3) | 1, 6, 3);
  const file = join(folder(), "edited.ndjson.zst");
  writeFileSync(file, Buffer.concat([head, text]));
  return file;
}
