// Two against two, with the computer in every place that no person has. Distances are in pitch units from the
// centre spot, speeds in units a frame, and times in frames. Team 0 defends the goal on the left.
//
// The parts, in order: the declaration, people, the match, movement, and the computer.

export const FRAME_RATE = 30;
export const RUNNER_RADIUS = 18;
export const BALL_RADIUS = 11;
export const POST_RADIUS = 6;
export const NET_DEPTH = 44;
/** Runners may cross the ball's wall by this much, so they can always get behind the ball. */
export const RUN_OFF = 32;
/** How long the kick is held for the hardest shot. */
export const FULL_CHARGE = 18;
export const MATCH_FRAMES = 180 * FRAME_RATE;
export const TOP_LEVEL = 5;

/** After the first player is ready, the others have this long. So someone who has dropped blocks nobody. */
const READY_FRAMES = 20 * FRAME_RATE;
/** The rules see a dropped player as one who holds no key. After this long the computer stands in. */
const IDLE_FRAMES = 5 * FRAME_RATE;
const REACH = RUNNER_RADIUS + BALL_RADIUS + 10;
const RUN_SPEED = 6.6;
const TAP_SPEED = 14;
const TOP_SPEED = 24;
/** The ball moves in parts of a frame, each shorter than its radius, so that it passes through nothing. */
const SUBSTEPS = 3;
/** The computer's level in a match between people. */
const FAIR_LEVEL = 3;

/**
 * @typedef {{ x: number, y: number }} Point
 * @typedef {Point & { vx: number, vy: number }} Body
 * @typedef {Record<"left" | "right" | "up" | "down" | "kick", boolean>} Keys
 *
 * @typedef {object} Pitch
 * @property {number} x Half its length.
 * @property {number} y Half its width.
 * @property {number} corner The radius of its corners.
 * @property {number} mouth Half the width of a goal.
 * @property {number} grip The share of the wanted change of speed that a runner makes in a frame.
 * @property {number} roll The share of its speed that the ball keeps in a frame.
 * @property {(Point & { radius: number })[]} bumpers
 *
 * @typedef {object} RunnerFields
 * @property {number} id Its index in `runners`.
 * @property {number} team
 * @property {number} person The id of whoever has it, or 0 for the computer.
 * @property {Keys} keys
 * @property {number} charge For how long the kick has been held.
 * @property {number} swing For how much longer it kicks a ball that comes within reach.
 * @property {number} recovery How long until it can kick again.
 * @typedef {Body & RunnerFields} Runner
 *
 * @typedef {object} Person
 * @property {number} id
 * @property {string} name
 * @property {string} user
 * @property {number} level How good their computer opponents are. It is saved.
 * @property {boolean} ready
 * @property {boolean} wantsSwap Whether they wait for a place in the other team.
 * @property {number} idle For how long they have held no key in play.
 * @property {number} played For how long they have played this match themselves.
 *
 * @typedef {object} State
 * @property {keyof typeof PITCHES} map
 * @property {number} limit The goals that win.
 * @property {"lobby" | "countdown" | "play" | "goal" | "over"} phase
 * @property {number} wait How much of the phase is left. It stands still in play, and until someone is ready.
 * @property {number} match How many have begun.
 * @property {number} clock Frames of play in this match. Past `MATCH_FRAMES`, the next goal wins.
 * @property {number[]} goals By team.
 * @property {boolean} ranked Whether the match counts on the leaderboard.
 * @property {number[]} levels The computer's, by team.
 * @property {{ team: number, runner: number } | null} lastGoal
 * @property {Record<number, Person>} people By player id.
 * @property {Runner[]} runners Always four.
 * @property {Body & { touchedBy: number }} ball `touchedBy` is a runner's id.
 */

/** @import { Context, RollbackGame } from "/thinwire.js" */

