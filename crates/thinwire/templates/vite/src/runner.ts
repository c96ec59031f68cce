// A part of the rules: how a runner moves. The rules have no clock, so they count frames.

import { COIN_SIZE, HEIGHT, RUNNER_SIZE, type Runner, WIDTH } from "./shared";

const SPEED = 240;
const DASH_FRAMES = 6;
export const FRAMES_BETWEEN_DASHES = 30;

export function move(runner: Runner, x: number, y: number, frame: number, dt: number) {
  const distance = (frame < runner.dashedAt + DASH_FRAMES ? 3 : 1) * SPEED * dt;
  runner.x = Math.min(Math.max(runner.x + x * distance, 0), WIDTH);
  runner.y = Math.min(Math.max(runner.y + y * distance, 0), HEIGHT);
}

export const touches = (runner: Runner, coin: { x: number; y: number }) =>
  Math.hypot(runner.x - coin.x, runner.y - coin.y) < (RUNNER_SIZE + COIN_SIZE) / 2;
