// The types of Thinwire's helper for drawing a rollback game.

/**
 * Returns a function to call each time you draw. That gives a copy of what `pick` takes from `room.state`,
 * with positions and angles between the last two frames, and with the jumps that rollbacks cause eased. An
 * object is followed by its key, or in an array by its `id`. Items with no `id` are left as they are.
 */
export function smoother<State, Picked>(
  room: { readonly state: State; readonly frame: number; readonly fraction: number },
  pick: (state: State) => Picked,
  options?: SmootherOptions,
): () => Picked;

export interface SmootherOptions {
  /** The fields that are coordinates: `x`, `y` and `z` by default. */
  positions?: readonly string[];
  /** The fields that are in radians, and turn the short way round: `angle` by default. */
  angles?: readonly string[];
  /** An object that moves further between two calls is drawn in its new place at once: 100 by default. */
  teleport?: number;
  /** The time in which a correction shrinks to 37%: 100 by default. With 0, nothing is eased. */
  easeMs?: number;
}
