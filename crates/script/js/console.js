// The `console` that rules have in `thinwire dev` and `thinwire check`. A server's does nothing, so this one
// must never throw, and runs no getter or `toString` of the game's: either would make the two play
// differently.

const MAX_DEPTH = 4;

/** What is put before the message of each method that prints. All other methods do nothing. */
const PREFIXES = {
  log: "",
  info: "",
  debug: "",
  dir: "",
  table: "",
  trace: "",
  warn: "warning: ",
  error: "error: ",
};

/**
 * Shows values much as Node does, in at most `maxLength` characters.
 * @param {unknown[]} values
 * @param {number} maxLength
 */
function format(values, maxLength) {
  let text = "";
  /** @type {object[]} The containers around the value that is being shown. */
  const around = [];

  /** @type {<T>(open: string, items: Iterable<T>, showItem: (item: T) => void, close: string) => void} */
  const list = (open, items, showItem, close) => {
    let separator = "";
    text += open;
    for (const item of items) {
      if (text.length > maxLength) return;
      text += separator;
      separator = ", ";
      showItem(item);
    }
    text += close;
  };

  /** @type {(object: object, key: string) => void} */
  const showField = (object, key) => {
    const field = Object.getOwnPropertyDescriptor(object, key);
    text += `${/^[\w$]+$/.test(key) ? key : JSON.stringify(key)}: `;
    if (field?.get) text += "[Getter]";
    else show(field?.value);
  };

  /** @type {(value: any) => unknown} */
  const show = (value) => {
    if (typeof value === "string") return (text += JSON.stringify(value.slice(0, maxLength)));
    if (typeof value === "function") return (text += `[Function ${value.name}]`);
    if (typeof value !== "object" || value === null)
      return (text += Object.is(value, -0) ? "-0" : String(value));
    if (value instanceof Error) return (text += `${value.name}: ${value.message}`);
    if (around.includes(value)) return (text += "[Circular]");
    if (around.length === MAX_DEPTH) return (text += Array.isArray(value) ? "[…]" : "{…}");
    const kind = Object.getPrototypeOf(value)?.constructor?.name ?? "Object";
    if (kind !== "Object" && kind !== "Array") text += `${kind} `;
    around.push(value);
    if (Array.isArray(value) || value instanceof Map || value instanceof Set) list("[", value, show, "]");
    else list("{", Object.keys(value), (key) => showField(value, key), "}");
    return around.pop();
  };

  /** @param {unknown} value */
  const showArgument = (value) =>
    typeof value === "string" ? (text += value.slice(0, maxLength + 1)) : show(value);

  const [first, ...rest] = values;
  if (typeof first === "string" && rest.length) {
    first
      .slice(0, maxLength + 1)
      .split(/(%[sdifoOc])/)
      .forEach((part, index) => {
        if (index % 2 === 0 || !rest.length) text += part;
        else if (part === "%c") rest.shift();
        else showArgument(rest.shift());
      });
  } else if (values.length) showArgument(first);
  for (const value of rest) {
    if (text.length > maxLength) break;
    text += " ";
    showArgument(value);
  }
  return text.length > maxLength ? `${text.slice(0, maxLength)}…` : text;
}

/**
 * @param {() => boolean} admit Whether there is room for another message.
 * @param {(text: string) => void} write
 * @param {number} maxLength
 */
export function install(admit, write, maxLength) {
  /** @type {(prefix: string, values: unknown[]) => void} */
  const print = (prefix, values) => {
    if (!admit()) return;
    try {
      write(prefix + format(values, maxLength));
    } catch {
      write(`${prefix}(a value that cannot be shown)`);
    }
  };
  /** @type {Record<string | symbol, (...values: unknown[]) => unknown>} */
  const methods = { assert: (holds, ...values) => void (holds || print("assertion failed: ", values)) };
  for (const [name, prefix] of Object.entries(PREFIXES)) methods[name] = (...values) => print(prefix, values);
  Reflect.set(globalThis, "console", new Proxy({}, { get: (_, name) => methods[name] ?? (() => {}) }));
}
