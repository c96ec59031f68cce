// Draws the pitch and what is on it.

import { circle, label, polygon } from "/assets/play/canvas.js";
import { BALL_RADIUS, FULL_CHARGE, NET_DEPTH, PITCHES, POST_RADIUS, RUNNER_RADIUS, RUN_OFF } from "./game.js";
import { isComputer, runnerOf } from "./game.js";
import { drawSparks, shakeScreen } from "./sparks.js";
import { TEAM_COLORS, nameOf } from "./teams.js";

/** @import { Room } from "/thinwire.js" */
/** @import { Body, Pitch, Runner, State } from "./game.js" */

/** @typedef {{ scale: number, turn: number }} View `turn` is in quarters clockwise. */

const LOOKS = {
  grass: { ground: "#14532d", stripe: "#176034", line: "#d1fae5" },
  pinball: { ground: "#24164a", stripe: "#291a54", line: "#d8b4fe" },
  ice: { ground: "#17475f", stripe: "#1b506a", line: "#e0f2fe" },
};
const STRIPES = 11;
const MAX_NAME_LENGTH = 10;
const CENTRE = { x: 0, y: 0 };

/** @type {(name: string) => string} */
const shorten = (name) =>
  [...name].length > MAX_NAME_LENGTH ? `${[...name].slice(0, MAX_NAME_LENGTH - 1).join("")}…` : name;

/**
 * Fits the pitch to the canvas. On a tall one it is turned, so that our team plays upwards.
 * @type {(state: State, me: number, width: number, height: number) => View}
 */
export function viewOf(state, me, width, height) {
  const pitch = PITCHES[state.map];
  const [long, short] = [2 * (pitch.x + NET_DEPTH + 4), 2 * (pitch.y + RUN_OFF + 4)];
  const scale = Math.min(Math.max(width, height) / long, Math.min(width, height) / short);
  return { scale, turn: width >= height ? 0 : runnerOf(state, me)?.team ? 1 : -1 };
}

/** @type {(pen: CanvasRenderingContext2D, view: View, state: State, room: Room) => void} */
export function draw(pen, { scale, turn }, state, room) {
  const angle = (turn * Math.PI) / 2;
  pen.scale(scale, scale);
  shakeScreen(pen);
  pen.rotate(angle);
  drawPitch(pen, PITCHES[state.map], LOOKS[state.map]);
  // Names go under everything that moves, and stay upright.
  for (const runner of state.runners.filter(({ person }) => person)) {
    const name = runner.person === room.me ? "You" : shorten(nameOf(room, state, runner));
    pen.save();
    pen.translate(runner.x, runner.y);
    pen.rotate(-angle);
    label(pen, name, 0, -RUNNER_RADIUS - 14, Math.max(14, 10 / scale), "#ffffffd0");
    pen.restore();
  }
  for (const runner of state.runners) drawRunner(pen, runner, state, runner.person === room.me);
  drawBall(pen, state.ball);
  drawSparks(pen);
}

/** @type {(pen: CanvasRenderingContext2D, pitch: Pitch, look: typeof LOOKS.grass) => void} */
function drawPitch(pen, { x, y, corner, mouth, bumpers }, { ground, stripe, line }) {
  /** @param {number} margin */
  const outline = (margin) => {
    const path = new Path2D();
    path.roundRect(-x - margin, -y - margin, 2 * (x + margin), 2 * (y + margin), corner + margin);
    return path;
  };
  pen.fillStyle = `${ground}70`;
  pen.fill(outline(RUN_OFF));
  // Hard stops in a gradient make stripes that end at the round corners.
  const stripes = pen.createLinearGradient(-x, 0, x, 0);
  for (let index = 0; index < STRIPES; index++)
    for (const edge of [index, index + 1]) stripes.addColorStop(edge / STRIPES, index % 2 ? stripe : ground);
  Object.assign(pen, { fillStyle: stripes, strokeStyle: line, lineWidth: 3 });
  pen.fill(outline(0));
  pen.stroke(outline(0));
  circle(pen, CENTRE, 70, `${line}50`, 3);
  pen.fillRect(-1.5, -y, 3, 2 * y);

  TEAM_COLORS.forEach((color, team) => {
    const side = team ? 1 : -1;
    pen.beginPath();
    pen.roundRect(side * x, -mouth, side * NET_DEPTH, 2 * mouth, [0, 22, 22, 0]);
    Object.assign(pen, { fillStyle: `${color}55`, strokeStyle: color, lineWidth: 4 });
    pen.fill();
    pen.stroke();
    for (const y of [-mouth, mouth]) circle(pen, { x: side * x, y }, POST_RADIUS, "#fff");
  });
  for (const bumper of bumpers) {
    circle(pen, bumper, bumper.radius, "#831843");
    circle(pen, bumper, bumper.radius - 2, "#f9a8d4", 4);
    circle(pen, bumper, bumper.radius / 3, "#f9a8d4");
  }
}

/** @type {(pen: CanvasRenderingContext2D, runner: Runner, state: State, isMine: boolean) => void} */
function drawRunner(pen, runner, state, isMine) {
  pen.save();
  pen.translate(runner.x, runner.y);
  circle(pen, { x: 2, y: 3 }, RUNNER_RADIUS + 1, "#00000050");
  circle(pen, CENTRE, RUNNER_RADIUS, TEAM_COLORS[runner.team]);
  if (isMine) circle(pen, CENTRE, RUNNER_RADIUS - 1, "#fff", 4);
  if (runner.swing > 0) {
    // The ring closes as the shot gains power.
    pen.beginPath();
    pen.arc(0, 0, RUNNER_RADIUS + 7, 0, (2 * Math.PI * runner.charge) / FULL_CHARGE);
    Object.assign(pen, {
      strokeStyle: runner.charge === FULL_CHARGE ? "#fde047" : "#ffffffb0",
      lineWidth: 4,
    });
    pen.stroke();
  }
  // Everyone watches the ball. The computer has a visor in place of eyes.
  pen.rotate(Math.atan2(state.ball.y - runner.y, state.ball.x - runner.x));
  if (isComputer(state, runner)) polygon(pen, "#0b0e17", [4, -11], [11, -8], [11, 8], [4, 11]);
  else for (const y of [-5.5, 5.5]) circle(pen, { x: 7, y }, 3.2, "#0b0e17");
  pen.restore();
}

/** @type {(pen: CanvasRenderingContext2D, ball: Body) => void} */
function drawBall(pen, ball) {
  const { x, y, vx, vy } = ball;
  const speed = Math.hypot(vx, vy);
  if (speed > 7) {
    const [dx, dy] = [(-vy / speed) * BALL_RADIUS, (vx / speed) * BALL_RADIUS];
    const color = speed > 17 ? "#fde04790" : "#ffffff40";
    polygon(pen, color, [x + dx, y + dy], [x - dx, y - dy], [x - 3.5 * vx, y - 3.5 * vy]);
  }
  circle(pen, { x: x + 2, y: y + 3 }, BALL_RADIUS, "#00000050");
  circle(pen, ball, BALL_RADIUS, "#fff");
  // Two spots that swing with its place make it seem to roll.
  for (const phase of [0, 2.5])
    circle(
      pen,
      { x: x + 6 * Math.sin(x / 14 + phase), y: y + 5 * Math.sin(y / 14 + 1.7 * phase) },
      3,
      "#334155",
    );
}
