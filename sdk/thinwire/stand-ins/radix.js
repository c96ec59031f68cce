// Writes a number in a radix other than ten as the server's QuickJS does. Engines disagree on the last
// digits, for example of `random().toString(36)`.

const double = new DataView(new ArrayBuffer(8));
const HIDDEN_BIT = 1n << 52n;

/**
 * Drops digits for as long as the nearest number with that many still reads back as `x`.
 * @param {number} x Finite and above zero.
 * @param {number} radix
 */
export const digitsInRadix = (x, radix) => {
  double.setFloat64(0, x);
  const biased = double.getUint16(0) >> 4;
  const mantissa = (double.getBigUint64(0) % HIDDEN_BIT) + (biased ? HIDDEN_BIT : 0n);
  const exponent = (biased || 1) - 1075;

  /**
   * The whole number nearest to x * radix^places, unless it would read back as another double.
   * @param {number} places
   */
  const rounded = (places) => {
    /** @type {(base: number, power: number) => bigint} */
    const factor = (base, power) => BigInt(base) ** BigInt(Math.max(power, 0));
    // The gap between doubles at this scale is gap / unit.
    const gap = factor(2, exponent) * factor(radix, places);
    const unit = factor(2, -exponent) * factor(radix, -places);
    const below = (mantissa * gap) / unit;
    const rest = (mantissa * gap) % unit;
    // Adding the last bit sends a tie to the even side, here and in reading back.
    const isUp = 2n * rest + (below & 1n) > unit;
    const isGapHalved = !isUp && mantissa === HIDDEN_BIT && biased > 1;
    const error = isUp ? unit - rest : rest;
    return (isGapHalved ? 4n : 2n) * error + (mantissa & 1n) <= gap && below + BigInt(isUp);
  };

  // Any start with enough digits gives the same end, so an inexact logarithm does no harm.
  let places = Math.ceil((2 - exponent) / Math.log2(radix)) + 1;
  let whole = /** @type {bigint} */ (rounded(places));
  for (let shorter; whole >= radix && (shorter = rounded(places - 1)); places--) whole = shorter;
  const digits = whole.toString(radix).padStart(places + 1, "0");
  return places > 0 ? `${digits.slice(0, -places)}.${digits.slice(-places)}` : digits + "0".repeat(-places);
};
