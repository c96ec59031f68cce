// Constants and types that the rules and the page both use.

export const WIDTH = 800;
export const HEIGHT = 600;
export const RUNNER_SIZE = 30;
export const COIN_SIZE = 16;

export interface Runner {
  x: number;
  y: number;
  coins: number;
  /** The frame of the last dash. */
  dashedAt: number;
}