/** @type {Record<"grass" | "pinball" | "ice", Pitch>} */
export const PITCHES = {
  grass: { x: 410, y: 240, corner: 90, mouth: 100, grip: 0.24, roll: 0.977, bumpers: [] },
  pinball: {
    ...{ x: 400, y: 250, corner: 155, mouth: 95, grip: 0.24, roll: 0.98 },
    bumpers: [
      { x: 0, y: -150, radius: 36 },
      { x: 0, y: 150, radius: 36 },
      ...[-200, 200].flatMap((x) => [-125, 125].map((y) => ({ x, y, radius: 24 }))),
    ],
  },
  ice: { x: 450, y: 200, corner: 130, mouth: 70, grip: 0.1, roll: 0.987, bumpers: [] },
};

/** @type {Keys} */
const REST = { left: false, right: false, up: false, down: false, kick: false };

/** @type {RollbackGame<State>} */
export default {
  title: "Ball",
  maxPlayers: 4,
  frameRate: FRAME_RATE,
  options: { map: Object.keys(PITCHES), goals: [3, 5, 10, 1] },
  leaderboards: { wins: "sum" },
  input: { left: "flag", right: "flag", up: "flag", down: "flag", kick: "flag" },
  commands: { ready: { maxBytes: 5 }, team: { maxBytes: 1 } },

  setup: ({ options }) => ({
    map: options.map,
    limit: options.goals,
    phase: "lobby",
    wait: READY_FRAMES,
    match: 0,
    clock: 0,
    goals: [0, 0],
    ranked: false,
    levels: [FAIR_LEVEL, FAIR_LEVEL],
    lastGoal: null,
    people: {},
    runners: [0, 1, 2, 3].map((id) => ({ id, team: id % 2, person: 0, ...atKickOff(id) })),
    ball: { x: 0, y: 0, vx: 0, vy: 0, touchedBy: 0 },
  }),

  join(state, { id, name, user, saved }) {
    // Saved data outlives this version of the rules, so it is checked like any other input.
    const level = Number.isInteger(saved.level) ? clamp(saved.level, 1, TOP_LEVEL) : 1;
    state.people[id] = { id, name, user, level, ready: false, wantsSwap: false, idle: 0, played: 0 };
    fillPlaces(state);
  },

  leave(state, { id }) {
    delete state.people[id];
    for (const runner of state.runners) if (runner.person === id) runner.person = 0;
    fillPlaces(state);
  },

  step(state, context) {
    if (state.phase === "lobby") {
      // An argument can be any JSON value, so it is only ever compared.
      for (const { player, name, argument } of context.commands) {
        if (name === "ready") state.people[player].ready = argument === true;
        else if (argument === 0 || argument === 1) chooseTeam(state, state.people[player], argument);
      }
    }
    if (state.phase !== "countdown") {
      readKeys(state, context);
      move(state, context);
    }
    PHASES[state.phase](state, context);
  },

  listing: ({ phase, goals }) =>
    phase === "lobby" ? { open: true, phase } : { open: false, phase: "playing", score: goals.join("–") },

  bot(state, me, { random }) {
    const runner = runnerOf(state, me);
    if (state.phase !== "lobby") return { input: runner ? think(state, runner, random) : REST };
    const team = { name: "team", argument: random() < 0.5 ? 0 : 1 };
    return { commands: random() < 0.1 ? [random() < 0.3 ? team : { name: "ready", argument: true }] : [] };
  },
};

/** @type {(value: number, least: number, most: number) => number} */
const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

/** @type {(x: number, y: number) => number} */
const length = (x, y) => Math.sqrt(x * x + y * y);

/** @type {(a: Point, b: Point) => number} */
const distance = (a, b) => length(a.x - b.x, a.y - b.y);

/** @type {(from: Point, to: Point) => Point} A vector of length 1, even between equal points. */
const direction = (from, to) => {
  const apart = distance(from, to);
  return apart > 1e-9 ? { x: (to.x - from.x) / apart, y: (to.y - from.y) / apart } : { x: 0, y: 1 };
};

/** @type {(a: Point, b: Point) => number} */
const dot = (a, b) => a.x * b.x + a.y * b.y;

/** @type {(team: number) => number} The sign of `x` at the goal that a team attacks. */
const forward = (team) => 1 - 2 * team;

// People

/** @type {(state: State, id: number) => Runner | undefined} */
export const runnerOf = (state, id) => state.runners.find(({ person }) => person === id);

