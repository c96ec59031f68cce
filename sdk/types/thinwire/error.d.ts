/** Every failure that the SDK throws, rejects with or reports. Match on `code`; show `message`. */
export class ThinwireError extends Error {
  /**
   * @param {string} code
   * @param {string} message
   * @param {ErrorOptions} [options]
   */
  constructor(code: string, message: string, options?: ErrorOptions);
  /** @readonly */
  readonly code: string;
}
export function invalid(message: string): ThinwireError;
export function malformed(message: string): ThinwireError;
export function show(value: unknown): string;
