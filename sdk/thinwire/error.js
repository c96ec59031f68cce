/** Every failure that the SDK throws, rejects with or reports. Match on `code`; show `message`. */
export class ThinwireError extends Error {
  /**
   * @param {string} code
   * @param {string} message
   * @param {ErrorOptions} [options]
   */
  constructor(code, message, options) {
    super(message, options);
    this.name = "ThinwireError";
    /** @readonly */
    this.code = code;
  }
}

/**
 * The caller's own mistake. Nothing was sent.
 * @param {string} message
 */
export const invalid = (message) => new ThinwireError("invalid", message);

/**
 * Bytes that do not follow the protocol.
 * @param {string} message
 */
export const malformed = (message) => new ThinwireError("malformed", message);

/**
 * A value as an error message shows it.
 * @param {unknown} value
 */
export const show = (value) => (typeof value === "string" ? JSON.stringify(value) : String(value));
