// Runs one frame of a rollback game, for the predictor and for the replay page. It must agree with
// crates/rollback/src/simulation.rs.

import { copy } from "./sandbox.js";

/** @import { InputLayout } from "./input.js" */
/** @import { CallListener, Rules } from "./sandbox.js" */
/** @import { GameEvent, Participant } from "./wire.js" */

/**
 * A game's state and players at the start of `frame`.
 * @typedef {{ state: any, frame: number, players: Map<number, Participant> }} Run
 */

/**
 * Applies the game's rules to `run.state`. `run.players` has this frame's joiners, leavers and inputs.
 * @typedef {(run: Run, events: GameEvent[]) => void} Advance
 */

/** The order in which the events of one frame take effect. */
const RANK = { join: 0, saved: 1, owner: 1, command: 1, input: 2, leave: 3 };

/**
 * A copy that can be stepped without changing the original.
 * @type {(run: Run) => Run}
 */
export const copyRun = ({ state, frame, players }) => ({
  state: copy(state),
  frame,
  players: new Map(players),
});

/**
 * Moves `run` on by one frame.
 * @param {Run} run
 * @param {GameEvent[]} events The frame's events in order of arrival. They are sorted in place.
 * @param {Advance} advance
 */
export const step = (run, events, advance) => {
  const { players } = run;
  events.sort((a, b) => RANK[a.type] - RANK[b.type] || a.player - b.player);
  for (const event of events) {
    const player = players.get(event.player);
    if (event.type === "input" && player) players.set(event.player, { ...player, input: event.input });
    if (event.type === "owner" && player) players.set(event.player, { ...player, owner: true });
    if (event.type === "join") {
      players.set(event.player, { name: event.name, user: event.user, input: new Uint8Array() });
    }
  }
  advance(run, events);
  for (const event of events) if (event.type === "leave") players.delete(event.player);
  run.frame++;
};

/**
 * The players as the rules see them, by rising id.
 * @param {Run} run
 */
export const playersOf = ({ players }) =>
  [...players].map(([id, { name, user }]) => ({ id, name, user })).sort((a, b) => a.id - b.id);

/**
 * The owner as the rules know them, or 0 if nobody is in the game.
 * @param {Run} run
 * @param {{ id: number }[]} players Its `playersOf`.
 */
export const ownerOf = (run, players) =>
  (players.find(({ id }) => run.players.get(id)?.owner) ?? players[0])?.id ?? 0;

/**
 * Makes the `Advance` that decodes a frame's inputs and commands, and passes them to `rules`.
 * @param {Rules | undefined} rules A game written in Rust has none that can run here.
 * @param {{ seed: number, frameRate: number, layout: InputLayout, commandNames: string[] }} game
 * @param {{ record(frame: number): CallListener | undefined }} effects Takes the calls of each frame that is run.
 * @returns {Advance}
 */
export const advanceBy =
  (rules, { seed, frameRate, layout, commandNames }, effects) =>
  (run, events) => {
    /** @type {<Type extends string>(type: Type) => Extract<GameEvent, { type: Type }>[]} */
    const ofType = (type) => /** @type {any} */ (events.filter((event) => event.type === type));
    const players = playersOf(run);
    const frame = {
      seed,
      frameRate,
      frame: run.frame,
      players,
      owner: ownerOf(run, players),
      saved: Object.fromEntries(ofType("saved").map(({ player, json }) => [player, JSON.parse(json)])),
      joiners: ofType("join").map(({ player }) => player),
      leavers: ofType("leave").map(({ player }) => player),
      inputs: Object.fromEntries([...run.players].map(([id, { input }]) => [id, layout.unpack(input)])),
      commands: ofType("command").map(({ player, index, argument }) => ({
        player,
        name: commandNames[index],
        argument: JSON.parse(argument || "null"),
      })),
    };
    rules?.advance(run.state, frame, effects.record(run.frame));
  };