/** @type {(state: State, team: number) => Person[]} */
export const peopleOf = ({ runners, people }, team) =>
  runners.filter((runner) => runner.team === team && runner.person).map(({ person }) => people[person]);

/** @type {(state: State, runner: Runner) => boolean} */
export const isComputer = ({ people }, { person }) => !person || people[person].idle >= IDLE_FRAMES;

/** @type {(state: State, team: number) => Runner | undefined} */
const freeRunner = (state, team) => state.runners.find((runner) => runner.team === team && !runner.person);

/**
 * A newcomer takes over from the computer in the smaller team, also in the middle of a match. One who joins on
 * the frame that another leaves may find no place until `leave` has run.
 * @param {State} state
 */
function fillPlaces(state) {
  for (const { id } of Object.values(state.people)) {
    const runner = freeRunner(state, peopleOf(state, 1).length < peopleOf(state, 0).length ? 1 : 0);
    if (runner && !runnerOf(state, id)) runner.person = id;
  }
}

/**
 * To get into a full team takes someone there who wants to get out.
 * @param {State} state
 * @param {Person} person
 * @param {number} team
 */
function chooseTeam(state, person, team) {
  const from = runnerOf(state, person.id);
  person.wantsSwap = from !== undefined && from.team !== team;
  if (!from || !person.wantsSwap) return;
  const partner = peopleOf(state, team).find(({ wantsSwap }) => wantsSwap);
  const to = partner ? runnerOf(state, partner.id) : freeRunner(state, team);
  if (!to) return;
  [from.person, to.person] = [to.person, from.person];
  person.wantsSwap = false;
  if (partner) partner.wantsSwap = false;
}

/**
 * @param {State} state
 * @param {Context} context
 */
function readKeys(state, { inputs, random }) {
  const isPlaying = state.phase === "play";
  for (const runner of state.runners) {
    const person = state.people[runner.person];
    const { left, right, up, down, kick } = person ? inputs[person.id] : REST;
    if (left || right || up || down || kick) person.idle = 0;
    else if (person && isPlaying) person.idle++;

    if (!isPlaying || !isComputer(state, runner)) {
      runner.keys = { left, right, up, down, kick };
      if (isPlaying) person.played++;
    } else if (random() * TOP_LEVEL < state.levels[runner.team]) {
      // At a lower level the computer reacts less often.
      runner.keys = think(state, runner, random);
    }
  }
}

// The match

/** @type {Record<State["phase"], (state: State, context: Context) => void>} What each does after movement. */
const PHASES = {
  lobby(state, { random }) {
    const people = Object.values(state.people);
    const ready = people.filter((person) => person.ready).length;
    state.wait = ready ? state.wait - 1 : READY_FRAMES;
    if (ready && (ready === people.length || state.wait <= 0)) startMatch(state, random);
    else if (scoringTeam(state) !== undefined) centreBall(state);
  },

  countdown(state, { emit }) {
    if (state.wait % FRAME_RATE === 0) emit("count");
    if (--state.wait > 0) return;
    state.phase = "play";
    emit("whistle");
  },

  play(state, context) {
    const { goals, ball } = state;
    const team = scoringTeam(state);
    state.clock++;
    if (team !== undefined) {
      goals[team]++;
      Object.assign(state, {
        phase: "goal",
        wait: 2 * FRAME_RATE,
        lastGoal: { team, runner: ball.touchedBy },
      });
      context.emit("goal", { team, x: ball.x, y: ball.y }, team);
    } else if (isDecided(state)) endMatch(state, context);
    else if (state.clock === MATCH_FRAMES) context.emit("whistle");
  },

  goal(state, context) {
    if (--state.wait > 0) return;
    if (isDecided(state)) endMatch(state, context);
    else kickOff(state, FRAME_RATE, context.random);
  },

  over(state, { random }) {
    if (--state.wait > 0) return;
    kickOff(state, READY_FRAMES, random);
    state.phase = "lobby";
    for (const person of Object.values(state.people)) person.idle = 0;
  },
};

