// types.test.js compiles this against the package. Every line under a `@ts-expect-error` must be refused.

import { type Client, type Room, connect } from "thinwire";
import { type ContextOf, type RoomOf, type StateOf, defineGame } from "thinwire/game";
import { loadGame } from "thinwire/testing";
import { enter } from "thinwire/ui";

/** Compiles only if the value's type is exactly `Expected`. It refuses `any`. */
declare function typeOf<Actual>(value: Actual): {
  is: <Expected>(
    ...proof: (<T>() => T extends Actual ? 1 : 2) extends <T>() => T extends Expected ? 1 : 2 ? [] : [never]
  ) => void;
};
// @ts-expect-error The check itself can fail.
typeOf(JSON.parse("1")).is<number>();

const game = defineGame({
  input: { run: "flag", aim: { angle: 64 }, power: { range: [0, 3] } },
  commands: {
    jump: { perFrame: 2 },
    say: { accepts: (text) => typeof text === "string" },
    pick: { accepts: (team: unknown): team is "red" | "blue" => team === "red" || team === "blue" },
  },
  options: { map: ["classic", "big"], limit: { range: [1, 10] }, fog: "flag" },
  leaderboards: { wins: "sum", lap: "lowest" },
  effects: {} as { kick: { by: number }; whistle: null },
  saved: {} as { hat: string },

  setup({ options }) {
    typeOf(options.map).is<"classic" | "big">();
    typeOf(options.limit).is<number>();
    typeOf(options.fog).is<boolean>();
    // @ts-expect-error
    options.mode;
    return { count: 0, names: [] as string[] };
  },

  join(state, { name, saved }) {
    state.names.push(name);
    typeOf(saved.hat).is<string | undefined>();
    // @ts-expect-error
    saved.shoes;
  },

  step(state, context) {
    const { inputs, commands, emit, save, score } = context;
    typeOf(state.count).is<number>();
    // @ts-expect-error
    state.missing = 1;
    typeOf(inputs[1].run).is<boolean>();
    typeOf(inputs[1].aim).is<number>();
    // @ts-expect-error
    inputs[1].walk;
    for (const { name, argument } of commands) {
      if (name === "say") typeOf(argument).is<string>();
      if (name === "pick") typeOf(argument).is<"red" | "blue">();
      if (name === "jump") typeOf(argument).is<unknown>();
      // @ts-expect-error
      if (name === "duck") return;
    }
    emit("kick", { by: 1 }, "key");
    emit("whistle");
    // @ts-expect-error
    emit("kick");
    // @ts-expect-error
    emit("kick", { by: "me" });
    // @ts-expect-error
    emit("boom");
    save(1, { hat: null });
    // @ts-expect-error
    save(1, { hat: 1 });
    score(1, "lap", 3);
    // @ts-expect-error
    score(1, "losses", 1);
    inAnotherFile(state, context);
  },

  listing: (state) => ({ open: state.count < 3 }),
  bot: (state, me, { random }) => ({
    input: { run: random() < state.count + me },
    commands: [{ name: "jump" }, { name: "pick", argument: "red" }],
  }),
});

function inAnotherFile(state: StateOf<typeof game>, { inputs }: ContextOf<typeof game>) {
  typeOf(state.names).is<string[]>();
  typeOf(inputs[1].power).is<number>();
}

const step = () => {};
const say = { accepts: (text: unknown) => typeof text === "string" };
// @ts-expect-error
defineGame({ input: { run: "flag" }, step, bot: () => ({ input: { run: 1 } }) });
// @ts-expect-error
defineGame({ commands: { say }, step, bot: () => ({ commands: [{ name: "say" }] }) });
// @ts-expect-error
defineGame({ commands: { say }, step, bot: () => ({ commands: [{ name: "shout", argument: "" }] }) });
// @ts-expect-error
defineGame({ step, bot: () => ({ input: { run: true } }) });
// @ts-expect-error
defineGame({ step, bot: () => ({ commands: [{ name: "jump" }] }) });
// @ts-expect-error
defineGame({ input: { run: "flags" }, step });
// @ts-expect-error
defineGame({ leaderboards: { wins: "most" }, step });
// @ts-expect-error
defineGame({ maxPlayer: 4, step });
// @ts-expect-error
defineGame({ input: {} });
const bare = defineGame({ step });

