/** The fields of a game's input, in their order on the wire. */
export class InputLayout {
  /** @param {Record<string, InputField>} declared */
  constructor(declared: Record<string, InputField>);
  /**
   * Fields that are left out or `undefined` are at rest.
   * @param {Record<string, unknown>} input
   */
  pack(input: Record<string, unknown>): Uint8Array<ArrayBuffer>;
  /** @param {Uint8Array} packed */
  unpack(packed: Uint8Array): Record<string, number | boolean>;
  /**
   * Whether some flag changes from the first input to the second, and back in the third.
   * @param {Uint8Array[]} inputs
   */
  hasTap(...inputs: Uint8Array[]): boolean;
  #private;
}
export type Scale = {
  levels: number;
  /**
   * The level of a field that is left out.
   */
  rest: number;
  expected: string;
  /**
   * Gives NaN for a value that the field does not take.
   */
  toLevel: (value: any) => number;
  toValue: (level: number) => number | boolean;
};
import type { InputField } from "./types.js";
