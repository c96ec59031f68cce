// The bounds on delay, memory and WebTransport that a soak must keep.

/** What the clients' own turn on the CPU may add to a documented wait, in milliseconds. */
export const SLACK_MS = 20;

/** A 99th percentile of fewer arrivals is only their maximum. */
const MIN_COUNT = 1000;

/** Rooms, held seats and the allocator's pools fill up for the first minute or so. */
export const MIN_SECONDS_FOR_MEMORY = 240;
const GROWTH = 1.05;

export function tooSlow(flows, slackMs = SLACK_MS) {
  return flows.flatMap((flow) => {
    const rank = flow.count < MIN_COUNT ? "p50" : "p99";
    const bound = flow.limitMs + slackMs;
    return flow[rank] > bound ? [`${flow.name}: ${rank} is ${flow[rank].toFixed(1)} ms, over ${bound}`] : [];
  });
}

/** The least memory in each quarter of the run. A leak raises that, and a password being checked does not. */
export function quarters(samples) {
  return [0, 1, 2, 3].map((quarter) => {
    const part = samples.slice((samples.length * quarter) / 4, (samples.length * (quarter + 1)) / 4);
    return Math.min(...part.map(({ mib }) => mib));
  });
}

/** `thinwire load` needs up to about five seconds to seat its players and open their sessions. */
const SESSIONS_OPEN_SECONDS = 8;

/** From then on, every sample must find all these players on WebTransport, and more datagrams than the last. */
export function offWebTransport(samples, players) {
  const start = samples[0]?.seconds;
  // The players may already be leaving at the very end.
  const end = samples.at(-1)?.seconds - 0.5;
  const judged = samples.filter(({ seconds }) => seconds >= start + SESSIONS_OPEN_SECONDS && seconds < end);
  const bad = judged.find(
    ({ webTransport, datagrams }, index) =>
      webTransport !== players || datagrams === judged[index - 1]?.datagrams,
  );
  if (!bad) return [];
  const when = `at ${Math.round(bad.seconds - start)} s`;
  return [
    `${when}, ${bad.webTransport} of ${players} players were on WebTransport, after ${bad.datagrams} datagrams`,
  ];
}

export function growth(samples) {
  const [, second, , last] = quarters(samples);
  return last > second * GROWTH ? [`memory grew from ${second.toFixed(1)} to ${last.toFixed(1)} MiB`] : [];
}
