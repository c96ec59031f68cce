// Checks JSON against the server's limits, so that a bad value throws and does not end the connection.

import { invalid, show } from "./error.js";
import { utf8 } from "./wire.js";

const MAX_DEPTH = 32;
const MAX_REQUEST_BYTES = 8 * 1024;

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

/** @type {Record<string, string>} The type of each key that a caller can put into a request. */
const REQUEST_TYPES = {
  op: "string",
  game: "string",
  room: "string",
  title: "string",
  password: "string",
  maxPlayers: "number",
  locked: "boolean",
  unlisted: "boolean",
  spectate: "boolean",
  guest: "string",
  account: "string",
  token: "string",
};

/**
 * Returns a request or a login, if it can be sent. Errors leave the values out, since some are secret.
 * @param {object} request
 */
export function checkRequest(request) {
  for (const [key, value] of Object.entries(request)) {
    if (!Object.hasOwn(REQUEST_TYPES, key)) throw invalid(`there is no setting named ${key}`);
    const type = REQUEST_TYPES[key];
    if (value === undefined || (typeof value === type && (type !== "number" || value >>> 0 === value)))
      continue;
    throw invalid(`${key} must be a ${type === "number" ? "whole number" : type}`);
  }
  toJson("the request", request, MAX_REQUEST_BYTES);
  return request;
}
