// Keeps what the operator is looking at in its place while the dashboard changes around it.

import { find } from "../dom.js";

/** How long after the operator's last input a row that is gone still keeps its place. */
const LINGER_MS = 10_000;

const ANCHORS = ".dashboard > header, .tiles, .charts, section > header, [data-key]";

/** @type {PointerEvent | undefined} Unset while they use the keyboard. */
let pointer;
let lastInputAt = -Infinity;

for (const type of ["pointermove", "pointerdown", "keydown", "wheel", "touchmove"]) {
  addEventListener(type, noteInput, { passive: true });
}
document.documentElement.addEventListener("mouseleave", () => (pointer = undefined));

/** @param {Event} event */
function noteInput(event) {
  lastInputAt = performance.now();
  if (event instanceof PointerEvent) pointer = event;
  else if (event instanceof KeyboardEvent) pointer = undefined;
}

/** @param {Element} it */
function isInView(it) {
  if (it.closest("details:not([open]) > div")) return false;
  const { top, bottom } = it.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

const underPointer = () => pointer && document.elementFromPoint(pointer.clientX, pointer.clientY);

/** The elements to hold still, best first: under the pointer, with the focus, and at the top of the window. */
function anchors() {
  const inUse = [underPointer(), document.activeElement].map((it) =>
    it?.closest(`.dashboard :is(${ANCHORS})`),
  );
  const isAtTop = (/** @type {Element} */ it) => isInView(it) && it.getBoundingClientRect().top >= 0;
  return [...inUse, [...document.querySelectorAll(ANCHORS)].find(isAtTop)].flatMap((it) =>
    it && isInView(it) ? [{ anchor: it, top: it.getBoundingClientRect().top }] : [],
  );
}

/**
 * Makes a change to the page, and scrolls by as much as that moved what the operator is using.
 * @param {() => void} change
 */
export function keepStill(change) {
  const before = anchors();
  change();
  const held = before.find(({ anchor }) => anchor.isConnected);
  const moved = held ? held.anchor.getBoundingClientRect().top - held.top : 0;
  if (Math.abs(moved) >= 1) scrollBy(0, moved);
}

/**
 * Whether the row with this key should stay although its subject is gone. Scrolling cannot hide every removal, so
 * a row in view stays while the operator may be about to click.
 * @param {string} key
 */
function shouldLinger(key) {
  const row = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  const isAiming = pointer?.pointerType === "mouse" && find("#rooms").contains(underPointer() ?? null);
  const isBusy = isAiming || performance.now() - lastInputAt < LINGER_MS;
  return row !== null && isBusy && isInView(row);
}

/**
 * The `current` items in the order in which they were shown, and then the new ones. Those that are gone but should
 * linger stay in their places, marked.
 * @template {{ key: string, isGone?: boolean }} Item
 * @param {Item[]} shown
 * @param {Item[]} current
 * @returns {Item[]}
 */
export function inShownOrder(shown, current) {
  const unplaced = new Map(current.map((item) => [item.key, item]));
  const placed = shown.flatMap((old) => {
    const item = unplaced.get(old.key);
    unplaced.delete(old.key);
    return item ?? (shouldLinger(old.key) ? { ...old, isGone: true } : []);
  });
  return [...placed, ...unplaced.values()];
}
