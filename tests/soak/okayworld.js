// An okayworld instance of honest players, who check every hash, and the ways in which a visitor comes.

import { Player } from "../okayworld/client.js";
import { Flow, PROMPT } from "./ledger.js";
import { LANES } from "./visitors.js";

const PLAYERS = 3;

/** How many accounts the server needs. */
export const USERS = PLAYERS + LANES + 1;

export async function okayworld({ server, every, fail }) {
  const join = (user, instance) => Player.join(server.okayworld, `p${user}`, instance);
  const players = await Promise.all(Array.from({ length: PLAYERS }, (_, user) => join(user, "ledger")));
  const flows = ["command", "input"].map((kind) => new Flow(`okayworld ${kind}`, PROMPT, PLAYERS));
  const [command, input] = flows;

  players.forEach((player, me) => {
    // A player sends once a frame, so numbers are given out only as the frame leaves.
    const send = player.send.bind(player);
    let hasChanged = false;
    player.send = (messages) => {
      for (const message of messages) {
        if (message.k === "o") message.a = `${command.send(me)}`;
        if (message.k === "f" && hasChanged) message.i = player.input = `${input.send(me)}`;
      }
      hasChanged = false;
      send(messages);
    };
    player.on("message", ({ k, c, a, i }) => {
      const sender = players.findIndex(({ start }) => start.c === c);
      if (k === "o") command.receive(me, sender, Number(a));
      if (k === "f" && i) input.receive(me, sender, Number(i));
      player.messages.splice(0, player.messages.length - 1);
    });
    player.closed.then(() => fail(`okayworld's p${me} was closed: ${JSON.stringify(player.messages)}`));
    every(500, () => player.commands.push(["note", ""]));
    every(250, () => (hasChanged = true));
  });

  const seat = (player) => ({
    socket: player.socket,
    leave: () => player.leave(),
    // Little else reaches a player, and this is about all that the limits on chat allow.
    swamp: () => player.send({ k: "g", m: "x".repeat(1000) }),
  });
  return {
    name: "okayworld",
    flows,
    samples: [
      [{ k: "o", f: 1, o: "note", a: "text", s: 1 }],
      { k: "f", f: 1, i: "left" },
      { k: "g", m: "hello" },
    ].map((message) => JSON.stringify(message)),
    visit: async (lane) => seat(await join(PLAYERS + lane, "ledger")),
    open: async () => seat(await join(PLAYERS + LANES, "hooks")),
    check() {
      for (const { problems, hashesChecked } of players) {
        problems.forEach((problem) => fail(`okayworld: ${problem}`));
        if (!hashesChecked) fail("an okayworld player checked no hash");
      }
    },
    close: () => players.forEach((player) => player.leave()),
  };
}
