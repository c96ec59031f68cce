// The methods that a client replaces while the rules run, so that they give the results of the server's
// QuickJS. A method cannot be shadowed as a global can, since arrays and strings find it by themselves.

import { digitsInRadix } from "./radix.js";
import { sortArray, sortTypedArray } from "./sort.js";

const typedArrayPrototype = Object.getPrototypeOf(Int8Array.prototype);
const { sort: nativeTypedSort } = typedArrayPrototype;
const { toString: nativeToString } = Number.prototype;

/** @param {any} comparator */
const checkComparator = (comparator) => {
  if (comparator === undefined || typeof comparator === "function") return comparator;
  throw new TypeError("not a function");
};

/** @param {unknown} text */
const codePoints = (text) => Array.from(`${text}`.normalize(), (character) => character.codePointAt(0) ?? 0);

/** @type {[any, Record<string, (this: any, argument?: any) => unknown>][]} */
const REPLACEMENTS = [
  [
    Array.prototype,
    {
      sort(comparator) {
        return sortArray(Object(this), checkComparator(comparator));
      },
      toSorted(comparator) {
        return sortArray(
          Array.from({ length: this.length }, (_, index) => this[index]),
          checkComparator(comparator),
        );
      },
    },
  ],
  [
    typedArrayPrototype,
    {
      sort(comparator) {
        return checkComparator(comparator) ? sortTypedArray(this, comparator) : nativeTypedSort.call(this);
      },
      toSorted(comparator) {
        /** @type {any} A subclass's copy is of the built-in type, which the tag names. */
        const type = Reflect.get(globalThis, this[Symbol.toStringTag]);
        return new type(this).sort(comparator);
      },
    },
  ],
  [
    String.prototype,
    {
      localeCompare(other) {
        const [ours, theirs] = [this, other].map(codePoints);
        const at = ours.findIndex((point, index) => point !== theirs[index]);
        return Math.sign(at < 0 ? ours.length - theirs.length : ours[at] - (theirs[at] ?? -1));
      },
      toLocaleLowerCase() {
        return `${this}`.toLowerCase();
      },
      toLocaleUpperCase() {
        return `${this}`.toUpperCase();
      },
    },
  ],
  [
    Number.prototype,
    {
      toString(radix = 10) {
        // This also throws for a radix out of range.
        const text = nativeToString.call(this, radix);
        const [x, base] = [+this, Math.trunc(radix)];
        if (base === 10 || Number.isSafeInteger(x) || !Number.isFinite(x)) return text;
        return (x < 0 ? "-" : "") + digitsInRadix(Math.abs(x), base);
      },
      toLocaleString() {
        return nativeToString.call(this);
      },
    },
  ],
  [BigInt.prototype, { toLocaleString: Object.prototype.toLocaleString }],
];

/**
 * Returns a function that puts the replacements in place, and on its next call the page's own methods.
 * Since it exchanges them, each side keeps what it has assigned to one of these methods itself.
 */
export const methodSwitch = () => {
  const slots = REPLACEMENTS.flatMap(([owner, methods]) =>
    Object.entries(methods).flatMap(([name, held]) => (name in owner ? { owner, name, held } : [])),
  );
  return () => {
    for (const slot of slots) {
      const { owner, name, held } = slot;
      slot.held = owner[name];
      // A page may have frozen its prototypes. Rules that use none of these still work there.
      Reflect.set(owner, name, held);
    }
  };
};
