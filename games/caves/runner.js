// One runner's physics. Only its own page runs them: the others are told where it went.

import { CRYSTALS, TILE } from "./cave.js";

/** @import { Cave } from "./cave.js" */

/** @typedef {{ left: boolean, right: boolean, fly: boolean }} Keys */

export const ANIM = { stand: 0, run: 1, fall: 2, fly: 3 };
/** @type {Keys} */
export const NO_KEYS = { left: false, right: false, fly: false };
export const STEP_SECONDS = 1 / 120;

// In pixels and seconds.
const HALF_WIDTH = 6;
const HALF_HEIGHT = 9;
const RUN_SPEED = 270;
const HOP_SPEED = 200;
const JUMP_SPEED = 330;
const FLY_SPEED = 280;
/** An empty jetpack still climbs, so that no pit is a trap. */
const SPUTTER_SPEED = 70;
const BOUNCE_SPEED = 680;
const FALL_SPEED = 620;
const GRAVITY = 1100;
const FUEL_SECONDS = 1.2;

export class Runner {
  // The channels that game.js declares.
  x = 0;
  y = 0;
  armR = 0;
  armScaleY = true;
  scaleX = true;
  anim = ANIM.fall;
  held = 0;

  vx = 0;
  vy = 0;
  /** From 0 to 1. */
  fuel = 1;
  #isOnFloor = false;
  #cave;

  /** @param {Cave} cave */
  constructor(cave) {
    this.#cave = cave;
    this.restart();
  }

  restart() {
    Object.assign(this, this.#cave.start, { vx: 0, vy: 0, fuel: 1, held: 0 });
  }

  /** @param {Keys} keys */
  step({ left, right, fly }) {
    const dt = STEP_SECONDS;
    const direction = Number(right) - Number(left);
    const isFlying = fly && !this.#isOnFloor;
    this.vx += (direction * RUN_SPEED - this.vx) * (this.#isOnFloor ? 14 : 7) * dt;
    this.vy = Math.min(this.vy + GRAVITY * dt, FALL_SPEED);
    if (fly && this.#isOnFloor) this.vy = -JUMP_SPEED;
    if (isFlying && this.vy > -(this.fuel > 0 ? FLY_SPEED : SPUTTER_SPEED)) this.vy -= 2.6 * GRAVITY * dt;
    if (this.vy > 0 && this.#cave.hasMushroom(this.x, this.y)) [this.vy, this.fuel] = [-BOUNCE_SPEED, 1];

    const isAtWall = !this.#move(this.vx * dt, 0);
    // A runner hops up a step of one tile without being asked, and keeps its speed.
    const isAtStep = isAtWall && direction && this.#fits(this.x + direction * 2, this.y - TILE);
    if (isAtStep) this.vy = Math.min(this.vy, -HOP_SPEED);
    else if (isAtWall) this.vx = 0;
    const isStopped = !this.#move(0, this.vy * dt);
    this.#isOnFloor = isStopped && this.vy > 0;
    if (isStopped) this.vy = 0;
    const burn = this.#isOnFloor || isAtWall ? -4 : Number(isFlying) / FUEL_SECONDS;
    this.fuel = Math.min(Math.max(this.fuel - burn * dt, 0), 1);

    if (direction) this.scaleX = direction > 0;
    this.anim = isFlying ? ANIM.fly : !this.#isOnFloor ? ANIM.fall : direction ? ANIM.run : ANIM.stand;
    this.#seekCrystal();
  }

  /**
   * Moves, unless there is rock in the way.
   * @type {(dx: number, dy: number) => boolean}
   */
  #move(dx, dy) {
    if (!this.#fits(this.x + dx, this.y + dy)) return false;
    this.x += dx;
    this.y += dy;
    return true;
  }

  /** @type {(x: number, y: number) => boolean} */
  #fits(x, y) {
    const isRock = (/** @type {number} */ side) =>
      this.#cave.isRock(x + side, y - HALF_HEIGHT) || this.#cave.isRock(x + side, y + HALF_HEIGHT);
    return !isRock(-HALF_WIDTH) && !isRock(HALF_WIDTH);
  }

  #seekCrystal() {
    const next = this.held;
    if (next === CRYSTALS) return;
    const way = this.#cave.ahead(this, next, 8);
    const turn = Math.atan2(way.y - this.y, way.x - this.x) - this.armR;
    this.armR += Math.atan2(Math.sin(turn), Math.cos(turn)) * 8 * STEP_SECONDS;
    this.armScaleY = Math.cos(this.armR) > 0;
    const crystal = this.#cave.crystals[next];
    if (Math.hypot(crystal.x - this.x, crystal.y - this.y) < 44) this.held++;
  }
}
