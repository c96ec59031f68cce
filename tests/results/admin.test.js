// Results and users' data in the admin API and the dashboard.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { DESKTOP, PHONE, launch, openPage, skip } from "../support/browser.js";
import { until } from "../support/server.js";
import { SqliteStore } from "../support/stores.js";
import { TOKEN, act, bearer, list, markup, player, request } from "../web/site.js";
import { receiver, savedIn, tally, untilScore } from "./harness.js";

/** Ann reports two results alone, and one with Bob, which the webhook refuses. */
async function played(t) {
  const hook = await receiver(t);
  hook.answer = ({ data }) => [data.players.length > 1 ? 410 : 200];
  const server = await tally(t, await SqliteStore.create(), hook);
  const [ann, bob] = [await player(t, server, markup("a")), await player(t, server, "bob")];
  const room = await ann.create("tally");
  await savedIn(room);
  room.command("win");
  room.command("keep", { motto: markup("m") });
  room.command("finish", markup("n"));
  room.command("finish", ann.user.id);
  await until(() => hook.requests.length === 2);
  const seat = await bob.join({ code: room.code });
  await savedIn(seat);
  seat.command("finish", "together");
  await until(async () => (await list(server, "results"))[0].delivery.status === "failed");
  await Promise.all([room.leave(), seat.leave()]);
  return { server, ann, bob };
}

test("the API pages and filters results, and reads and erases a user", async (t) => {
  const { server, ann, bob } = await played(t);
  const numbers = async (query) => (await list(server, `results?${query}`)).map((it) => it.result.number);
  const [newest] = await list(server, "results");
  assert.deepEqual(await numbers("game=tally&limit=2"), [3, 2]);
  assert.deepEqual(await numbers(`before=${newest.id}`), [2, 1]);
  assert.deepEqual(await numbers(`user=${bob.user.id}`), [3]);
  assert.deepEqual(await numbers("game=arena"), []);
  const { name, games } = await list(server, `user?id=${ann.user.id}`);
  assert.deepEqual(
    [name, games.tally.saved, games.tally.scores[0].score],
    [markup("a"), { motto: markup("m") }, 1],
  );

  const status = async (path, headers = bearer(TOKEN)) =>
    (await request(server, `/admin/api/${path}`, { headers })).status;
  for (const path of ["results?limit=501", "results?limit=x", "results?gmae=tally", "user", "user?id="])
    assert.equal(await status(path), 400, path);
  for (const path of ["results", `user?id=${ann.user.id}`]) assert.equal(await status(path, {}), 401);
  for (const action of ["erase", "resend"]) assert.equal((await act(server, action, {}, {})).status, 401);

  assert.equal((await bob.leaderboard("tally", "wins")).total, 1);
  assert.equal((await act(server, "erase", { user: ann.user.id })).status, 204);
  assert.equal((await act(server, "erase", { user: ann.user.id })).status, 404);
  assert.equal(await status(`user?id=${ann.user.id}`), 404);
  assert.equal((await bob.leaderboard("tally", "wins")).total, 0);
  const results = await list(server, "results");
  assert.deepEqual(results[0].players, [
    { id: 1, user: null, name: null },
    { id: 2, user: bob.user.id, name: "bob" },
  ]);
  assert.ok(!JSON.stringify(results).includes(ann.user.id));
  assert.deepEqual(await savedIn(await ann.create("tally")), {});
});

/** Ann is in Bob's room, whose rules will save something for her as she leaves. */
async function seated(t) {
  const server = await tally(t, await SqliteStore.create());
  const ann = await player(t, server, "ann");
  const first = await ann.create("tally");
  await savedIn(first);
  first.command("keep", { countsLeaves: true });
  await first.leave();
  const { code } = await (await player(t, server, "bob")).create("tally");
  const room = await ann.join({ code });
  await savedIn(room);
  return { server, ann, room };
}

test("a user who has a seat is not erased, and the error names the room", async (t) => {
  const { server, ann, room } = await seated(t);
  const { status, text } = await act(server, "erase", { user: ann.user.id });
  assert.equal(status, 409);
  assert.match(text, new RegExp(`${room.code}; kick or ban`));
  assert.deepEqual((await list(server, `user?id=${ann.user.id}`)).games.tally.saved, { countsLeaves: true });
});

test("an erase just after a kick also takes what the rules save as the user leaves", async (t) => {
  const { server, ann } = await seated(t);
  await act(server, "kick", { user: ann.user.id });
  await until(async () => (await act(server, "erase", { user: ann.user.id })).status === 204);
  assert.deepEqual(await savedIn(await ann.create("tally")), {});
});

test("erasing a user whose record is damaged takes them off the leaderboards", async (t) => {
  const store = await SqliteStore.create();
  const server = await tally(t, store);
  const ann = await player(t, server, "ann");
  const room = await ann.create("tally");
  await savedIn(room);
  room.command("win");
  await room.leave();
  await untilScore(ann, "wins", 1);
  await store.put("user", ann.user.id, "{");
  await assert.rejects(ann.create("tally"), /damaged/);
  await until(() => server.stderr.includes("until an admin erases their data"));
  assert.equal((await act(server, "erase", { user: ann.user.id })).status, 204);
  assert.deepEqual((await ann.leaderboard("tally", "wins")).entries, []);
});

for (const [size, device] of Object.entries({ desktop: DESKTOP, phone: PHONE })) {
  test(
    `the dashboard shows results and a user's data as text, and erases it, on a ${size}`,
    { skip },
    async (t) => {
      const [{ server }, browser] = [await played(t), await launch()];
      const page = await openPage(t, browser, `${server.url}/admin`, {
        ...device,
        extraHTTPHeaders: bearer(TOKEN),
      });
      t.after(() => browser.close());
      const [results, dialog] = [page.locator("#results"), page.getByRole("dialog")];
      const inspect = async (name) => {
        const { SCREENSHOTS } = process.env;
        if (SCREENSHOTS) await page.screenshot({ path: join(SCREENSHOTS, `${name}-${size}.png`) });
        assert.equal(await page.locator("img, [onerror]").count(), 0);
        assert.ok(
          (await page.evaluate(() => document.documentElement.scrollWidth)) <= page.viewportSize().width,
        );
      };
      await results.getByText("failed after 1 try: the answer is 410 Gone").scrollIntoViewIfNeeded();
      await inspect("results");
      await results
        .getByRole("button", { name: markup("a") })
        .first()
        .click();
      await dialog.getByText("wins: 1").waitFor();
      await inspect("user");
      await dialog.getByRole("button", { name: "Erase" }).click();
      await dialog
        .filter({ hasText: "This cannot be undone" })
        .getByRole("button", { name: "Erase" })
        .click();
      await results.getByText("erased").nth(2).waitFor();
    },
  );
}
