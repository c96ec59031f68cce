// `thinwire backup`, and restoring as docs/server/hosting.md says.

import assert from "node:assert/strict";
import { copyFileSync, readFileSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { folder, run, until } from "../support/server.js";
import { host, logIn, refresh } from "../web/site.js";
import { WRITABLE, Writes } from "./writes.js";

const backup = (target, data, ...flags) => run(["backup", target, "--data", data, ...flags]);

describe("thinwire backup", { concurrency: true }, () => {
  test("copies all that a busy server has acknowledged, into one private file", async (t) => {
    const server = await host(t, WRITABLE);
    const [earlier, meanwhile, place] = [new Writes(), new Writes(), folder()];
    await earlier.writeSome(server);
    let copied = null;
    const writing = meanwhile.keepWriting(server, () => !copied && !server.ended);
    await until(() => meanwhile.hasEveryKind);
    copied = await backup(join(place, "café 1.db"), server.data);
    assert.match(copied.stdout, /^Copied \d+ records to .*café 1\.db\n$/, copied.stderr);
    assert.deepEqual(
      (await writing).filter(({ reason }) => reason),
      [],
    );
    assert.deepEqual(
      [readdirSync(place), statSync(join(place, "café 1.db")).mode & 0o777],
      [["café 1.db"], 0o600],
    );

    const data = folder();
    copyFileSync(join(place, "café 1.db"), join(data, "thinwire.db"));
    await earlier.verify(await host(t, { ...WRITABLE, data }));
    await meanwhile.verify(server);
  });

  test("makes a folder that serves as it is, with the generated secret", async (t) => {
    const server = await host(t);
    const login = await logIn(server, "guest", "ann");
    await server.kill();
    const data = join(folder(), "new/");
    assert.equal((await backup(data, server.data)).code, 0);
    assert.equal((await refresh(await host(t, { data }), login.refresh)).status, 200);
  });

  test("says why it cannot, and changes nothing", async (t) => {
    const server = await host(t);
    const [place, damaged] = [folder(), folder()];
    writeFileSync(join(place, "old.db"), "precious");
    writeFileSync(join(damaged, "thinwire.db"), "not a database at all".repeat(300));
    const failures = [
      [[join(place, "old.db"), server.data], /old\.db exists already/],
      [[server.data, server.data], /thinwire\.db exists already/],
      [[join(place, "new.db"), join(place, "typo")], /typo holds no Thinwire data/],
      [[join(place, "new.db"), damaged], /not a database/],
      [
        [join(place, "new.db"), server.data, "--nats", `nats://127.0.0.1:${server.port}`],
        /docs\/server\/cluster\.md/,
      ],
    ];
    for (const [args, cause] of failures) {
      const { code, stderr } = await backup(...args);
      assert.deepEqual([code, cause.test(stderr)], [1, true], stderr);
    }
    assert.deepEqual(
      [readdirSync(place), readFileSync(join(place, "old.db"), "utf8")],
      [["old.db"], "precious"],
    );
  });
});
