// Ships duel round a star, which pulls at them and bends their shots. Distances are in arena units from the
// star, speeds in units a frame, and times in frames.

export const ARENA_RADIUS = 400;
export const STAR_RADIUS = 34;
export const SHIP_RADIUS = 15;
export const SHOT_SPEED = 13;
export const FULL_HULL = 3;
export const WINNING_SCORE = 7;
export const BLAST_FRAMES = 20;

const SHIP_GRAVITY = 1400;
const SHOT_GRAVITY = 4500;
const THRUST = 0.42;
const DRAG = 0.972;
const TURN = 0.15;
const FULL_SHIELD = 45;
const STAR = { x: 0, y: 0 };

/**
 * @typedef {{ x: number, y: number }} Point
 * @typedef {Point & { vx: number, vy: number }} Body
 * @typedef {Body & { owner: number, life: number }} Shot
 * @typedef {{ angle: number, spin: number, thrust: boolean, hull: number, score: number }} Handling
 * @typedef {{ reload: number, shield: number, spread: number, respawn: number }} Countdowns
 * @typedef {Body & Handling & Countdowns & { id: number, name: string }} Ship
 *
 * @typedef {object} State
 * @property {Record<number, Ship>} ships By player id.
 * @property {Shot[]} shots
 * @property {(Point & { owner: number, size: number, age: number })[]} blasts
 * @property {Point & { wait: number }} gem Gives three shots in one, once its wait is over.
 * @property {{ name: string, wait: number } | null} winner
 */

/** @type {import("/thinwire.js").RollbackGame<State>} */
export default {
  title: "Arena",
  maxPlayers: 16,
  input: { left: "flag", right: "flag", thrust: "flag" },
  commands: { fire: { perFrame: 1 } },

  setup: ({ random }) => ({ ships: {}, shots: [], blasts: [], gem: newGem(random), winner: null }),

  join(state, { id, name }, { random }) {
    state.ships[id] = { id, name, score: 0, ...launch(random) };
  },

  leave(state, { id }) {
    delete state.ships[id];
  },

  step(state, { inputs, commands, random }) {
    const ships = Object.values(state.ships);
    for (const { player } of commands) fire(state, state.ships[player]);
    for (const ship of ships) {
      if (ship.hull > 0) fly(state, ship, inputs[ship.id], random);
      else if (--ship.respawn <= 0) Object.assign(ship, launch(random));
    }
    state.shots = state.shots.filter((shot) => moveShot(state, shot, ships));
    state.blasts = state.blasts.filter((blast) => ++blast.age < BLAST_FRAMES);
    if (state.gem.wait > 0) state.gem.wait--;
    if (state.winner && --state.winner.wait <= 0) {
      state.winner = null;
      for (const ship of ships) Object.assign(ship, launch(random), { score: 0 });
    }
  },

  // A pilot that sees the same state as a person does, and has the same keys.
  bot(state, me, { frame }) {
    const ship = state.ships[me];
    if (!ship?.hull || state.winner) return {};
    const isFalling = [0, 8, 16].some((frames) => isNear(ahead(ship, frames), STAR, 110));
    const { x, y, thrust, fire } = isFalling ? flee(ship) : attack(state, ship);
    // Its aim wanders, so that it can be beaten.
    const heading = Math.atan2(y - ship.y, x - ship.x) + 0.2 * Math.sin(frame / 13 + me);
    const turn = Math.atan2(Math.sin(heading - ship.angle), Math.cos(heading - ship.angle));
    const fires = fire && Math.abs(turn) < 0.3 && ship.reload === 0 && frame % 16 < 8;
    return {
      input: { left: turn < -0.2, right: turn > 0.2, thrust: thrust && Math.abs(turn) < 1 },
      commands: fires ? [{ name: "fire" }] : [],
    };
  },
};

/** @type {(a: Point, b: Point, distance: number) => boolean} */
const isNear = (a, b, distance) =>
  (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y) < distance * distance;

/** @param {() => number} random */
function newGem(random) {
  const angle = random() * 2 * Math.PI;
  return { x: Math.cos(angle) * 130, y: Math.sin(angle) * 130, wait: 240 };
}

/**
 * A fresh ship. It waits near the wall, with its shield full, until its pilot does something.
 * @param {() => number} random
 */
function launch(random) {
  const bearing = random() * 2 * Math.PI;
  const body = { x: Math.cos(bearing) * 330, y: Math.sin(bearing) * 330, vx: 0, vy: 0 };
  const handling = { angle: bearing + 2.2, spin: 0, thrust: false, hull: FULL_HULL };
  return { ...body, ...handling, reload: 0, shield: FULL_SHIELD, spread: 0, respawn: 0 };
}

/**
 * Moves a body under the star's pull, and returns how far from the star it ends.
 * @param {Body} body
 * @param {number} gravity
 */
function fall(body, gravity) {
  const distance = Math.max(Math.sqrt(body.x * body.x + body.y * body.y), STAR_RADIUS);
  const pull = gravity / (distance * distance * distance);
  body.x += body.vx -= body.x * pull;
  body.y += body.vy -= body.y * pull;
  return Math.sqrt(body.x * body.x + body.y * body.y);
}

