export class NodeSocket {
  /** @param {string} url */
  constructor(url: string);
  /** @type {(() => void) | undefined} */
  onopen: (() => void) | undefined;
  /** @type {((event: { data: Uint8Array }) => void) | undefined} */
  onmessage: ((event: { data: Uint8Array }) => void) | undefined;
  /** @type {((error?: unknown) => void) | undefined} */
  onclose: ((error?: unknown) => void) | undefined;
  /** @param {Uint8Array} payload */
  send(payload: Uint8Array, opcode?: number): void;
  close(): void;
  #private;
}
