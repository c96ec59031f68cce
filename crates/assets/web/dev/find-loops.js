// Finds the loops in a JavaScript module. It reads only tokens and brackets, which is enough to tell code
// from text.

const WORD = /[\p{ID_Continue}$#\u200c\u200d]+/uy;
const SKIPPED = /\s+|\/\/.*|\/\*[^]*?\*\//y;
const STRING = /"(?:[^"\\]+|\\[^])*"|'(?:[^'\\]+|\\[^])*'/y;
const REGEX = /\/(?:[^/\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*\])+\//y;
/** From the start of a template, or the end of a substitution, to the next substitution or the end. */
const TEMPLATE = /[`}](?:[^`\\$]+|\\[^]|\$(?!\{))*(?:`|\$\{)/y;
const OPERATOR = /=>|\+\+|--|\.\.\.|[^]/y;

/** After these words a slash starts a regular expression. After any other it divides. */
const BEFORE_VALUES = new Set(
  "await case default delete do else in instanceof new of return throw typeof void yield".split(" "),
);
/** After these tokens a brace opens a block of statements. */
const BEFORE_BLOCKS = new Set([
  "",
  ")",
  "=>",
  ";",
  "{",
  "}",
  ...["catch", "do", "else", "finally", "static", "try"],
]);
const HEADS = new Set(["for", "if", "while"]);

/**
 * Returns the offset just inside the condition of each `while`, and just before the body of each `for`, in
 * order.
 * @param {string} source
 */
export function findLoops(source) {
  /** @type {{ kind: "while" | "for", at: number }[]} */
  const loops = [];
  /** @type {string[]} What each open bracket is: a block, an object or class, a template, a statement's head, or none. */
  const open = ["block"];
  let [at, previous, expectsValue] = [0, "", true];
  const take = (/** @type {RegExp} */ pattern) => {
    pattern.lastIndex = at;
    const text = pattern.exec(source)?.[0];
    at += text?.length ?? 0;
    return text;
  };

  while (at < source.length) {
    if (take(SKIPPED)) continue;
    const inside = open.at(-1);
    const endsSubstitution = source[at] === "}" && inside === "template";
    if (endsSubstitution) open.pop();
    const template = endsSubstitution || source[at] === "`" ? take(TEMPLATE) : undefined;
    if (template || take(STRING) || (expectsValue && take(REGEX))) {
      expectsValue = Boolean(template?.endsWith("{"));
      if (expectsValue) open.push("template");
      previous = "literal";
      continue;
    }
    const word = take(WORD);
    if (word) {
      // A keyword is an ordinary name after a dot, and as a method's name.
      const isName = previous === "." || (HEADS.has(word) && inside !== "block");
      if (previous !== "for" || word !== "await") previous = isName ? "name" : word;
      expectsValue = BEFORE_VALUES.has(previous);
      continue;
    }
    const token = take(OPERATOR) ?? "";
    if (token !== "++" && token !== "--") expectsValue = true;
    if (token === "(" || token === "[") open.push(token === "(" && HEADS.has(previous) ? previous : "");
    if (token === "(" && previous === "while") loops.push({ kind: "while", at });
    if (token === "{")
      open.push(BEFORE_BLOCKS.has(previous) || (previous === ":" && inside === "block") ? "block" : "object");
    if (token === ")" || token === "]" || token === "}") {
      open.pop();
      expectsValue = inside !== "" && inside !== "object";
      if (inside === "for") loops.push({ kind: "for", at });
    }
    previous = token;
  }
  return loops;
}
