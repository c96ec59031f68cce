// Drawing between a rollback game's frames, and easing its corrections. docs/games/sdk.md is its reference,
// and thinwire-smooth.d.ts its types.

/**
 * One smoothed field of one object. It is drawn at `value - step * (1 - fraction) + error`.
 * @typedef {object} Track
 * @property {number} value In the latest state.
 * @property {number} step Its movement in the frame that led to that state.
 * @property {number} speed The size of its latest change per frame, any correction included.
 * @property {number} error What is left to ease of earlier corrections.
 */

/**
 * What is remembered of one object or array of the state.
 * @typedef {{ tracks: Map<string, Track>, children: Map<unknown, Memory> }} Memory
 */

/**
 * How the room has moved on since the last draw.
 * @typedef {{ frames: number, fraction: number, wasRolledBack: boolean, decay: number }} Progress
 */

/** After a longer pause, as in a hidden tab, nobody remembers where things were. */
const MAX_PAUSE_MS = 500;

const TAU = 2 * Math.PI;

/** @type {typeof import("./thinwire-smooth.js").smoother} */
export function smoother(room, pick, options = {}) {
  const { positions = ["x", "y", "z"], angles = ["angle"], teleport = 100, easeMs = 100 } = options;
  if (typeof pick !== "function") throw new TypeError("smoother takes a room, and a function of its state");
  for (const [name, value] of Object.entries({ positions, angles }))
    if (!Array.isArray(value)) throw new TypeError(`${name} must be an array of field names`);
  for (const [name, value] of Object.entries({ teleport, easeMs }))
    if (typeof value !== "number" || !(value >= 0)) throw new TypeError(`${name} must be 0 or more`);

  /**
   * Returns a copy of `thing` to draw, and what to remember of it.
   * @param {any} thing
   * @param {Memory | undefined} before
   * @param {Progress} progress
   * @returns {[any, Memory]}
   */
  function visit(thing, before, progress) {
    /** @type {Memory} */
    const memory = { tracks: new Map(), children: new Map() };
    if (typeof thing !== "object" || thing === null) return [thing, memory];
    const isArray = Array.isArray(thing);
    const drawn = isArray ? [...thing] : { ...thing };

    const changeOf = (/** @type {string} */ field) =>
      thing[field] - (before?.tracks.get(field)?.value ?? NaN);
    if (Math.hypot(...positions.map((field) => changeOf(field) || 0)) > teleport) before = undefined;
    for (const field of [...positions, ...angles].filter((field) => Number.isFinite(thing[field]))) {
      const turns = angles.includes(field) ? Math.round(changeOf(field) / TAU) : 0;
      const track = follow(before?.tracks.get(field), thing[field], changeOf(field) - turns * TAU, progress);
      memory.tracks.set(field, track);
      drawn[field] = track.value - track.step * (1 - progress.fraction) + track.error;
    }

    for (const [key, child] of Object.entries(thing)) {
      // An index says nothing of which item this is, since items come and go.
      const id = isArray ? child?.id : key;
      if (typeof child !== "object" || id === undefined) continue;
      const [copy, remembered] = visit(child, before?.children.get(id), progress);
      drawn[key] = copy;
      memory.children.set(id, remembered);
    }
    return [drawn, memory];
  }

  /** @type {{ state: unknown, frame: number, time: number, memory: Memory } | undefined} */
  let last;
  return () => {
    const { state, frame, fraction } = room;
    const time = performance.now();
    const elapsedMs = time - (last?.time ?? -Infinity);
    const [drawn, memory] = visit(pick(state), elapsedMs > MAX_PAUSE_MS ? undefined : last?.memory, {
      frames: frame - (last?.frame ?? frame),
      fraction,
      // Prediction changes the state in place, so a different object means that there was a rollback.
      wasRolledBack: state !== last?.state,
      decay: easeMs && Math.exp(-elapsedMs / easeMs),
    });
    last = { state, frame, time, memory };
    return drawn;
  };
}

/**
 * Splits a number's change into movement, which is shown over one frame, and a correction, which is eased.
 * @param {Track | undefined} track
 * @param {number} value
 * @param {number} change
 * @param {Progress} progress
 * @returns {Track}
 */
function follow(track, value, change, { frames, wasRolledBack, decay }) {
  if (!track) return { value, step: 0, speed: 0, error: 0 };
  if (frames <= 0) return { ...track, value, error: (track.error - change) * decay };
  const speed = Math.abs(change) / frames;
  // A rollback that comes with a new frame mixes the two. Whatever exceeds the earlier speed is the
  // correction.
  const step = Math.sign(change) * (wasRolledBack ? Math.min(speed, track.speed) : speed);
  return { value, step, speed, error: (track.error - (change - step * frames)) * decay };
}