/** @type {(state: State) => boolean} */
const isDecided = ({ goals, limit, clock }) =>
  Math.max(...goals) >= limit || (clock >= MATCH_FRAMES && goals[0] !== goals[1]);

/** @type {(state: State) => number} */
export const leadingTeam = ({ goals }) => (goals[0] > goals[1] ? 0 : 1);

/** @type {(state: State) => number | undefined} */
const scoringTeam = ({ ball, map }) =>
  Math.abs(ball.x) < PITCHES[map].x + BALL_RADIUS ? undefined : ball.x > 0 ? 0 : 1;

/**
 * A match counts if it begins with people on both sides, and nobody plays against their own second tab. It
 * still counts if the losers walk out.
 * @param {State} state
 */
export function wouldBeRanked(state) {
  const [left, right] = [0, 1].map((team) => peopleOf(state, team).map(({ user }) => user));
  return left.length > 0 && right.length > 0 && !left.some((user) => right.includes(user));
}

/**
 * The computer's level in each team. Alone in a team it has the level of its best opponent, and their partner
 * is no better than that, so that the people decide the match.
 * @param {State} state
 */
export function nextLevels(state) {
  const hasPeople = [0, 1].map((team) => peopleOf(state, team).length > 0);
  if (hasPeople[0] === hasPeople[1]) return [FAIR_LEVEL, FAIR_LEVEL];
  const best = Math.max(...Object.values(state.people).map(({ level }) => level));
  return hasPeople.map((isPartner) => (isPartner ? Math.min(best, FAIR_LEVEL) : best));
}

/** @type {(state: State, random: () => number) => void} */
function startMatch(state, random) {
  Object.assign(state, { match: state.match + 1, clock: 0, goals: [0, 0], lastGoal: null });
  // A team in which nobody got ready may be left to the computer.
  const areBothThere = [0, 1].every((team) => peopleOf(state, team).some(({ ready }) => ready));
  Object.assign(state, { ranked: areBothThere && wouldBeRanked(state), levels: nextLevels(state) });
  for (const person of Object.values(state.people))
    Object.assign(person, { ready: false, wantsSwap: false, idle: 0, played: 0 });
  kickOff(state, 3 * FRAME_RATE, random);
}

/**
 * @param {State} state
 * @param {number} wait
 * @param {() => number} random
 */
function kickOff(state, wait, random) {
  Object.assign(state, { phase: "countdown", wait });
  centreBall(state);
  for (const runner of state.runners) Object.assign(runner, atKickOff(runner.id));
  // From fixed places, one rehearsed shot would score every time.
  const offset = 30 + 50 * random();
  for (const runner of state.runners.slice(0, 2)) runner.y = random() < 0.5 ? offset : -offset;
  // The team that has conceded starts nearer to the ball.
  if (state.lastGoal && !isDecided(state)) state.runners[1 - state.lastGoal.team].x *= 0.88;
}

/** @type {(state: State) => void} */
const centreBall = ({ ball }) => void Object.assign(ball, { x: 0, y: 0, vx: 0, vy: 0 });

/** @param {number} id */
function atKickOff(id) {
  const body = { x: -forward(id % 2) * (id < 2 ? 140 : 330), y: 0, vx: 0, vy: 0 };
  return { ...body, keys: { ...REST }, charge: 0, swing: 0, recovery: 0 };
}

/**
 * All that outlasts the room leaves the rules here.
 * @param {State} state
 * @param {Context} context
 */
function endMatch(state, { emit, save, score, report }) {
  const { map, goals, ranked, clock } = state;
  const winner = leadingTeam(state);
  Object.assign(state, { phase: "over", wait: 3 * FRAME_RATE });
  emit("end", { winner });
  const teams = [0, 1].map((team) => peopleOf(state, team));
  const users = teams.map((people) => people.map(({ user }) => user));
  report({ map, goals, winner, ranked, seconds: Math.round(clock / FRAME_RATE), teams: users });

  teams.forEach((people, team) => {
    // Someone who came late, or left most of the match to the computer, has earned nothing.
    const earners = people.filter(({ played }) => played >= clock / 2);
    for (const person of earners) {
      const isSecondTab = earners.find(({ user }) => user === person.user) !== person;
      if (ranked && team === winner && !isSecondTab) score(person.id, "wins", 1);
      if (ranked || teams[1 - team].length) continue;
      person.level = clamp(person.level + (team === winner ? 1 : -1), 1, TOP_LEVEL);
      save(person.id, { level: person.level });
    }
  });
}

