// Plays as many players as the side-by-side page asks for, with the game's `bot`. They are in a worker, so
// that rules or a bot that never return cannot freeze the page.

import { connect } from "/thinwire.js";
import { driveBy } from "../play/drive.js";

/** @import { Room } from "/thinwire.js" */

const loaded = import(`${new URLSearchParams(location.search).get("page")}game.js`).then(
  ({ default: game }) => game,
);
loaded.then((game) => postMessage({ hasBot: typeof game.bot === "function" && !game.motion }));

/** @type {Room[]} */
let rooms = [];
let settled = Promise.resolve();

onmessage = ({ data: { code, count } }) => {
  settled = settled.then(async () => {
    const game = await loaded;
    const kept = rooms.filter((room) => room.code === code && room.status !== "closed").slice(0, count);
    for (const room of rooms) if (!kept.includes(room)) room.leave();
    rooms = kept;
    try {
      while (game.bot && rooms.length < count) rooms.push(await addBot(game, code));
    } catch (error) {
      postMessage({ failed: count - rooms.length, problem: `A bot cannot join: ${error}` });
    }
  });
};

/**
 * @param {any} game
 * @param {string} code
 */
async function addBot(game, code) {
  const client = await connect({ name: `Bot ${rooms.length + 1}`, remember: false });
  const room = await client.join({ code });
  const act = driveBy(game)(room);
  const timer = setInterval(
    () => {
      try {
        act();
      } catch (error) {
        clearInterval(timer);
        postMessage({ problem: `A bot has stopped: ${error}\n\`thinwire check\` says more.` });
      }
    },
    1000 / (game.frameRate ?? 30),
  );
  room.on("close", () => clearInterval(timer));
  return room;
}
