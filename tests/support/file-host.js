// A static host that knows nothing of Thinwire, for pages that live elsewhere.

import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";

const PREFIX = "/some/folder/";
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css" };

/** Serves a folder on loopback until test `t` ends, and returns the address of its index.html. */
export async function hostFiles(t, folder) {
  const host = createServer(async ({ url }, response) => {
    const { pathname } = new URL(url, "http://127.0.0.1");
    const file = join(folder, pathname.slice(PREFIX.length) || "index.html");
    const body = pathname.startsWith(PREFIX) && (await readFile(file).catch(() => {}));
    response.writeHead(body ? 200 : 404, { "content-type": TYPES[extname(file)] ?? "" }).end(body || "");
  });
  await once(host.listen(0, "127.0.0.1"), "listening");
  t.after(() => host.close().closeAllConnections());
  return `http://127.0.0.1:${host.address().port}${PREFIX}`;
}
