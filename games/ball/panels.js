// All that the page says in words: the score, the banner, and the lobby with its buttons.

import { showOptions } from "/thinwire-ui.js";
import { element, find, update } from "/assets/dom.js";
import { FRAME_RATE, MATCH_FRAMES, TOP_LEVEL } from "./game.js";
import { isComputer, leadingTeam, nextLevels, peopleOf, runnerOf, wouldBeRanked } from "./game.js";
import { TEAM_NAMES, nameOf } from "./teams.js";

/** @import { Room } from "/thinwire.js" */
/** @import { Runner, State } from "./game.js" */

/**
 * Returns a function to call with each state.
 * @param {Room<State>} room
 */
export function setUpPanels(room) {
  const toggleReady = () => room.command("ready", !room.state.people[room.me].ready);
  find("#ready").onclick = toggleReady;
  addEventListener("keydown", ({ code, target, repeat, ctrlKey, metaKey }) => {
    const isForGame = target === document.body && !repeat && !ctrlKey && !metaKey;
    if (code === "KeyR" && isForGame) toggleReady();
  });
  find("#options").onclick = () => showOptions(room);
  // A button that kept the focus would keep the keys from the page.
  find("#lobby").addEventListener("click", ({ target }) => /** @type {HTMLElement} */ (target).blur());
  find("#top").hidden = find("#lobby").hidden = false;

  return (/** @type {State} */ state) => {
    const { phase, goals, match, people } = state;
    if (document.body.dataset.phase !== phase) document.body.dataset.phase = phase;
    goals.forEach((count, team) => write(`#score .team${team}`, String(count)));
    write("#clock", clockOf(state));
    update(find("#banner"), bannerOf(room, state));
    write("#heading", headingOf(state));
    write("#ready", people[room.me].ready ? "Not ready" : match ? "Rematch" : "Ready");
    write("#stakes", stakesOf(state));
    const teams = [0, 1].map((team) => teamCard(room, state, team));
    update(find("#teams"), teams);
  };
}

/**
 * Replacing text that has not changed would still lay the page out again.
 * @param {`#${string}`} selector
 * @param {string} text
 */
function write(selector, text) {
  if (find(selector).textContent !== text) find(selector).textContent = text;
}

/** @type {(frames: number) => number} */
const secondsOf = (frames) => Math.ceil(frames / FRAME_RATE);

/** @param {State} state */
function clockOf({ clock }) {
  const seconds = secondsOf(Math.abs(MATCH_FRAMES - clock));
  const time = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  return clock > MATCH_FRAMES ? `+${time}` : time;
}

/** @type {(room: Room, state: State) => HTMLElement[]} */
function bannerOf(room, state) {
  const { phase, wait, clock, lastGoal } = state;
  /** @type {(title: string, team?: number, detail?: string) => HTMLElement[]} */
  const banner = (title, team, detail = "") => [
    element("div", { className: team === undefined ? "" : `team${team}` }, title),
    element("small", {}, detail),
  ];
  if (phase === "countdown") return lastGoal ? [] : banner(String(secondsOf(wait)));
  if (phase === "over") return banner(`${TEAM_NAMES[leadingTeam(state)]} wins`, leadingTeam(state));
  if (phase === "goal" && lastGoal) {
    const scorer = state.runners[lastGoal.runner];
    const name = nameOf(room, state, scorer);
    return banner("Goal!", lastGoal.team, scorer.team === lastGoal.team ? name : `in off ${name}`);
  }
  if (phase !== "play") return [];
  if (clock >= MATCH_FRAMES && clock < MATCH_FRAMES + 2 * FRAME_RATE)
    return banner("Overtime", undefined, "The next goal wins");
  const mine = runnerOf(state, room.me);
  return mine && isComputer(state, mine) ? banner("", undefined, "The computer plays until you move") : [];
}

/** @param {State} state */
function headingOf(state) {
  const { phase, people, wait, match, limit, map } = state;
  if (phase === "lobby" && Object.values(people).some(({ ready }) => ready))
    return `Starting in ${secondsOf(wait)} s`;
  return phase === "lobby" && match
    ? `${TEAM_NAMES[leadingTeam(state)]} won. Again?`
    : `First to ${limit} on ${map}`;
}

/** @param {State} state */
function stakesOf(state) {
  const isNext = state.phase === "lobby";
  if (isNext ? wouldBeRanked(state) : state.ranked) return "A win counts on the leaderboard.";
  const team = [0, 1].find((team) => peopleOf(state, team).length === 0);
  if (team === undefined) return "A friendly: it does not count on the leaderboard.";
  const level = (isNext ? nextLevels(state) : state.levels)[team];
  return `Against the computer at level ${level} of ${TOP_LEVEL}. Only wins against people count on the leaderboard.`;
}

/** @type {(room: Room, state: State, team: number) => HTMLElement} */
function teamCard(room, state, team) {
  /** @param {Runner} runner */
  const row = (runner) => {
    const person = state.people[runner.person];
    const isAway = room.members.get(runner.person)?.away;
    const note = isAway ? "away" : person?.wantsSwap ? "swap?" : person?.ready ? "ready" : "";
    const className = runner.person === room.me ? "me" : person ? "" : "muted";
    return element(
      "li",
      { className },
      element("bdi", {}, nameOf(room, state, runner)),
      element("small", {}, note),
    );
  };
  const isMine = runnerOf(state, room.me)?.team === team;
  const { wantsSwap } = state.people[room.me];
  const label = isMine ? "Stay" : peopleOf(state, team).length < 2 ? "Join" : "Swap";
  const button = element(
    "button",
    { ariaLabel: `${label} ${TEAM_NAMES[team]}`, hidden: isMine && !wantsSwap },
    label,
  );
  button.onclick = () => room.command("team", team);
  return element(
    "div",
    {},
    element("h3", { className: `team${team}` }, TEAM_NAMES[team], button),
    element("ul", {}, ...state.runners.filter((runner) => runner.team === team).map(row)),
  );
}
