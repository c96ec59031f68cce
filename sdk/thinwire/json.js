// JSON as the server takes it. What it would close the connection for is an error here instead.

import { invalid, show } from "./error.js";
import { utf8 } from "./wire.js";

const MAX_DEPTH = 32;

/**
 * @param {string} what
 * @param {string} text
 * @param {number} maxBytes
 */
export function checkSize(what, text, maxBytes) {
  const { length } = utf8(text);
  if (length > maxBytes) throw invalid(`${what} takes ${length} bytes, and the limit is ${maxBytes}`);
  return text;
}

/**
 * @param {string} what How errors name the value.
 * @param {unknown} value
 * @param {number} maxBytes
 */
export function toJson(what, value, maxBytes) {
  /** @type {Map<unknown, number>} */
  const depths = new Map();
  let text;
  try {
    text = JSON.stringify(value, function (key, item) {
      if (typeof item === "number" && !Number.isFinite(item)) throw new Error(`${key || "it"} is ${item}`);
      if (/\p{Surrogate}/u.test(typeof item === "string" ? `${key} ${item}` : key)) {
        throw new Error("a string has half of a surrogate pair");
      }
      if (item && typeof item === "object") {
        const depth = (depths.get(this) ?? 0) + 1;
        if (depth > MAX_DEPTH) throw new Error(`it is over ${MAX_DEPTH} levels deep`);
        depths.set(item, depth);
      }
      return item;
    });
  } catch (error) {
    throw invalid(`${what} cannot be sent: ${/** @type {Error} */ (error).message}`);
  }
  if (text === undefined) throw invalid(`${what} cannot be sent: it is ${show(value)}`);
  return checkSize(what, text, maxBytes);
}

/**
 * Returns a request, if it can be sent.
 * @param {object} request
 */
export function checkRequest(request) {
  toJson("the request", request, 8 * 1024 - 1);
  return request;
}
