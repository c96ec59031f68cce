// How the page's interface words an error.

import assert from "node:assert/strict";
import { test } from "node:test";
import { ThinwireError } from "../../sdk/thinwire.js";
import { explain } from "../../sdk/thinwire-ui/problems.js";

test("a message becomes a sentence, and a file's name keeps its case", () => {
  const textOf = (message) => explain(new ThinwireError("fault", message)).text;
  assert.equal(textOf("the state is too large"), "The state is too large.");
  assert.equal(textOf("cheating"), "Cheating.");
  assert.equal(textOf("src/game.ts:10: TypeError: no ball"), "src/game.ts:10: TypeError: no ball.");
  assert.equal(textOf("game.js:3: Error: no ball"), "game.js:3: Error: no ball.");
});
