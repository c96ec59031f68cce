// The cave. Every page digs the same one from the room's code, so it never travels.

export const TILE = 24;
export const COLUMNS = 220;
export const ROWS = 90;
export const CRYSTALS = 6;

/** @typedef {{ x: number, y: number }} Point */

const NEIGHBOURS = [1, -1, COLUMNS, -COLUMNS];

/** @type {(x: number, y: number) => number} */
const tileAt = (x, y) => Math.floor(y / TILE) * COLUMNS + Math.floor(x / TILE);

/** @type {(tile: number) => Point} */
const centreOf = (tile) => ({
  x: ((tile % COLUMNS) + 0.5) * TILE,
  y: (Math.floor(tile / COLUMNS) + 0.5) * TILE,
});

export class Cave {
  #seed;
  #rock = new Uint8Array(COLUMNS * ROWS).fill(1);
  /** For each crystal, how many tiles' walk it is from every tile. */
  #distances;

  /** @param {string} code */
  constructor(code) {
    this.#seed = [...code].reduce((seed, letter) => Math.imul(seed, 31) + letter.charCodeAt(0), 0);
    // A lap goes round the cave and ends where it began. Its corners go alternately near the edge and far in.
    const corners = Array.from({ length: 2 * CRYSTALS }, (_, index) => {
      const angle = ((index + 1) / CRYSTALS) * Math.PI;
      const reach = (index % 2 ? 0.36 : 0.2) + 0.08 * this.chance(index, -1);
      return [COLUMNS * (0.5 - reach * Math.cos(angle)), ROWS * (0.5 - reach * Math.sin(angle))].map(
        Math.round,
      );
    });
    this.#digCaverns();
    corners.forEach((corner, index) => this.#digTunnel(corners.at(index - 1) ?? corner, corner));
    const tiles = corners.filter((_, index) => index % 2).map(([column, row]) => row * COLUMNS + column);
    this.crystals = tiles.map(centreOf);
    this.start = this.crystals[CRYSTALS - 1];
    this.#distances = tiles.map((tile) => this.#measureFrom(tile));
  }

  /** @type {(x: number, y: number) => boolean} */
  isRock(x, y) {
    return this.#rock[tileAt(x, y)] !== 0;
  }

  /**
   * Whether a mushroom grows in the tile of this point.
   * @type {(x: number, y: number) => boolean}
   */
  hasMushroom(x, y) {
    if (this.isRock(x, y) || !this.isRock(x, y + TILE) || this.chance(tileAt(x, y), -2) > 0.08) return false;
    // Under the start it would never let a runner stand, and in a narrow place it would bar the way.
    if (Math.floor(x / TILE) === Math.floor(this.start.x / TILE)) return false;
    return [-TILE, 0, TILE].every((side) => !this.isRock(x + side, y - TILE));
  }

  /**
   * The point that is some steps along the shortest way to a crystal.
   * @param {Point} from
   * @param {number} crystal
   * @param {number} steps
   */
  ahead({ x, y }, crystal, steps) {
    const distances = this.#distances[crystal];
    let tile = tileAt(x, y);
    for (let step = 0; step < steps; step++) {
      // Preferring each axis in turn makes diagonals.
      const order = step % 2 ? NEIGHBOURS : NEIGHBOURS.toReversed();
      tile += order.find((offset) => distances[tile + offset] < distances[tile]) ?? 0;
    }
    return centreOf(tile);
  }

  /**
   * A number from 0 up to 1 that depends only on the cave and two integers.
   * @type {(a: number, b: number) => number}
   */
  chance(a, b) {
    let bits = this.#seed ^ Math.imul(a, 0x27d4eb2d) ^ Math.imul(b, 0x165667b1);
    bits = Math.imul(bits ^ (bits >>> 15), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 0x100000000;
  }

  /**
   * Chance, blended between whole numbers.
   * @type {(x: number, y: number) => number}
   */
  #noise(x, y) {
    const [left, top] = [Math.floor(x), Math.floor(y)];
    const along = (/** @type {number} */ row) =>
      this.chance(left, row) * (1 - (x - left)) + this.chance(left + 1, row) * (x - left);
    return along(top) * (1 - (y - top)) + along(top + 1) * (y - top);
  }

  #digCaverns() {
    for (let row = 2; row < ROWS - 2; row++) {
      for (let column = 2; column < COLUMNS - 2; column++) {
        const softness = 0.75 * this.#noise(column / 11, row / 5) + 0.25 * this.#noise(column / 3, row / 3);
        if (softness > 0.55) this.#rock[row * COLUMNS + column] = 0;
      }
    }
  }

  /** @type {(from: number[], to: number[]) => void} */
  #digTunnel([fromColumn, fromRow], [toColumn, toRow]) {
    for (let step = 0; step <= 100; step++) {
      const part = step / 100;
      const column = Math.round(fromColumn + (toColumn - fromColumn) * part);
      const sway = (this.#noise(column / 7, fromRow) - 0.5) * 48 * part * (1 - part);
      const row = Math.round(fromRow + (toRow - fromRow) * part + sway);
      for (let dy = -2; dy <= 2; dy++) {
        const [middle, half] = [
          Math.min(Math.max(row + dy, 2), ROWS - 3) * COLUMNS + column,
          Math.abs(dy) === 2 ? 1 : 2,
        ];
        this.#rock.fill(0, middle - half, middle + half + 1);
      }
    }
  }

  /** @param {number} goal */
  #measureFrom(goal) {
    const distances = new Float32Array(COLUMNS * ROWS).fill(Infinity);
    distances[goal] = 0;
    const queue = [goal];
    for (const tile of queue) {
      for (const next of NEIGHBOURS.map((offset) => tile + offset)) {
        if (this.#rock[next] || distances[next] < Infinity) continue;
        distances[next] = distances[tile] + 1;
        queue.push(next);
      }
    }
    return distances;
  }
}
