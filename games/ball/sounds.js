// A sound for each effect, made with Web Audio, and the button that mutes them.

import { find } from "/assets/dom.js";

const MUTED_KEY = "ball:muted";

/** @type {AudioContext | undefined} */
let audio;
let isMuted = false;

// A browser lets a page make sound only once the player has done something. A touch counts when it ends.
for (const type of ["keydown", "pointerup"])
  addEventListener(type, () => (audio ??= new AudioContext()).resume());

const button = find("button#sound");
try {
  isMuted = localStorage.getItem(MUTED_KEY) === "true";
} catch {
  // Where storage is blocked, the choice lasts for this visit.
}
button.ariaPressed = String(!isMuted);
button.onclick = () => {
  isMuted = !isMuted;
  button.ariaPressed = String(!isMuted);
  button.blur();
  try {
    localStorage.setItem(MUTED_KEY, String(isMuted));
  } catch {
    // As above.
  }
};

/**
 * Sounds a source, which fades to nothing.
 * @param {AudioScheduledSourceNode} source
 * @param {AudioNode} output The source, or the last of its filters.
 * @param {{ volume: number, seconds: number, start: number }} envelope
 */
function sound(source, output, { volume, seconds, start }) {
  const level = new GainNode(source.context, { gain: 0 });
  level.gain.setValueAtTime(0, start).linearRampToValueAtTime(volume, start + seconds / 30);
  level.gain.exponentialRampToValueAtTime(0.001, start + seconds);
  output.connect(level).connect(source.context.destination);
  source.start(start);
  source.stop(start + seconds);
}

/**
 * A note that glides between two frequencies.
 * @param {AudioContext} audio
 * @param {{ type?: OscillatorType, from: number, to?: number, volume: number, seconds: number, delay?: number }} note
 */
function tone(audio, { type = "sine", from, to = from, volume, seconds, delay = 0 }) {
  const start = audio.currentTime + delay;
  const oscillator = new OscillatorNode(audio, { type });
  oscillator.frequency.setValueAtTime(from, start).exponentialRampToValueAtTime(to, start + seconds);
  sound(oscillator, oscillator, { volume, seconds, start });
}

/**
 * Noise round a frequency: a slap if it is short, and a crowd if it is long.
 * @param {AudioContext} audio
 * @param {{ frequency: number, volume: number, seconds: number }} burst
 */
function noise(audio, { frequency, volume, seconds }) {
  const buffer = audio.createBuffer(1, Math.ceil(audio.sampleRate * seconds), audio.sampleRate);
  buffer.getChannelData(0).forEach((_, index, samples) => (samples[index] = Math.random() * 2 - 1));
  const source = new AudioBufferSourceNode(audio, { buffer });
  const filter = source.connect(new BiquadFilterNode(audio, { type: "bandpass", frequency, Q: 0.7 }));
  sound(source, filter, { volume, seconds, start: audio.currentTime });
}

/** @type {(audio: AudioContext, frequencies: number[]) => void} */
const fanfare = (audio, frequencies) =>
  frequencies.forEach((from, index) =>
    tone(audio, { type: "triangle", from, volume: 0.2, seconds: 0.5, delay: index * 0.11 }),
  );

/** @type {Record<string, (audio: AudioContext, data: any) => void>} By the effect's name. */
const SOUNDS = {
  kick(audio, { power }) {
    tone(audio, { from: 220 + 80 * power, to: 50, volume: 0.4 + 0.3 * power, seconds: 0.14 + 0.1 * power });
    noise(audio, { frequency: 1800, volume: 0.2 + 0.3 * power, seconds: 0.06 });
  },
  bounce: (audio, { power }) =>
    tone(audio, { type: "triangle", from: 260, to: 150, volume: 0.3 * power, seconds: 0.09 }),
  bumper: (audio, { index }) =>
    tone(audio, { type: "triangle", from: 520 + 65 * index, volume: 0.25, seconds: 0.3 }),
  count: (audio) => tone(audio, { from: 660, volume: 0.15, seconds: 0.15 }),
  whistle(audio) {
    // Two close notes beat against each other, like the pea in a whistle.
    for (const from of [2100, 2140]) tone(audio, { from, volume: 0.07, seconds: 0.6 });
  },
  goal(audio) {
    noise(audio, { frequency: 900, volume: 0.35, seconds: 2.4 });
    fanfare(audio, [392, 523, 659]);
  },
  end: (audio) => fanfare(audio, [523, 659, 784, 1047, 784, 1047]),
};

/** @type {(name: string, data: unknown) => void} */
export function playSound(name, data) {
  if (audio?.state === "running" && !isMuted) SOUNDS[name]?.(audio, data);
}
