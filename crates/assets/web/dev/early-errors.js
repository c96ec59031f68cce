// A page's classic scripts run before any module, so this one keeps their errors for probe.js. It is a file
// and not inline, which a page's Content-Security-Policy may forbid.

Reflect.set(globalThis, "thinwireErrors", []);
for (const type of ["error", "unhandledrejection"]) {
  addEventListener(type, (event) => Reflect.get(globalThis, "thinwireErrors").push(event), true);
}
