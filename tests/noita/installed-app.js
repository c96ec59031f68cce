// A stand-in for an installed Noita Together app, and what a test needs to look inside it.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { finished } from "node:stream/promises";
import { runInNewContext } from "node:vm";
import asar from "@electron/asar";
import { folder } from "../support/server.js";

export const BUILT_IN = {
  login: "https://site.invalid/api/auth/login",
  refresh: "https://site.invalid/api/auth/refresh",
  lobby: "wss://lobby.invalid/ws/",
};

/** A main script, with its addresses in the forms that a minifier leaves. */
export function mainScript({ lobby = '"wss://lobby.invalid/ws"', refresh = BUILT_IN.refresh } = {}) {
  return (
    `used.text="Hämis ☃";(()=>{const $=${lobby},b=$.endsWith("/")?$:$+"/";used.lobby=b})();` +
    `((a,b)=>{used.refresh=a})("${refresh}",{});used.help="https://site.invalid/";`
  );
}

const FILES = {
  "package.json": '{"name":"stand-in","main":"background.js"}',
  "background.js": mainScript(),
  "js/app.js": `used.login={größe:1,loginUrl:"${BUILT_IN.login}",more:!1}.loginUrl;`,
  "js/app.js.map": `loginUrl:"${BUILT_IN.login}",`,
  "img/hämis 日本.bin": Buffer.from([0, 255, 254, 13, 10]),
  "img/empty": "",
  "node_modules/other/index.js": 'x={loginUrl:"https://other.invalid/"}',
  "node_modules/other/native.node": "stored beside the archive",
  "z-last.txt": "the end",
};

/** Packs an app into `root`, over any that is there. A file given as `null` is left out. */
export async function install({ root = join(folder(), "Noita Together"), files = {}, prepare } = {}) {
  const source = folder();
  for (const [path, content] of Object.entries({ ...FILES, ...files })) {
    if (content === null) continue;
    mkdirSync(dirname(join(source, path)), { recursive: true });
    writeFileSync(join(source, path), content);
  }
  prepare?.(source);
  const [resources, program] = [join(root, "resources"), join(root, "Noita Together.exe")];
  const archive = join(resources, "app.asar");
  // The library resolves with its stream before that has written everything.
  await finished(await asar.createPackageWithOptions(source, archive, { unpack: "*.node" }));
  writeFileSync(program, "a program");
  return { root, resources, program, archive, backup: `${archive}.thinwire-backup` };
}

export const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

/** The hash and mode of every file in the app's folder. */
export function snapshot({ root }) {
  const paths = readdirSync(root, { recursive: true }).filter((it) => statSync(join(root, it)).isFile());
  const describe = (path) => [sha256(readFileSync(path)), statSync(path).mode];
  return Object.fromEntries(paths.map((path) => [path, describe(join(root, path))]));
}

/** Every entry of the archive as `@electron/asar` reads it, without its offset. Checks `integrity`. */
export function entries({ archive }) {
  asar.uncache(archive);
  const found = {};
  for (const path of asar.listPackage(archive).map((it) => it.slice(1))) {
    const entry = { ...asar.statFile(archive, path, false) };
    if (entry.files) continue;
    delete entry.offset;
    if (!entry.link) {
      entry.content = asar.extractFile(archive, path);
      const { hash, blocks, blockSize } = entry.integrity;
      assert.equal(hash, sha256(entry.content), path);
      for (let at = 0; at < entry.size; at += blockSize) {
        assert.equal(blocks[at / blockSize], sha256(entry.content.subarray(at, at + blockSize)), path);
      }
    }
    found[path.replaceAll("\\", "/")] = entry;
  }
  return found;
}

/** Runs the app's scripts, and returns the addresses that they come up with. */
export function addresses(app) {
  const [files, used] = [entries(app), {}];
  for (const path of ["background.js", "js/app.js"]) {
    runInNewContext(files[path].content.toString(), { used, process: { env: {} } });
  }
  const { text, help, ...rest } = used;
  assert.deepEqual([text, help], ["Hämis ☃", "https://site.invalid/"]);
  return rest;
}
