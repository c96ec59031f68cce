// Plays matches of Ball without a server, and measures them.

import { FRAME_RATE, MATCH_FRAMES, PITCHES } from "../../games/ball/game.js";
import { loadGame } from "../../sdk/thinwire-testing.js";

export const game = await loadGame(new URL("../../games/ball", import.meta.url));

/** Steps until the phase is `phase`, calling `each` after every frame. It throws after 20 minutes. */
export function reach(room, phase, each) {
  for (const end = room.frame + 1200 * FRAME_RATE; room.state.phase !== phase; each?.()) {
    if (room.frame === end) throw new Error(`the phase is still ${room.state.phase}, and not ${phase}`);
    room.step();
  }
}

/** Has the players get ready, and waits for the whistle. */
export function start(room, players) {
  for (const player of players) player.command("ready", true);
  reach(room, "play");
}

/** The ball counts as stuck for as long as it stays within this distance of one point. */
const STUCK_WITHIN = 60;

/** Plays matches to three goals between computers of these levels, one for each seed, and sums them up. */
export function measure(map, levels, matches) {
  const sum = { wins: [0, 0], goals: 0, ownGoals: 0, quickGoals: 0, frames: 0, inCorners: 0, overtimes: 0 };
  const longest = { stuck: 0, match: 0 };
  const pitch = PITCHES[map];
  for (let seed = 1; seed <= matches; seed++) {
    const room = game.createRoom({ seed, options: { map } });
    const starter = room.join();
    start(room, [starter]);
    starter.leave();
    room.state.levels = levels;
    let anchor = { x: 0, y: 0, clock: 0 };
    let kickOff = 0;
    reach(room, "over", () => {
      const { ball, clock, phase, wait, lastGoal, runners } = room.state;
      if (phase === "countdown") kickOff = clock;
      if (phase === "goal" && wait === 1) {
        sum.ownGoals += Number(runners[lastGoal.runner].team !== lastGoal.team);
        sum.quickGoals += Number(clock - kickOff < 3 * FRAME_RATE);
      }
      if (phase !== "play") return;
      if (Math.hypot(ball.x - anchor.x, ball.y - anchor.y) > STUCK_WITHIN) anchor = { ...ball, clock };
      longest.stuck = Math.max(longest.stuck, clock - anchor.clock);
      if (Math.abs(ball.x) > 0.7 * pitch.x && Math.abs(ball.y) > 0.55 * pitch.y) sum.inCorners++;
    });
    const { state, results } = room;
    sum.wins[results[0].winner]++;
    sum.goals += state.goals[0] + state.goals[1];
    sum.frames += state.clock;
    sum.overtimes += Number(state.clock > MATCH_FRAMES);
    longest.match = Math.max(longest.match, state.clock);
  }
  const round = (value) => Number(value.toFixed(2));
  return {
    wins: sum.wins,
    goalsPerMinute: round((sum.goals * 60 * FRAME_RATE) / sum.frames),
    ownGoalShare: round(sum.ownGoals / sum.goals),
    kickOffGoalShare: round(sum.quickGoals / sum.goals),
    cornerShare: round(sum.inCorners / sum.frames),
    longestStuckSeconds: round(longest.stuck / FRAME_RATE),
    meanSeconds: round(sum.frames / matches / FRAME_RATE),
    longestSeconds: round(longest.match / FRAME_RATE),
    overtimes: sum.overtimes,
  };
}
