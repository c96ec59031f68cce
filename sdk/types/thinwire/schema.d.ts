/**
 * @param {Channel} channel
 * @param {unknown} value
 */
export function quantize({ name, kind, scale, steps }: Channel, value: unknown): number;
/**
 * A relay game's `motion` declaration.
 * @typedef {Record<string, "flag" | "stable" | { position: number } | { angle: number }>} Motion
 */
/**
 * @typedef {object} Channel
 * @property {string} name
 * @property {"position" | "angle" | "flag" | "stable"} kind
 * @property {number} scale What a value is multiplied by to count it in steps.
 * @property {number} steps The steps round an angle's circle, or 0.
 */
export const MAX_POSITION_STEPS: number;
export function parseSchema(motion: Motion): Channel[];
export function axes(schema: Channel[]): number[];
export function modulo(number: number, modulus: number): number;
export function wrap(turn: number, steps: number): number;
/**
 * A relay game's `motion` declaration.
 */
export type Motion = Record<
  string,
  | "flag"
  | "stable"
  | {
      position: number;
    }
  | {
      angle: number;
    }
>;
export type Channel = {
  name: string;
  kind: "position" | "angle" | "flag" | "stable";
  /**
   * What a value is multiplied by to count it in steps.
   */
  scale: number;
  /**
   * The steps round an angle's circle, or 0.
   */
  steps: number;
};
