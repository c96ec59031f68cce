// Writers of every kind of record, who remember what the server acknowledged.

import assert from "node:assert/strict";
import { App, SECRET } from "../noita/app.js";
import { until } from "../support/server.js";
import { act, list, logIn, refresh, request } from "../web/site.js";

export const WRITABLE = { args: ["--sign-up", "open", "--guests", "native"], env: { JWT_SECRET: SECRET } };

let serial = 0;

export class Writes {
  bans = [];
  /** Each account's refresh token, which only works while the account is there. */
  accounts = [];
  statistics = [];

  async ban(server) {
    const user = `user-${serial++}`;
    const answer = await act(server, "ban", { user });
    if (answer.status === 204) this.bans.push(user);
    return answer;
  }

  async signUp(server) {
    const answer = await logIn(server, "sign-up", `user-${serial++}`);
    if (answer.refresh) this.accounts.push(answer.refresh);
    return answer;
  }

  /** Plays a run in a room of its own, and returns what the server says about its statistics. */
  async finishRun(server) {
    const app = await App.connect(server, "runner");
    app.send("cRoomCreate", { name: "Run", gamemode: 0, maxUsers: 30 });
    app.send("cStartRun");
    app.send("cRunOver");
    const told = () => app.inbox.find(({ action, body }) => action === "sChat" && /stat/i.test(body.message));
    await until(() => told() || app.socket.readyState === app.socket.CLOSED);
    app.socket.close();
    const message = told()?.body.message ?? "";
    this.statistics.push(...(/\/api\/stats\/\S+\/html/.exec(message) ?? []));
    return message;
  }

  get hasEveryKind() {
    return [this.bans, this.accounts, this.statistics].every((kind) => kind.length > 0);
  }

  /** Checks that this server has all that was acknowledged. */
  async verify(server) {
    const banned = new Set((await list(server, "bans")).map(({ id }) => id));
    assert.deepEqual(
      this.bans.filter((user) => !banned.has(user)),
      [],
    );
    for (const token of this.accounts) assert.equal((await refresh(server, token)).status, 200);
    for (const path of this.statistics) assert.equal((await request(server, path)).status, 200, path);
  }

  /** Writes of every kind, side by side, until `goesOn` says no or the server is gone. */
  keepWriting(server, goesOn) {
    const repeat = async (write) => {
      while (goesOn()) await write.call(this, server);
    };
    return Promise.allSettled([this.ban, this.signUp, this.finishRun].map(repeat));
  }

  /** Writes until some of every kind are acknowledged. */
  async writeSome(server) {
    let done;
    const writing = this.keepWriting(server, () => !done);
    await until(() => this.hasEveryKind).finally(() => (done = true));
    await writing;
  }
}
