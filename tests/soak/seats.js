// A player whose client dies over and over, and who reclaims the same seat with a new one.

import { connect } from "../../sdk/thinwire.js";
import { badLink } from "../support/bad-link.js";
import { until } from "../support/server.js";

export async function seats({ t, server, fail }) {
  const link = await badLink(t, server);
  const witness = await connect({ url: server.url });
  const room = await witness.create("count");
  const { code } = room;
  let client = await connect({ url: link.url });
  let seat = await client.join({ code });
  const { me } = seat;
  let reclaims = 0;
  room.on("leave", (_member, reason) => fail(`a held seat was freed: ${reason}`));

  /** The rules count the player's commands across all of its clients. */
  async function command() {
    seat.command("next", reclaims);
    const player = ({ final }) => final.state.players[me];
    await until(() => [room, seat].every((it) => player(it)?.last === reclaims), "a command from the seat");
    if (player(room).gaps) fail("a reclaimed seat lost its state, or a command was repeated");
  }

  async function dropAndReclaim() {
    // With the link down, the server does not hear that the old client has closed.
    link.down();
    await until(() => room.members.get(me)?.away, "the seat to be held");
    await client.close();
    link.up();
    client = await connect({ url: link.url, token: client.token });
    seat = await client.join({ code });
    if (seat.me !== me) throw new Error(`a player who had seat ${me} came back to seat ${seat.me}`);
    reclaims++;
  }

  return {
    async play({ pause }) {
      await command();
      while (await pause(1000)) {
        await dropAndReclaim();
        await command();
      }
    },
    check: () => `Seats: a new client reclaimed the same seat ${reclaims} times`,
    close: () => [client, witness].forEach((it) => it.close()),
  };
}
