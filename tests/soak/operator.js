// An operator who keeps the dashboard open.

import { until } from "../support/server.js";
import { act, list } from "../web/site.js";

const LISTS = ["rooms", "nodes", "history", "bans", "recordings", "results"];
const PROTOCOLS = ["native", "noita", "okayworld"];

export async function operator({ server, fail }) {
  // Nobody has this id. The ban only gives that list a row.
  await act(server, "ban", { user: "999", reason: "a row for the soak" });
  let polls = 0;

  async function poll() {
    const entries = await Promise.all(LISTS.map(async (name) => [name, await list(server, name)]));
    const lists = Object.fromEntries(entries);
    for (const protocol of PROTOCOLS) {
      if (!lists.rooms.some((room) => room.dialect === protocol)) fail(`no ${protocol} room is listed`);
    }
    if (!lists.nodes[0].ready) fail("the server is listed as not ready");
    polls++;
    return lists;
  }

  return {
    async play({ pause }) {
      while (await pause(2000)) await poll();
    },
    async check() {
      for (const name of LISTS)
        await until(async () => (await list(server, name)).length, `a row in ${name}`);
      const rows = Object.entries(await poll()).map(([name, { length }]) => `${name} ${length}`);
      return `Operator: ${polls} polls. The rows of the last: ${rows.join(", ")}`;
    },
  };
}
