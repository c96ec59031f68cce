import { test } from "node:test";
import { SECRET, lobby } from "./app.js";
import { checkScenarios } from "./check.js";

test("the recorded behaviour of the lobby", { concurrency: 16 }, async (t) => {
  const { url } = await lobby(t);
  await checkScenarios(t, { urls: [url], secret: SECRET });
});