export async function page() {
  const client = await connect<typeof game>();
  const room = await client.join("duel", { options: { map: "big" } });
  typeOf(room.state.count).is<number>();
  typeOf(room.final.state.names).is<string[]>();
  typeOf(room.info.options.map).is<"classic" | "big">();
  room.setInput({ run: true, aim: 1 });
  room.command("jump");
  room.command("say", "hello");
  // @ts-expect-error
  room.setInput({ run: 1 });
  // @ts-expect-error
  room.setInput({ walk: true });
  // @ts-expect-error
  room.command("duck");
  // @ts-expect-error
  room.command("say");
  // @ts-expect-error
  room.command("pick", "green");
  // @ts-expect-error
  client.create("duel", { options: { map: "small" } });
  // @ts-expect-error
  client.join("duel", { options: { mode: 1 } });
  typeOf((await client.leaderboard("duel", "wins")).total).is<number>();
  // @ts-expect-error
  client.leaderboard("duel", "losses");
  // @ts-expect-error
  (await enter<typeof game>()).client.leaderboard("duel", "losses");
  // @ts-expect-error A state's type is not a game's.
  connect<{ count: number }>();

  room.on("effect", ({ name, data, frame }) => {
    if (name === "kick") typeOf(data.by + frame).is<number>();
    else typeOf(data).is<null>();
  });
  // @ts-expect-error
  room.on("effectFinal", ({ name }) => name === "boom");
  // @ts-expect-error Not every effect has that.
  room.on("effectUndone", ({ data }) => data.by);

  const entered: RoomOf<typeof game> = await enter<typeof game>({ options: { fog: true } });
  typeOf((await enter<typeof game>()).state.count).is<number>();
  typeOf((await enter<{ count: number }>()).state.count).is<number>();
  typeOf((await enter()).state).is<any>();
  // @ts-expect-error
  enter<typeof game>({ options: { fog: 1 } });
  // @ts-expect-error
  (await enter<typeof game>()).command("duck");
  // @ts-expect-error A game with no inputs takes none.
  (await enter<typeof bare>()).setInput({ run: true });

  // Code that takes any room or client takes these too.
  const anyRooms: Room<{ count: number }>[] = [room, entered, await enter<{ count: number }>()];
  const anyClient: Client = client;
  return [anyRooms, anyClient];
}

export async function unitTest() {
  const room = (await loadGame<typeof game>("game.ts")).createRoom({ options: { limit: 2 } });
  const player = room.join({ saved: { hat: "crown" } });
  typeOf(room.state.count).is<number>();
  typeOf(player.scores.wins).is<number | undefined>();
  for (const { name, data } of room.effects) if (name === "kick") typeOf(data.by).is<number>();
  // @ts-expect-error
  player.command("say", 1);
  // @ts-expect-error
  player.setInput({ walk: true });
  // @ts-expect-error
  room.join({ saved: { hat: 1 } });
}

// What a program without `defineGame` may have written, in ways that new type parameters could break.
export async function untyped<State>(client: Awaited<ReturnType<typeof connect>>, name: string) {
  const room: Room<State> = await client.join<State>(name);
  const state: State = room.state;
  const inferred: Room<State> = await client.create(name);
  room.command(name, state);
  room.setInput({ [name]: 1 });
  // @ts-expect-error
  room.setInput({ [name]: "text" });
  const mock: Pick<Room, "command" | "setInput"> = { command: (name) => void name.length, setInput() {} };
  const join: Client["join"] = async (target) => (target ? (inferred as Room) : Promise.reject());
  const fake: typeof connect = async () => ({ ...client, join }) as Client;
  return [mock, fake];
}
