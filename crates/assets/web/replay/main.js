// The player of `thinwire replay --watch`: its clock and its controls.

import { loadRules } from "/thinwire/sandbox.js";
import { element, find, messageOf } from "../dom.js";
import { showGamePage } from "./game-page.js";
import { showMap } from "./map.js";
import { fetchRecording } from "./recording.js";
import { RelayTrack } from "./relay-track.js";
import { RollbackTrack } from "./rollback-track.js";

/** @import { Track } from "./recording.js" */

/** The most that playback advances in one animation frame, so that a hidden tab resumes where it was. */
const MAX_STEP_MS = 250;

const [stage, notice, stateText] = [find("#stage"), find("#notice"), find("#state")];
const [seek, inspect] = [find("input#seek"), find("input#inspect")];
const [speed, follow] = [find("select#speed"), find("select#follow")];
const [playButton, blank] = [find("button#play"), find("#blank")];

async function start() {
  const { header, entries } = await fetchRecording("/recording");
  const { title = header.game, frameRate = 30 } = header.declaration;
  document.title = `${title} replay`;
  find("#title").textContent = [title, header.room, new Date(header.started).toLocaleString()].join(" · ");
  if (header.kind === "relay") {
    const track = new RelayTrack(header, entries);
    return play(track, frameRate, showMap(stage, track));
  }
  const track = new RollbackTrack(header, entries, await loadRules(header.source));
  const draw = await showGamePage(stage, track, header);
  if (!draw) stage.hidden = inspect.checked = inspect.disabled = true;
  play(track, frameRate, draw);
}

/**
 * @param {Track} track
 * @param {number} frameRate
 * @param {(followed: number, position: number) => string | undefined} [draw] Returns why it drew nothing, if so.
 */
function play(track, frameRate, draw) {
  let [position, isPlaying, before] = [track.first, true, performance.now()];
  const goTo = (/** @type {number} */ frame) =>
    (position = Math.min(Math.max(frame, track.first), track.last));
  const clock = (/** @type {number} */ frame) => {
    const seconds = Math.floor((frame - track.first) / frameRate);
    return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  };

  follow.append(...[...track.names].map(([id, name]) => element("option", { value: String(id) }, name)));
  seek.oninput = () => goTo(seek.valueAsNumber);
  playButton.onclick = () => {
    isPlaying = !isPlaying;
    if (isPlaying && position >= track.last) goTo(track.first);
  };
  addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const jump = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    // The space bar presses a button, ticks a box and opens a menu by itself.
    const takesSpace = [playButton, inspect, speed, follow].some((control) => control === event.target);
    if (jump) goTo(Math.floor(position) + jump * (isPlaying ? 5 * frameRate : 1));
    else if (event.key === " " && !takesSpace) playButton.click();
    else return;
    event.preventDefault();
  });

  requestAnimationFrame(function paint() {
    const now = performance.now();
    const elapsedMs = isPlaying ? Math.min(now - before, MAX_STEP_MS) : 0;
    before = now;
    const isSeeking = Math.floor(position) !== track.frame;
    track.seek(
      goTo(position + (elapsedMs / 1000) * frameRate * Number(speed.value)),
      isPlaying && !isSeeking,
    );
    isPlaying &&= position < track.last;
    setText(blank, draw?.(Number(follow.value), position) ?? "");

    Object.assign(seek, { min: track.first, max: track.last, value: Math.floor(position) });
    stateText.hidden = !inspect.checked;
    if (inspect.checked) setText(stateText, JSON.stringify(track.state, null, 2));
    setText(playButton, isPlaying ? "Pause" : "Play");
    setText(find("#time"), `${clock(track.frame)} / ${clock(track.last)} · frame ${track.frame}`);
    setText(notice, track.notice ?? "");
    requestAnimationFrame(paint);
  });
}

/**
 * Leaves text that has not changed alone, so that it can be selected.
 * @param {HTMLElement} parent
 * @param {string} text
 */
function setText(parent, text) {
  if (parent.textContent !== text) parent.textContent = text;
}

start().catch((error) => (notice.textContent = `Cannot play this recording: ${messageOf(error)}`));
