/**
 * Returns the source of a game.js with globals shadowed, and every line where it was.
 * @param {string} source
 * @param {string} specifier What imports `STAND_INS`.
 * @param {{ default(values: unknown[]): void }} standIns That module.
 */
export function confine(
  source: string,
  specifier: string,
  standIns: {
    default(values: unknown[]): void;
  },
): string;
/**
 * Loads the text of a game.js in a browser or in Node.
 * @param {string} source
 */
export function loadRules(source: string): Promise<Rules>;
/**
 * @param {any} game The default export of a game.js.
 * @returns {Rules}
 */
export function rulesOf(game: any): Rules;
export function randomSource(seed: number, frame: number): () => number;
export function copy<State>(state: State): State;
export function hash(value: any): number;
/** A module from which the rules import stand-ins for globals. The real ones stay as they are. */
export const STAND_INS: "export let Math,Date,performance,WeakRef,FinalizationRegistry,Intl,crypto,setTimeout,setInterval;export default(values)=>{[Math,Date,performance,WeakRef,FinalizationRegistry,Intl,crypto,setTimeout,setInterval]=values}";
export type Player = {
  id: number;
  name: string;
  user: string;
};
/**
 * One frame of one room. The rules may keep or change any part, so each is used once.
 */
export type Frame = {
  /**
   * The room's random seed.
   */
  seed: number;
  frameRate: number;
  frame: number;
  /**
   * By rising id, joiners and leavers included.
   */
  players: Player[];
  /**
   * The ids of those who join.
   */
  joiners: number[];
  /**
   * The ids of those who leave.
   */
  leavers: number[];
  /**
   * Every player's, by id.
   */
  inputs: Record<number, Record<string, number | boolean>>;
  /**
   * In event order.
   */
  commands: {
    player: number;
    name: string;
    argument: unknown;
  }[];
};
export type Rules = {
  /**
   * Makes state 0.
   */
  setup: (seed: number) => any;
  /**
   * Runs a frame on `state`, in place.
   */
  advance: (state: any, frame: Frame) => void;
};