// Movement

/**
 * @param {State} state
 * @param {Context} context
 */
function move(state, context) {
  const { runners, ball } = state;
  const pitch = PITCHES[state.map];
  for (const runner of runners) run(state, runner, pitch);
  for (let first = 0; first < runners.length; first++)
    for (let second = first + 1; second < runners.length; second++)
      collide(runners[first], runners[second], 2 * RUNNER_RADIUS, 0.5);
  kick(state, context);

  // Whoever is handled last has the last word on the ball, so the order changes with every frame.
  const order = context.frame % 2 ? [0, 1, 2, 3] : [1, 0, 3, 2];
  for (let part = 0; part < SUBSTEPS; part++) {
    const wasBetweenPosts = Math.abs(ball.y) <= pitch.mouth;
    ball.x += ball.vx / SUBSTEPS;
    ball.y += ball.vy / SUBSTEPS;
    const touching = order.filter((id) => collide(runners[id], ball, RUNNER_RADIUS + BALL_RADIUS, 0.8));
    ball.touchedBy = touching[0] ?? ball.touchedBy;
    if (touching.length > 1) squirt(ball, runners[touching[0]], 4 * (context.random() - 0.5));
    bounceBall(ball, pitch, wasBetweenPosts, context);
  }
  const keep = Math.min(pitch.roll, TOP_SPEED / (length(ball.vx, ball.vy) || 1));
  ball.vx *= keep;
  ball.vy *= keep;
}

/**
 * @param {State} state
 * @param {Runner} runner
 * @param {Pitch} pitch
 */
function run(state, runner, pitch) {
  const { left, right, up, down, kick } = runner.keys;
  const [x, y] = [Number(right) - Number(left), Number(down) - Number(up)];
  const pace = isComputer(state, runner) ? 0.6 + (0.4 * state.levels[runner.team]) / TOP_LEVEL : 1;
  // Winding up a hard shot costs speed.
  const speed = (RUN_SPEED * pace * (1 - (0.3 * runner.charge) / FULL_CHARGE)) / (length(x, y) || 1);
  runner.x += runner.vx += (x * speed - runner.vx) * pitch.grip;
  runner.y += runner.vy += (y * speed - runner.vy) * pitch.grip;
  keepInside(runner, pitch, RUNNER_RADIUS - RUN_OFF, 0);
  for (const bumper of pitch.bumpers) keepOutside(runner, bumper, bumper.radius + RUNNER_RADIUS, 0);

  // A tap that comes a little early still connects.
  runner.swing = kick ? 5 : Math.max(runner.swing - 1, 0);
  if (runner.recovery > 0) runner.recovery--;
  else if (kick) runner.charge = Math.min(runner.charge + 1, FULL_CHARGE);
  if (runner.swing === 0) runner.charge = 0;
}

/**
 * Kicks on one frame add up.
 * @param {State} state
 * @param {Context} context
 */
function kick({ runners, ball, map }, { emit, random }) {
  const kickers = runners.filter((it) => it.swing > 0 && it.recovery === 0 && distance(it, ball) < REACH);
  if (kickers.length === 0) return;
  ball.vx = ball.vy = 0;
  if (kickers.length > 1) squirt(ball, kickers[0], 2 * TAP_SPEED * (random() - 0.5));
  for (const runner of kickers) {
    const power = runner.charge / FULL_CHARGE;
    const speed = TAP_SPEED + (TOP_SPEED - TAP_SPEED) * power;
    const aim = aimOf(runner, ball, PITCHES[map]);
    ball.vx += aim.x * speed;
    ball.vy += aim.y * speed;
    ball.touchedBy = runner.id;
    Object.assign(runner, { charge: 0, swing: 0, recovery: 9 });
    // With the key, one runner's kick is never taken for another's that a rollback has undone.
    emit("kick", { x: ball.x, y: ball.y, power, team: runner.team }, runner.id);
  }
}

