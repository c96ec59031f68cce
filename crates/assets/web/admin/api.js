// The admin API, which docs/server/dashboard.md describes. Times are milliseconds since 1970.

/**
 * @typedef {{ id: string, name: string, present: boolean, spectator: boolean, owner: boolean }} Member
 * @typedef {Record<"dialect" | "id" | "name" | "game" | "owner", string> & { opened: number }} RoomHead
 * @typedef {{ keepsRuns?: boolean, running?: boolean }} NoitaRun
 * @typedef {RoomHead & NoitaRun & { capacity: number, members: Member[] } & Record<"protected" | "locked" | "unlisted" | "slowMotion", boolean>} Room
 * @typedef {{ id: string, name: string, reason: string }} Ban
 * @typedef {{ id: string, name: string } & Record<"account" | "guest" | "connected" | "banned", boolean>} FoundUser
 * @typedef {{ name: string, bytes: number, modified: number }} Recording
 *
 * @typedef {"packetsOut" | "messagesIn" | "bytesOut" | "bytesIn" | "meanDelayMs" | "p99DelayMs"} Rate
 * @typedef {Record<"at" | Rate, number> & Record<"cpu" | "lossOut" | "lossIn", number | null>} Point
 * @typedef {"rooms" | "connections" | "bytesOut" | "mergedBytes" | "trimmedBytes" | "replaced"} Count
 * @typedef {{ path: string, expected: string, found: string }} Difference
 * @typedef {{ name: string, frame: number, difference: Difference | null }} DesyncReport
 *
 * @typedef {object} Figures The metrics of one node.
 * @property {string} name
 * @property {string} version
 * @property {boolean} ready
 * @property {boolean} draining
 * @property {number} started
 * @property {number | null} residentBytes
 * @property {(Record<Count, number> & { webtransport: { connections: number, failures: number } })[]} dialects
 * @property {number} failedSaves
 * @property {number} gameFaults
 * @property {Record<"inTime" | "movedInputs" | "movedCommands" | "refusedCommands", number>} events
 * @property {number} slowCount
 * @property {{ dialect: string, id: string, name: string }[]} slowClients
 * @property {{ at: number, game: string, room: string, report: DesyncReport }[]} desyncs
 */

const TIMEOUT_MS = 15_000;

/**
 * Gets a list, or posts an action if there is a body. If the session has expired, it goes to the sign-in form,
 * which says so.
 * @param {string} route
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function call(route, body) {
  const response = await fetch(`${location.origin}/admin/api/${route}`, {
    signal: AbortSignal.timeout(TIMEOUT_MS),
    ...(body && {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(body),
    }),
  }).catch(() => {
    throw new Error("the server does not answer");
  });
  if (response.status === 401) location.replace("/admin?expired");
  const answer = await response.json().catch(() => undefined);
  if (!response.ok) throw new Error(answer?.error ?? `the server answered ${response.status}`);
  return answer;
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} value
 */
export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

/**
 * A count over all protocols of these nodes.
 * @param {Figures[]} nodes
 * @param {Count} count
 */
export const total = (nodes, count) => sum(nodes, (node) => sum(node.dialects, (traffic) => traffic[count]));
