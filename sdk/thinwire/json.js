// Checks JSON against the server's limits, so that a bad value throws and does not end the connection.

import { invalid, show } from "./error.js";
import { MAX_JSON_DEPTH, MAX_REQUEST_BYTES } from "./limits.js";
import { isContainer } from "./sandbox.js";
import { utf8 } from "./wire.js";

/**
 * @param {string} what
 * @param {string} text
 * @param {number} maxBytes
 */
export const checkSize = (what, text, maxBytes) => {
  const length = utf8(text).length;
  if (length > maxBytes) throw invalid(`${what} takes ${length} bytes, and the limit is ${maxBytes}`);
  return text;
};

/**
 * @param {string} what How errors name the value.
 * @param {unknown} value
 * @param {number} maxBytes
 */
export const toJson = (what, value, maxBytes) => {
  /** @type {Map<unknown, number>} */
  const depths = new Map();
  let text;
  try {
    text = JSON.stringify(value, function (key, item) {
      if (typeof item === "number" && !Number.isFinite(item)) throw new Error(`${key || "it"} is ${item}`);
      if (/\p{Surrogate}/u.test(typeof item === "string" ? `${key} ${item}` : key)) {
        throw new Error("a string has half of a surrogate pair");
      }
      if (isContainer(item)) {
        const depth = (depths.get(this) ?? 0) + 1;
        if (depth > MAX_JSON_DEPTH) throw new Error(`it is over ${MAX_JSON_DEPTH} levels deep`);
        depths.set(item, depth);
      }
      return item;
    });
    if (text === undefined) throw new Error(`it is ${show(value)}`);
  } catch (error) {
    throw invalid(`${what} cannot be sent: ${/** @type {Error} */ (error).message}`);
  }
  return checkSize(what, text, maxBytes);
};

/** @type {Record<string, string>} The type of each key that a caller can put into a request. */
const REQUEST_TYPES = {
  op: "string",
  game: "string",
  room: "string",
  board: "string",
  title: "string",
  password: "string",
  guest: "string",
  name: "string",
  account: "string",
  token: "string",
  maxPlayers: "whole number",
  offset: "whole number",
  limit: "whole number",
  locked: "boolean",
  unlisted: "boolean",
  spectate: "boolean",
  options: "plain object",
};

/**
 * Returns a request or a login, if it can be sent. Errors leave the values out, since some are secret.
 * @param {object} request
 */
export const checkRequest = (request) => {
  for (const [key, value] of Object.entries(request)) {
    if (!Object.hasOwn(REQUEST_TYPES, key)) throw invalid(`there is no setting named ${key}`);
    const type = REQUEST_TYPES[key];
    const isWhole = Number.isSafeInteger(value) && value >>> 0 === value;
    const isPlain = isContainer(value) && !Array.isArray(value);
    const actual = isWhole ? "whole number" : isPlain ? "plain object" : typeof value;
    if (value !== undefined && actual !== type) throw invalid(`${key} must be a ${type}`);
  }
  toJson("the request", request, MAX_REQUEST_BYTES);
  return request;
};