/**
 * A ball between two runners slips out sideways. Otherwise they could hold it there for ever.
 * @type {(ball: Body, runner: Runner, speed: number) => void}
 */
function squirt(ball, runner, speed) {
  const { x, y } = direction(runner, ball);
  push(ball, -y, x, 0, speed);
}

/**
 * Straight away from the runner. Eight directions are too few to aim well, so a near miss is bent inside the post.
 * @type {(runner: Runner, ball: Body, pitch: Pitch) => Point}
 */
function aimOf(runner, ball, pitch) {
  const away = direction(runner, ball);
  const x = forward(runner.team) * pitch.x;
  if ((x - ball.x) * away.x <= 0) return away;
  const inside = pitch.mouth - 2 * BALL_RADIUS;
  const onTarget = direction(ball, {
    x,
    y: clamp(ball.y + ((x - ball.x) * away.y) / away.x, -inside, inside),
  });
  return dot(away, onTarget) > 0.96 ? onTarget : away;
}

/**
 * @param {Body} ball
 * @param {Pitch} pitch
 * @param {boolean} wasBetweenPosts Otherwise a ball behind the line was squeezed through the wall.
 * @param {Context} context
 */
function bounceBall(ball, pitch, wasBetweenPosts, { emit }) {
  for (const [index, bumper] of pitch.bumpers.entries()) {
    if (!keepOutside(ball, bumper, bumper.radius + BALL_RADIUS, 1)) continue;
    const away = direction(bumper, ball);
    ball.vx += away.x * 6;
    ball.vy += away.y * 6;
    emit("bumper", { index }, index);
  }
  let impact;
  if (wasBetweenPosts && Math.abs(ball.x) > pitch.x) {
    const net = { x: pitch.x + NET_DEPTH, y: pitch.mouth, corner: 2 * BALL_RADIUS };
    keepInside(ball, net, BALL_RADIUS, 0.15);
  } else if (!wasBetweenPosts || Math.abs(ball.y) > pitch.mouth)
    impact = keepInside(ball, pitch, BALL_RADIUS, 0.8);
  const post = { x: Math.sign(ball.x) * pitch.x, y: Math.sign(ball.y || 1) * pitch.mouth };
  if (ball.x) impact ||= keepOutside(ball, post, POST_RADIUS + BALL_RADIUS, 0.8);
  if (impact && impact > 4) emit("bounce", { x: ball.x, y: ball.y, power: impact / TOP_SPEED });
}

/**
 * Parts two bodies that overlap, and returns whether they did.
 * @param {Body} a
 * @param {Body} b
 * @param {number} apart The distance at which they touch.
 * @param {number} share How much of the push goes to `b`, which is more if it is lighter.
 */
function collide(a, b, apart, share) {
  const overlap = apart - distance(a, b);
  if (overlap <= 0) return false;
  const { x, y } = direction(a, b);
  const closing = 1.3 * Math.max((a.vx - b.vx) * x + (a.vy - b.vy) * y, 0);
  push(a, -x, -y, overlap * (1 - share), closing * (1 - share));
  push(b, x, y, overlap * share, closing * share);
  return true;
}

/** @type {(body: Body, x: number, y: number, shift: number, speed: number) => void} Along a unit vector. */
function push(body, x, y, shift, speed) {
  body.x += x * shift;
  body.y += y * shift;
  body.vx += x * speed;
  body.vy += y * speed;
}

/**
 * Moves a body out of something fixed, along its normal, and returns the speed at which it hit.
 * @type {(body: Body, normal: Point, depth: number, bounce: number) => number}
 */
function rebound(body, { x, y }, depth, bounce) {
  const impact = Math.max(-(body.vx * x + body.vy * y), 0);
  push(body, x, y, depth, impact * (1 + bounce));
  return impact;
}

