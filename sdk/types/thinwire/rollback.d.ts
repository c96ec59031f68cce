export class Rollback {
  /**
   * @param {Seat} seat
   * @param {Welcome} welcome
   * @param {Rules | undefined} rules A game written in Rust has none that we could run.
   * @param {(frame: number, cause?: unknown) => void} onDesync
   */
  constructor(
    seat: Seat,
    { player, members, seed, declaration }: Welcome,
    rules: Rules | undefined,
    onDesync: (frame: number, cause?: unknown) => void,
  );
  predictor: Predictor;
  get fraction(): number;
  predict(): Run;
  /** @param {Record<string, unknown>} fields */
  setInput(fields: Record<string, unknown>): void;
  /**
   * @param {string} name
   * @param {unknown} value
   */
  command(name: string, value: unknown): void;
  /** Forgets what is held back, when the connection ends. A resume sends the whole input. */
  pause(): void;
  /** @param {Message} message */
  handle(message: Message): void;
  #private;
}
import { Predictor } from "./predictor.js";
import type { Run } from "./predictor.js";
import type { Message } from "./wire.js";
import type { Seat } from "./seat.js";
import type { Welcome } from "./wire.js";
import type { Rules } from "./sandbox.js";
