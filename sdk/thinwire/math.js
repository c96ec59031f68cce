// A `Math` that gives the same bits in every JavaScript engine.
//
// The language lets each engine approximate `sin`, `exp`, `pow` and their kin in its own way. These
// versions use only operations whose results it specifies exactly. Changing any result here, even in
// its last bit, changes how saved games and recordings play out.

const { E, LN10, LN2, LOG10E, LOG2E, PI, SQRT1_2, SQRT2 } = Math;
const { abs, ceil, clz32, floor, fround, imul, max, min, round, sign, sqrt, trunc } = Math;

// The high part ends in zero bits, so that multiplying it by an exponent is exact.
const LN2_HIGH = 0.6931471803691238;
const LN2_LOW = 1.9082149292705877e-10;

/** Scratch space for taking a double apart. */
export const bits = new DataView(new ArrayBuffer(8));

/** @typedef {(x: number) => number} Unary */
/** @typedef {(a: number, b: number) => number} Binary */

/** @type {Unary} */
const factorial = (n) => (n ? n * factorial(n - 1) : 1);

/**
 * The first `terms` terms of a power series.
 * @param {number} terms
 * @param {Unary} denominator The nth term is z^n / denominator(n).
 * @returns {Unary}
 */
const series = (terms, denominator) => {
  const coefficients = Array.from({ length: terms }, (_, n) => 1 / denominator(n));
  return (z) => {
    let sum = 0;
    for (let n = terms; n--;) sum = sum * z + coefficients[n];
    return sum;
  };
};

// Each leaves out the leading terms, which the caller adds last to lose the least.
const sinTail = series(8, (n) => factorial(2 * n + 3));
const cosTail = series(8, (n) => factorial(2 * n + 2));
const expTail = series(13, (n) => factorial(n + 2));
const atanhTail = series(20, (n) => 2 * n + 3);

/** @type {Unary} 2^n, for whole n from -1022 to 1023. */
const twoTo = (n) => {
  bits.setUint32(0, (n + 1023) << 20);
  bits.setUint32(4, 0);
  return bits.getFloat64(0);
};

/** @type {Binary} x * 2^n, in two steps since 2^n alone may be out of range. */
const scale = (x, n) => x * twoTo(n >> 1) * twoTo(n - (n >> 1));

/** @type {Unary} The upper 26 bits of x. */
const upperHalf = (x) => {
  const spread = x * 134217729;
  return spread - (spread - x);
};

/** @type {Binary} What rounding takes from a * b (Dekker's product). */
const productError = (a, b) => {
  const a1 = upperHalf(a);
  const b1 = upperHalf(b);
  return a1 * b1 - a * b + a1 * (b - b1) + (a - a1) * b1 + (a - a1) * (b - b1);
};

/** @type {Binary} The sine of x plus so many quarter turns. */
const sine = (x, quarters) => {
  // The steps below are exact only up to 2^20 quarter turns. The second term is what 2 * PI lacks.
  if (abs(x) > 1e6) x = (x % (2 * PI)) - ((trunc(x / (2 * PI)) * 2.4492935982947064e-16) % (2 * PI));
  const n = round(x / (PI / 2));
  const r = x - n * 1.5707963267341256 - n * 6.077100506303966e-11 - n * 2.0222662487959506e-21;
  const z = -r * r;
  quarters += n;
  const value = quarters & 1 ? 1 + z * cosTail(z) : r + r * z * sinTail(z);
  return quarters & 2 ? -value : value;
};

/** @type {Unary} */
const atan = (x) => {
  if (x < 0) return -atan(-x);
  if (x > 1) return PI / 2 - atan(1 / x);
  if (x > 0.42) return PI / 4 + atan((x - 1) / (x + 1));
  return x - x * x * x * atanhTail(-x * x);
};

/** @type {Binary} Takes -0 as 0, since saving a state loses the sign. */
const atan2 = (y, x) => {
  if (y < 0) return -atan2(-y, x);
  const angle = atan(+y === abs(x) ? sign(y) : y / abs(x)) + 0;
  return x < 0 ? PI - angle : angle;
};

/** @type {Binary} e^(high + low), where `low` is a rounding error of `high`. */
const exponential = (high, low) => {
  if (abs(high) > 746) return high > 0 ? Infinity : 0;
  const n = round(high / LN2);
  high -= n * LN2_HIGH;
  low -= n * LN2_LOW;
  const r = high + low;
  return scale(1 + (high + (low + r * r * expTail(r))), n);
};

/** @type {Unary} */
const exp = (x) => exponential(+x, 0);

/** @type {Unary} */
const expm1 = (x) => (abs(x) < 0.4 ? +x + x * x * expTail(x) : exp(x) - 1);

