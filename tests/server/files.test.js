// --env-file and thinwire.toml, as people save them.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { App, health } from "../noita/app.js";
import { folder, run, serve } from "../support/server.js";

const SECRET = "pa$$ w#rd=";
const BOM = "\ufeff";

const ENV = `# The lobby
JWT_SECRET=${SECRET}
DEV_MODE=true
THINWIRE_PRIVILEGED=Ann,Zoë
ENV_NAME=live
COLOR_NAME=
`;

const TOML = `# The lobby
jwt-secret = "${SECRET}"
dev-mode = true
privileged = ["Ann", "Zoë"]
env-name = "live"
color-name = ""
`;

/** Options that start a server in a folder with these files. */
function withFiles(files, args = []) {
  const cwd = folder();
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
  return { cwd, args: [...(".env" in files ? ["--env-file", ".env"] : []), ...args] };
}

const same = {
  ".env": {
    plain: ENV,
    "a BOM and CRLF": BOM + ENV.slice(ENV.indexOf("JWT")).replaceAll("\n", "\r\n"),
    "export and double quotes": ENV.replace(/^(\w+)=(.*)$/gm, 'export $1="$2"'),
    "single quotes and comments": ENV.replace(/^(\w+)=(.*)$/gm, "$1='$2' # why"),
    "spaces and no last newline": ENV.replace(/^(\w+)=(.*)$/gm, "  $1 = $2\t")
      .replace(",", ", ")
      .trimEnd(),
    "True, and another program's key": `${ENV.replace("true", "True")}NODE_ENV=production\n`,
  },
  "thinwire.toml": {
    plain: TOML,
    "a BOM and CRLF": BOM + TOML.replaceAll("\n", "\r\n"),
    "underscores, and True in quotes": TOML.replaceAll("-", "_").replace("true", '"True"'),
  },
};

const refused = [
  [".env", ENV.replace("JWT_SECRET", "JWT_SECERT"), /\.env, line 2: .*JWT_SECERT.*did you mean JWT_SECRET/],
  [".env", ENV.replace("=true", "=ture"), /\.env, line 3: DEV_MODE: "ture" .*true or false/],
  [".env", ENV.replace("SECRET=", 'SECRET="'), /\.env, line 2: a quote is not closed/],
  [".env", ENV.replace("SECRET=", "SECRET: "), /\.env, line 2: expected NAME=value/],
  [".env", Buffer.from(BOM + ENV, "utf16le"), /\.env: .*UTF-8/],
  ["thinwire.toml", TOML.replace("privileged", "priviledged"), /line 4: .*did you mean privileged/],
  ["thinwire.toml", TOML.replace("jwt-secret", "JWT_SECRET"), /line 2: .*did you mean jwt-secret/],
  ["thinwire.toml", TOML.replace("true", "True"), /thinwire\.toml, line 3: .*true/],
  ["thinwire.toml", TOML.replace(`"${SECRET}"`, SECRET), /thinwire\.toml, line 2: /],
  ["thinwire.toml", `[server]\n${TOML}`, /line 1: .*sections/],
  ["thinwire.toml", TOML.replace("= true", "=\u00a0true"), /line 3: .*no-break space/],
  ["thinwire.toml", `${TOML}max-connections = 20,000`, /line 7: .*no commas/],
  ["thinwire.toml", `${TOML}max-buffered-mib = 2GB`, /line 7: .*no unit/],
  ["thinwire.toml", `${TOML}max-rooms = ${"9".repeat(20)}`, /line 7: max-rooms: .*from 1 to/],
];

describe("settings files", { concurrency: 4 }, () => {
  for (const [file, variants] of Object.entries(same)) {
    for (const [variant, content] of Object.entries(variants)) {
      test(`${file}: ${variant}`, async (t) => {
        const server = await serve(t, withFiles({ [file]: content }));
        const create = async (name) => (await App.connect(server, name, { secret: SECRET })).create();
        assert.equal((await create("Zoë")).name, "Room");
        assert.match((await create("cat")).reason, /privileged/);
        const { env, color } = await health(server);
        assert.deepEqual([env, color], ["live", null]);
      });
    }
  }

  for (const [file, content, message] of refused) {
    test(`refused, without showing the secret: ${message.source}`, async () => {
      const { args, cwd } = withFiles({ [file]: content }, ["--listen=127.0.0.1:0"]);
      const { code, stderr } = await run(args, { cwd });
      assert.match(stderr, message);
      assert.deepEqual([code, stderr.includes("w#rd")], [1, false]);
    });
  }

  test("a file that was asked for must be there", async () => {
    for (const flag of ["--env-file", "--config"]) {
      assert.match((await run([flag, "missing", "--listen=127.0.0.1:0"])).stderr, /^error: missing: /);
    }
  });

  test("a flag beats the environment, which beats --env-file, which beats thinwire.toml", async (t) => {
    const files = { "thinwire.toml": 'env-name = "toml"\ncolor-name = "toml"', ".env": "ENV_NAME=file" };
    const names = async (options) => {
      const { env, color } = await health(await serve(t, options));
      return [env, color];
    };
    assert.deepEqual(await names(withFiles(files)), ["file", "toml"]);
    const env = { ENV_NAME: "variable", COLOR_NAME: "variable" };
    assert.deepEqual(await names({ ...withFiles(files, ["--color-name=flag"]), env }), ["variable", "flag"]);
  });
});
