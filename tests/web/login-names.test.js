// Names that would break the Noita Together app's chat, which puts its own name in a regular expression.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import jwt from "jsonwebtoken";
import { App, SECRET } from "../noita/app.js";
import { run } from "../support/server.js";
import { PASSWORD, host, logIn, player, refresh, user } from "./site.js";

const nameIn = (token) => jwt.decode(token).preferred_username;
const createRoom = async (server, token) => (await App.connect(server, "", { token })).create();
const operatorToken = async (server, name) =>
  (await run(["token", name, "--data", server.data])).stdout.trim();

describe("names at the Noita login", { concurrency: 2 }, () => {
  test("any printable character gives a name that matches itself as a pattern", async (t) => {
    const server = await host(t);
    const changed = [];
    for (let code = 0x21; code < 0x7f; code++) {
      const mark = String.fromCharCode(code);
      const typed = `a${mark}${mark}b`;
      const shown = nameIn((await logIn(server, "guest", typed)).token);
      assert.deepEqual([...RegExp(`^${shown}$`).exec(shown)], [shown], typed);
      assert.equal(shown.normalize("NFKC"), typed);
      if (shown !== typed) changed.push(mark);
    }
    assert.equal(changed.join(""), "$()*+?[\\]^{|}");
  });

  const ways = {
    "a guest": (server) => logIn(server, "guest", "Bob :)"),
    "a new account": (server) => logIn(server, "sign-up", "Bob :)"),
    "an account": (server) => user(server, ["add", "Bob :)"]).then(() => logIn(server, "account", "Bob :)")),
  };
  for (const [who, enter] of Object.entries(ways)) {
    test(`${who} has the safe name in the app, in rooms and after a refresh`, async (t) => {
      const server = await host(t, { args: ["--sign-up", "open"] });
      const login = await enter(server);
      for (const token of [login.token, (await refresh(server, login.refresh)).body.token]) {
        const [{ userId, name }] = (await createRoom(server, token)).users;
        assert.deepEqual([nameIn(token), name, userId], ["Bob :）", "Bob :）", jwt.decode(login.token).sub]);
      }
    });
  }

  test("an account keeps its privileges, and one that looks the same gets none", async (t) => {
    const server = await host(t, { args: ["--sign-up", "open"] });
    await user(server, ["add", "C++", "--privileged"]);
    const real = await logIn(server, "account", "C++");
    assert.deepEqual([real.e, (await createRoom(server, real.token)).name], ["2", "Room"]);
    for (const way of ["guest", "sign-up"]) {
      const { e, token } = await logIn(server, way, "C＋＋");
      assert.deepEqual([e, (await createRoom(server, token)).name], [undefined, "C＋＋'s room"]);
      assert.notEqual(jwt.decode(token).sub, jwt.decode(real.token).sub);
    }
  });

  test("`thinwire token` shows the safe name, and --privileged goes by the real one", async (t) => {
    const server = await host(t, { args: ["--privileged", "C++", "--privileged", "Bob :）"] });
    const rooms = [];
    for (const name of ["C++", "C＋＋", "Bob :)"]) {
      const token = await operatorToken(server, name);
      rooms.push([nameIn(token), (await createRoom(server, token)).name]);
    }
    assert.deepEqual(rooms, [
      ["C＋＋", "Room"],
      ["C＋＋", "C＋＋'s room"],
      ["Bob :）", "Bob :）'s room"],
    ]);
  });

  test("native games and another site's users keep the real name", async (t) => {
    const server = await host(t);
    await user(server, ["add", "C++"]);
    const { token } = await logIn(server, "account", "C++");
    for (const options of [
      { password: PASSWORD },
      { token },
      { token: await operatorToken(server, "C++") },
    ]) {
      assert.equal((await player(t, server, "C++", options)).user.name, "C++");
    }
    const lobby = await host(t, { env: { JWT_SECRET: SECRET } });
    assert.equal((await (await App.connect(lobby, "C++")).create()).users[0].name, "C++");
  });
});
