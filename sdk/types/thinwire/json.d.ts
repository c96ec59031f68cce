/**
 * @param {string} what
 * @param {string} text
 * @param {number} maxBytes
 */
export function checkSize(what: string, text: string, maxBytes: number): string;
/**
 * @param {string} what How errors name the value.
 * @param {unknown} value
 * @param {number} maxBytes
 */
export function toJson(what: string, value: unknown, maxBytes: number): string;
/**
 * Returns a request or a login, if it can be sent. Errors leave the values out, for some are secrets.
 * @param {object} request
 */
export function checkRequest(request: object): object;
