// A `Date` that knows nothing of the machine: its clock is given, and its time zone is UTC.

const DATE_FIELDS = ["FullYear", "Month", "Date", "Day", "Hours", "Minutes", "Seconds", "Milliseconds"];

/** The one format that the language defines, with the date, the time and the offset as groups. */
const ISO_DATE =
  /^(\d{4})(?:-(0[1-9]|1[0-2])(?:-(0[1-9]|[12]\d|3[01]))?)?(?:T([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.(\d{1,3})\d*)?)?(?:Z|([+-])([01]\d|2[0-3]):([0-5]\d))?)?$/;

/**
 * Each engine guesses at other formats in its own way, so they are invalid here.
 * @param {unknown} text
 */
const parseDate = (text) => {
  const match = ISO_DATE.exec(`${text}`);
  if (!match) return NaN;
  const [, year, month = 1, day = 1, hours = 0, minutes = 0, seconds = 0, fraction = ""] = match;
  const [sign, offsetHours = 0, offsetMinutes = 0] = match.slice(8);
  const offset = (sign === "-" ? -1 : 1) * (+offsetHours * 60 + +offsetMinutes);
  const date = new Date(0);
  date.setUTCFullYear(+year, +month - 1, +day);
  return date.setUTCHours(+hours, +minutes - offset, +seconds, +fraction.padEnd(3, "0"));
};

/**
 * The time that the arguments of `new Date` name, if there are any.
 * @param {any[]} parts
 */
const timeOf = (parts) => {
  if (parts.length > 1) return Reflect.apply(Date.UTC, Date, parts);
  const value = parts[0] && parts[0].valueOf();
  return typeof value === "string" || Object(value) === value ? parseDate(value) : value;
};

/**
 * @param {() => number} now
 * @param {() => unknown} [onUse] Called by all that does not call `now`.
 */
export const dateWithClock = (now, onUse) => {
  /** @type {any} */
  const real = Date.prototype;
  /** @param {any[]} parts */
  function standIn(...parts) {
    if (!new.target) return new Date(now()).toUTCString();
    onUse?.();
    return Reflect.construct(Date, [parts.length ? timeOf(parts) : now()], new.target);
  }
  /** @type {Record<string, unknown>} */
  const methods = { constructor: standIn, getTimezoneOffset: () => 0 };
  for (const field of DATE_FIELDS) {
    for (const verb of ["get", "set"]) methods[verb + field] = real[`${verb}UTC${field}`];
  }
  for (const part of ["", "Date", "Time"]) {
    methods[`to${part}String`] = methods[`toLocale${part}String`] = real.toUTCString;
  }
  methods.getYear = methods.setYear = methods.toTemporalInstant = undefined;
  standIn.prototype = Object.create(real);
  for (const [name, value] of Object.entries(methods)) {
    Object.defineProperty(standIn.prototype, name, { value, writable: true, configurable: true });
  }
  Object.defineProperty(standIn, "name", { value: "Date" });
  return Object.assign(standIn, {
    now,
    parse: (/** @type {unknown} */ text) => (onUse?.(), parseDate(text)),
    UTC: (/** @type {[number]} */ ...parts) => (onUse?.(), Date.UTC(...parts)),
  });
};
