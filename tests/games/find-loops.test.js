// `thinwire dev` guards every loop of the rules, and changes nothing else.

import assert from "node:assert/strict";
import { test } from "node:test";
import { findLoops } from "../../crates/assets/web/dev/find-loops.js";
import { guardLoops, watchLoops } from "../../crates/assets/web/dev/loop-guard.js";

watchLoops(() => assert.fail("no loop here is endless"));
const evaluate = async (source) =>
  (await import(`data:text/javascript,${encodeURIComponent(source)}`)).default;

for (const [loops, source] of [
  [2, "let n = 0; if (n) for (;;) n++; else for (const x of [1, 2]) n += x; export default n"],
  [2, "let n = 0; if (!n) do n++; while (n < 3); else while (true); export default n"],
  [2, "let n = 0; a: for (n of [1, 2]) { b: { for (;;) continue a; } } export default n"],
  [1, "let n; for await (n of [Promise.resolve(4)]); export default n"],
  [
    0,
    "export default [\"while (1)\", 'for (;;) \\' ', /while (1)[/\"]/.source] // while (1)\n/* for (;;) */",
  ],
  [1, "export default `while (1) ${(() => { let n = `${1}`; while (n < 3) n++; return n; })()} for (;;) }`"],
  [
    0,
    "const o = { while(x) { return x; }, a: { for(x) { return 2; } } }; export default [o.while(1), o?.a.for()]",
  ],
  [
    1,
    "class A { for(x) { while (x < 3) x++; return x; } } export default [new A().for(0), Symbol.for('a').description]",
  ],
  [
    2,
    "let n = 8; n = (n) / 2; while (n++ / 9 < 1); if (n) /'/.test(n); while (n > [4][0] / 2) n--; export default n",
  ],
]) {
  test(source, async () => {
    assert.equal(findLoops(source).length, loops);
    assert.deepEqual(await evaluate(guardLoops(source)), await evaluate(source));
  });
}
