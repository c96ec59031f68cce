// Reads `thinwire analyze --json`, and fails if dense is over its share of compact's bytes or less exact.
// usage: dense-size.js NAME MOST_PERCENT

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

const [name, most] = process.argv.slice(2);
const { newSize, denseSize, maxError, denseMaxError } = JSON.parse(readFileSync(0, "utf8"));
const percent = (100 * denseSize) / newSize;
console.log(`${name}: ${percent.toFixed(1)}%`, { maxError, denseMaxError });
assert.ok(percent <= Number(most));
// Both round to a tenth, so their errors differ only in the last bits.
for (const axis of ["x", "y", "armR"]) assert.ok(denseMaxError[axis] <= maxError[axis] + 1e-3, axis);