/** @type {(body: Body, centre: Point, radius: number, bounce: number) => number} */
function keepOutside(body, centre, radius, bounce) {
  const depth = radius - distance(body, centre);
  return depth > 0 ? rebound(body, direction(centre, body), depth, bounce) : 0;
}

/**
 * A box with round corners is all that lies within `corner` of a smaller box.
 * @type {(body: Body, box: Point & { corner: number }, margin: number, bounce: number) => number}
 */
function keepInside(body, { x, y, corner }, margin, bounce) {
  const nearest = { x: clamp(body.x, corner - x, x - corner), y: clamp(body.y, corner - y, y - corner) };
  const depth = distance(body, nearest) - (corner - margin);
  return depth > 0 ? rebound(body, direction(body, nearest), depth, bounce) : 0;
}

// The computer

/**
 * The keys that the computer holds. It has the same five as a person.
 * @param {State} state
 * @param {Runner} runner
 * @param {() => number} random
 * @returns {Keys}
 */
function think(state, runner, random) {
  const { ball, runners } = state;
  const pitch = PITCHES[state.map];
  const ahead = forward(runner.team);
  const goal = { x: ahead * pitch.x, y: (random() - 0.5) * 1.6 * pitch.mouth };
  /** @type {(it: Runner) => number} It is a long way round from the wrong side, and people get first call. */
  const effort = (it) =>
    distance(it, ball) + Math.max((it.x - ball.x) * ahead, 0) - (isComputer(state, it) ? 0 : 50);
  const partner = runners[(runner.id + 2) % 4];
  const target = effort(runner) <= effort(partner) ? attack(runner, ball, goal) : cover(ball, pitch, ahead);

  const shot = direction(runner, ball);
  const isClearance = ball.x * ahead < 0 && shot.x * ahead > 0.1;
  const isWorthKicking = isClearance || dot(shot, direction(ball, goal)) > 0.75;
  return { ...steer(runner, target, pitch), kick: isWorthKicking && distance(runner, ball) < 2.2 * REACH };
}

/**
 * Where to run so as to meet the ball from behind.
 * @type {(runner: Runner, ball: Body, goal: Point) => Point}
 */
function attack(runner, ball, goal) {
  const frames = Math.min(distance(runner, ball) / 12, 12);
  const soon = { x: ball.x + ball.vx * frames, y: ball.y + ball.vy * frames };
  const [line, approach] = [direction(soon, goal), direction(runner, soon)];
  const alignment = dot(line, approach);
  if (alignment > 0.8) return { x: soon.x - line.x * 12, y: soon.y - line.y * 12 };
  // From the wrong side it runs round the ball, and not through it.
  const wide = alignment > 0 ? 0 : line.x * approach.y > line.y * approach.x ? 44 : -44;
  return { x: soon.x - line.x * 42 + line.y * wide, y: soon.y - line.y * 42 - line.x * wide };
}

/**
 * Where to wait while the partner has the ball: between it and our goal.
 * @type {(ball: Body, pitch: Pitch, ahead: number) => Point}
 */
function cover(ball, pitch, ahead) {
  const home = -ahead * pitch.x;
  const share = ball.x * ahead > 0 ? 0.7 : 0.45;
  return { x: home + (ball.x - home) * share, y: ball.y * share };
}

/**
 * The keys that best turn a runner's speed towards a target, round any bumper in the way.
 * @type {(runner: Runner, target: Point, pitch: Pitch) => Omit<Keys, "kick">}
 */
function steer(runner, target, { grip, bumpers }) {
  const slide = 0.4 / grip;
  const drifted = { x: runner.x + runner.vx * slide, y: runner.y + runner.vy * slide };
  if (distance(drifted, target) < 6) return REST;
  let way = direction(drifted, target);
  for (const bumper of bumpers) {
    const at = direction(runner, bumper);
    if (distance(runner, bumper) > bumper.radius + 2 * RUNNER_RADIUS || dot(way, at) < 0.5) continue;
    way = at.x * way.y > at.y * way.x ? { x: -at.y, y: at.x } : { x: at.y, y: -at.x };
  }
  return { left: way.x < -0.38, right: way.x > 0.38, up: way.y < -0.38, down: way.y > 0.38 };
}