/**
 * The natural logarithm of x, times (factor + factorLow), with its rounding error.
 * The extra precision makes `pow(10, 15)` and `log10(1000)` exact.
 * @param {number} x
 * @param {number} factor
 * @returns {[number, number]}
 */
const logTimes = (x, factor, factorLow = 0) => {
  if (!(x > 0 && x < Infinity)) return [factor * (+x === 0 ? -Infinity : sqrt(x)), 0];
  const subnormalShift = x < 1e-300 ? 64 : 0;
  bits.setFloat64(0, scale(x, subnormalShift) * SQRT2);
  const n = min((bits.getUint16(0) >> 4) - 1023 - subnormalShift, 1024);
  // With x = 2^n (1 + f), the logarithm is n ln 2 + 2 atanh(f / (2 + f)).
  const f = scale(x, -n) - 1;
  const divisor = 2 + f;
  const s = f / divisor;
  const sLow = (f - s * divisor - productError(s, divisor) - s * (f - (divisor - 2))) / divisor;
  const head = n * LN2_HIGH + 2 * s;
  const headLow = 2 * s - (head - n * LN2_HIGH);
  const tail = 2 * s * s * s * atanhTail(s * s) + ((2 * sLow) / (1 - s * s) + headLow + n * LN2_LOW);
  const high = head + tail;
  const low = productError(high, factor) + (tail - (high - head)) * factor + high * factorLow;
  // A vast factor overflows the error term, and then the error no longer matters.
  return [high * factor, low || 0];
};

/** @type {(factor: number, factorLow?: number) => Unary} */
const logarithm = (factor, factorLow) => (x) => {
  const [high, low] = logTimes(x, factor, factorLow);
  return high + low;
};

const log = logarithm(1);

/** @type {Unary} Corrects for the rounding of 1 + x. */
const log1p = (x) => {
  const sum = 1 + +x;
  return sum === 1 || sum === Infinity ? +x : log(sum) * (x / (sum - 1));
};

/** @type {Binary} Takes -0 as 0, since saving a state loses the sign. */
const pow = (x, y) => {
  if (+y === 0) return 1;
  if (y === 2) return x * x;
  if (x < 0 && x > -Infinity && floor(y) !== +y) return NaN;
  const magnitude = exponential(...logTimes(abs(x), y));
  return x < 0 && abs(y % 2) === 1 ? -magnitude : magnitude;
};

/** @type {Unary} */
const cbrt = (x) => {
  const guess = sign(x) * pow(abs(x), 1 / 3);
  return guess - ((guess - x / (guess * guess)) / 3 || 0);
};

/** @param {number[]} values */
const hypot = (...values) => {
  const largest = values.reduce((most, x) => (abs(x) > most ? abs(x) : most), 0);
  if (largest === Infinity) return largest;
  // Scaling by a power of two is exact, and keeps the squares in range.
  const unit = largest > 1e100 ? twoTo(600) : largest < 1e-100 ? twoTo(-600) : 1;
  return unit * sqrt(values.reduce((sum, x) => sum + (x / unit) * (x / unit), 0));
};

/** @type {Unary} */
const cosh = (x) => {
  const root = exp(abs(x) / 2);
  return (root / 2) * root + 0.5 / (root * root);
};

/** @type {Unary} */
const tanh = (x) => {
  const t = expm1(-2 * abs(x));
  return sign(x) * abs(t / (t + 2));
};

/** @type {Unary} */
const asinh = (x) => {
  const a = abs(x);
  return sign(x) * (a > 1e9 ? log(a) + LN2 : log1p(a + (a * a) / (1 + sqrt(1 + a * a))));
};

/** @type {Record<string, Unary>} */
const derived = {
  sin: (x) => sine(x, 0),
  cos: (x) => sine(x, 1),
  tan: (x) => sine(x, 0) / sine(x, 1),
  asin: (x) => atan(x / sqrt((1 - x) * (1 + +x))),
  acos: (x) => 2 * atan(sqrt((1 - x) / (1 + +x))),
  log2: logarithm(LOG2E, 2.0355273740931033e-17),
  log10: logarithm(LOG10E, 1.098319650216765e-17),
  sinh: (x) => tanh(x) * cosh(x),
  acosh: (x) => asinh(sqrt(x - 1) * sqrt(+x + 1)),
  atanh: (x) => (sign(x) * log1p((2 * abs(x)) / (1 - abs(x)))) / 2,
};

/** The rules' `Math`, but for `random`, which stand-ins/globals.js adds. */
export const math = Object.freeze({
  ...{ E, LN10, LN2, LOG10E, LOG2E, PI, SQRT1_2, SQRT2 },
  ...{ abs, ceil, clz32, floor, fround, imul, max, min, round, sign, sqrt, trunc },
  ...{ asinh, atan, atan2, cbrt, cosh, exp, expm1, hypot, log, log1p, pow, tanh },
  ...derived,
});
