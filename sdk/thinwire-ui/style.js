// The look of the toolbar, the touch buttons and the dialogs. A page's rules for a host element override `:host`.

export const STYLE = `
:host {
  color: #e9edf7; color-scheme: dark; font: 14px/1.4 system-ui, sans-serif; text-align: start;
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
:focus-visible { outline: 2px solid #5eead4; outline-offset: 1px; }
h2, h3, p, ul { margin: 0; padding: 0; }
svg { width: 16px; height: 16px; fill: none; stroke: currentColor; stroke-width: 1.6; stroke-linejoin: round; }
code, kbd { font-family: ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace; }
kbd { padding: 0 5px; border: 1px solid #2a3350; border-radius: 5px; background: #1e2538; color: #e9edf7; }
small, .muted { color: #98a3c0; font-weight: 400; }
.danger { color: #fb7185; }

button, a, ::slotted(button) {
  display: inline-flex; flex: none; align-items: center; justify-content: center; gap: 6px;
  box-sizing: border-box; min-width: 34px; height: 34px; padding: 0 10px;
  border: 1px solid #2a3350; border-radius: 10px; background: #1e2538; color: #e9edf7;
  font: inherit; font-weight: 600; text-decoration: none; white-space: nowrap; cursor: pointer;
}
:is(button, a):hover { filter: brightness(1.15); }
.primary { border-color: transparent; background: #5eead4; color: #04221d; }
.menu { gap: 5px; padding-right: 6px; }
.menu svg { width: 12px; color: #98a3c0; }
.square { padding: 0; }
.plain { border-color: transparent; background: none; color: #98a3c0; }
[aria-expanded="true"] { color: #5eead4; }

/* Phones zoom in on a field whose font is under 16px. */
input { margin: 0; font: inherit; font-size: 16px; accent-color: #5eead4; }
select {
  min-width: 120px; height: 34px; margin-left: auto; padding: 0 6px;
  border: 1px solid #2a3350; border-radius: 10px; background: #0b0e17; color: inherit; font: inherit; font-size: 16px;
}
label [type="number"] { width: 120px; height: 34px; margin-left: auto; }
.field { display: flex; gap: 6px; }
.field input {
  flex: 1; width: 0; height: 34px; padding: 0 10px;
  border: 1px solid #2a3350; border-radius: 10px; background: #0b0e17; color: inherit;
}

:host(thinwire-toolbar) { position: fixed; inset: 8px 8px auto; z-index: 1000; pointer-events: none; }
nav { display: flex; flex-wrap: wrap; align-items: center; gap: 6px; }
nav > :not(.help), ::slotted(*) { pointer-events: auto; }
nav .field { flex: 1 1 220px; max-width: 304px; }
.reconnecting { padding: 7px 12px; border-radius: 10px; background: #fbbf24; color: #2b1d00; font-weight: 600; }
.help { display: flex; flex: 1 1 240px; flex-wrap: wrap; gap: 4px 14px; color: #b6c0da; font-size: 13px; }
.help p { text-shadow: 0 1px 3px #000; }
.keys { display: flex; flex-wrap: wrap; gap: 4px 10px; }
.announcement {
  display: flex; flex: 1 1 280px; align-items: center; max-width: 560px; padding-left: 10px;
  border: 1px solid #fbbf24; border-radius: 10px; background: #2b2208;
}
.announcement p { flex: 1; max-height: 4.2em; overflow: auto; overflow-wrap: anywhere; font-size: 13px; }
.announcement b { color: #fbbf24; }

:host(thinwire-pad) { display: none; position: fixed; inset: auto 8px 12px; z-index: 1000; pointer-events: none; }
#pad { display: flex; gap: 8px; -webkit-user-select: none; user-select: none; }
#pad div {
  display: grid; flex: 0 1 clamp(60px, 19vmin, 84px); place-items: center; height: clamp(56px, 18vmin, 76px);
  border: 1px solid #ffffff2e; border-radius: 20px; background: #1e2538a6; font-size: 17px; font-weight: 700;
  pointer-events: auto; touch-action: none;
}
#pad:not(:has(.stick)) :nth-child(2) { margin-right: auto; }
#pad:has(.stick) { align-items: center; }
#pad .stick { flex: none; width: clamp(104px, 30vmin, 132px); height: auto; aspect-ratio: 1; margin-right: auto; border-radius: 50%; }
.stick span { width: 44%; height: 44%; border-radius: 50%; background: #ffffff59; }
#pad .held { background: #5eead4; color: #04221d; }
@media (pointer: coarse) {
  :host(thinwire-pad) { display: block; }
  .keys { display: none; }
}

:host(thinwire-dialog) { display: contents; }
dialog {
  width: 420px; max-width: calc(100vw - 16px); max-height: calc(100dvh - 16px); padding: 0;
  border: 1px solid #2a3350; border-radius: 15px; background: #141927; color: inherit;
  overflow-wrap: anywhere; -webkit-user-select: text; user-select: text; pointer-events: auto;
}
dialog[open] { display: flex; flex-direction: column; }
dialog::backdrop { background: #0b0e17b3; }
dialog header { display: flex; align-items: center; justify-content: space-between; padding: 14px 18px 8px; }
dialog h2 { font-size: 20px; line-height: 1.2; }
dialog h2:focus-visible { outline: none; }
dialog h3 { color: #98a3c0; font-size: 12px; letter-spacing: 0.04em; text-transform: uppercase; }
.content { display: grid; gap: 16px; padding: 4px 18px 18px; overflow: auto; }
section { display: grid; gap: 8px; }
.actions { display: flex; flex-wrap: wrap; gap: 8px; }
.actions > * { flex: auto; }
label { display: flex; align-items: center; gap: 10px; }
label input { flex: none; width: 20px; height: 20px; }
li { display: flex; align-items: center; gap: 8px; min-height: 38px; }
li button { margin-left: auto; }
li small { flex: none; }
`;