/**
 * @param {State} state
 * @param {Ship} ship
 * @param {Record<string, boolean>} input
 * @param {() => number} random
 */
function fly(state, ship, { left, right, thrust }, random) {
  if (ship.shield === FULL_SHIELD && !(left || right || thrust)) return;
  ship.spin = (Number(right) - Number(left)) * TURN;
  ship.angle += ship.spin;
  ship.thrust = thrust;
  ship.vx = ship.vx * DRAG + (thrust ? Math.cos(ship.angle) * THRUST : 0);
  ship.vy = ship.vy * DRAG + (thrust ? Math.sin(ship.angle) * THRUST : 0);
  if (ship.reload > 0) ship.reload--;
  if (ship.shield > 0) ship.shield--;
  if (ship.spread > 0) ship.spread--;

  const distance = fall(ship, SHIP_GRAVITY);
  const overshoot = distance + SHIP_RADIUS - ARENA_RADIUS;
  if (overshoot > 0) {
    const [outX, outY] = [ship.x / distance, ship.y / distance];
    const rebound = 1.8 * Math.max(ship.vx * outX + ship.vy * outY, 0);
    ship.x -= outX * overshoot;
    ship.y -= outY * overshoot;
    ship.vx -= outX * rebound;
    ship.vy -= outY * rebound;
  }
  if (distance < STAR_RADIUS) damage(state, ship, FULL_HULL);
  if (state.gem.wait === 0 && isNear(ship, state.gem, 2 * SHIP_RADIUS)) {
    ship.spread = 240;
    state.gem = newGem(random);
  }
}

/**
 * @param {State} state
 * @param {Ship} ship
 */
function fire(state, ship) {
  if (ship.hull <= 0 || ship.reload > 0 || state.winner) return;
  ship.reload = 8;
  ship.shield = 0;
  for (const offset of ship.spread > 0 ? [-0.2, 0, 0.2] : [0]) {
    const [cos, sin] = [Math.cos(ship.angle + offset), Math.sin(ship.angle + offset)];
    const [vx, vy] = [ship.vx + cos * SHOT_SPEED, ship.vy + sin * SHOT_SPEED];
    state.shots.push({ owner: ship.id, x: ship.x, y: ship.y, vx, vy, life: 40 });
  }
}

/**
 * Returns whether the shot flies on.
 * @param {State} state
 * @param {Shot} shot
 * @param {Ship[]} ships
 */
function moveShot(state, shot, ships) {
  const distance = fall(shot, SHOT_GRAVITY);
  for (const ship of ships) {
    if (ship.id === shot.owner || ship.hull <= 0 || !isNear(ship, shot, SHIP_RADIUS + 5)) continue;
    if (ship.shield > 0) return false;
    ship.vx += shot.vx * 0.15;
    ship.vy += shot.vy * 0.15;
    damage(state, ship, 1, state.ships[shot.owner]);
    return false;
  }
  return --shot.life > 0 && distance > STAR_RADIUS && distance < ARENA_RADIUS;
}

/**
 * @param {State} state
 * @param {Ship} ship
 * @param {number} amount
 * @param {Ship} [attacker]
 */
function damage(state, ship, amount, attacker) {
  ship.hull = Math.max(ship.hull - amount, 0);
  state.blasts.push({ owner: ship.id, x: ship.x, y: ship.y, size: ship.hull > 0 ? 25 : 80, age: 0 });
  if (ship.hull > 0) return;
  ship.respawn = 50;
  if (attacker && !state.winner && ++attacker.score >= WINNING_SCORE) {
    state.winner = { name: attacker.name, wait: 120 };
  }
}

/** @type {(a: Point, b: Point) => number} */
const distanceBetween = (a, b) => Math.sqrt((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y));

/** @type {(body: Body, frames: number) => Point} */
const ahead = ({ x, y, vx, vy }, frames) => ({ x: x + vx * frames, y: y + vy * frames });

/** @param {Ship} ship */
const flee = (ship) => ({ x: ship.x * 2, y: ship.y * 2, thrust: true, fire: false });

/**
 * Where a bot points, and what it does when pointing there.
 * @param {State} state
 * @param {Ship} ship
 */
function attack({ ships, gem }, ship) {
  const enemies = Object.values(ships).filter(
    ({ id, hull, shield }) => id !== ship.id && hull > 0 && !shield,
  );
  const ranges = enemies.map((enemy) => distanceBetween(ship, enemy));
  const range = Math.min(...ranges);
  const enemy = enemies[ranges.indexOf(range)];
  if (!enemy || (gem.wait === 0 && isNear(ship, gem, range / 2)))
    return { ...gem, thrust: true, fire: false };
  const target = ahead({ ...enemy, vx: enemy.vx - ship.vx, vy: enemy.vy - ship.vy }, range / SHOT_SPEED);
  return { ...target, thrust: range > 240 || ship.shield > 0, fire: range < 420 };
}
