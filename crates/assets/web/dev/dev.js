// The page of `thinwire dev`: several players side by side, each with its own simulated network conditions.

import { element, find } from "../dom.js";
import { reloadBots } from "./bots.js";
import { watch } from "./status.js";

const MAX_PLAYERS = 8;

/** conditions.js, in each player's page, reads these from its iframe's `dataset`. */
const SLIDERS = [
  { key: "delay", text: "Round trip", max: 1000, title: "Added to each round trip, half in each direction" },
  { key: "jitter", text: "Jitter", max: 300, title: "Each message is held up to this much longer" },
  {
    key: "stall",
    text: "Stalls",
    max: 4000,
    title: "Nothing gets through for this long, every five seconds",
  },
  {
    key: "loss",
    text: "Loss",
    max: 30,
    step: 1,
    unit: "%",
    title: "Packets lost in each direction. WebTransport repeats them soon, and a WebSocket stalls for each",
  },
];

const players = find("main");
const add = find("button#add");
let page = "";
let count = 0;

/** @param {Record<string, number>} conditions */
function addPlayer(conditions = {}) {
  const name = `Player ${++count}`;
  const frame = element("iframe", { src: page, title: name });
  frame.dataset.pane = name;
  const sliders = SLIDERS.map(({ key, text, max, step = 10, unit = " ms", title }) => {
    const range = {
      type: "range",
      max: String(max),
      step: String(step),
      value: String(conditions[key] ?? 0),
    };
    const input = element("input", { ...range, ariaLabel: text });
    const output = element("span");
    const apply = () => (output.textContent = `${(frame.dataset[key] = input.value)}${unit}`);
    input.oninput = apply;
    input.onpointerup = () => frame.contentWindow?.focus();
    apply();
    return element("label", { title }, text, output, input);
  });
  const drop = () => {
    frame.contentWindow?.dispatchEvent(new Event("thinwire:drop"));
    frame.contentWindow?.focus();
  };
  const remove = () => {
    frame.contentWindow?.dispatchEvent(new Event("thinwire:remove"));
    card.remove();
    add.disabled = false;
  };
  const tools = element(
    "div",
    { className: "row" },
    element("strong", {}, name),
    element("button", { onclick: drop, title: "Cuts the connection for five seconds" }, "Disconnect"),
    element("button", { onclick: remove }, "Remove"),
  );
  const card = element(
    "section",
    { className: "card player" },
    frame,
    element("footer", {}, tools, ...sliders),
  );
  frame.onload = () => {
    for (const type of ["focus", "blur"]) {
      frame.contentWindow?.addEventListener(type, () => card.classList.toggle("focused", type === "focus"));
    }
    const mayTakeFocus = document.activeElement === frame || document.activeElement === document.body;
    if (mayTakeFocus && (card.matches(".focused") || !card.previousSibling)) frame.contentWindow?.focus();
  };
  players.append(card);
  add.disabled = players.children.length >= MAX_PLAYERS;
}

add.onclick = () => addPlayer();

watch((game) => {
  const previousPage = page;
  page = `/games/${encodeURIComponent(game)}/`;
  document.title = `${game} · thinwire dev`;
  find("h1").textContent = game;
  find("a#alone").href = page;
  reloadBots(page);
  for (const { contentWindow } of players.querySelectorAll("iframe")) {
    contentWindow?.dispatchEvent(new Event("thinwire:remove"));
    contentWindow?.location.replace(page);
  }
  if (previousPage) return;
  addPlayer();
  addPlayer({ delay: 150, jitter: 20 });
});
