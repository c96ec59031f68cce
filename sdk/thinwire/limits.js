// The limits and timings of a session: first the server's, which docs/internals/protocol.md specifies, and
// then those that the SDK chooses in order to stay inside them.

/** The version of the protocol that these are for. */
export const VERSION = 1;

export const MAX_REQUEST_BYTES = 8192;
export const MAX_MESSAGE_BYTES = 16_384;
export const MAX_CHAT_BYTES = 1024;
export const MAX_DESYNC_STATE_BYTES = 2 ** 20;
export const MAX_JSON_DEPTH = 32;

/** The largest message that a compressed one may stand for. */
export const MAX_INFLATED_BYTES = 64 * 2 ** 20;

/** How many numbered messages may be unconfirmed. */
export const WINDOW = 1024;

/** How long a connection may be silent. A healthy one hears a pong every two seconds. */
export const SILENCE_MS = 10_000;

/** An idle connection is closed well before the server would time it out. */
export const IDLE_MS = 5000;

/**
 * A lobby request counts as 20 messages against the connection's flood limit. A connection is reused for only
 * this many, which leaves most of its burst for play.
 */
export const MAX_LOBBY_REQUESTS = 20;

/** How many of a page's clients are remembered guests. Further ones are new guests each time. */
export const MAX_REMEMBERED_GUESTS = 8;

/** Pings are frequent until the clock has settled. */
export const SETTLING_PING_MS = 200;
export const SETTLED_PING_MS = 2000;

/** With this many pings unanswered the link has stalled, and more would all arrive at once. */
export const STALLED_PINGS = 4;

/** Ids take one byte. The limit on control messages keeps fewer pings than this in flight. */
export const PING_IDS = 128;

/** The delay before a reconnection doubles from the first to the longest. */
export const FIRST_RETRY_MS = 100;
export const LONGEST_RETRY_MS = 2000;

/**
 * The least time to keep reconnecting. A seat's hold may be shorter, but it pauses while the server is down.
 */
export const GIVE_UP_MS = 120_000;

/**
 * How many confirmed messages can still be reported as undone: over ten seconds' worth at the highest rate.
 * As many final effects are remembered, so that a rewound room does not repeat them.
 */
export const MAX_HISTORY = 4096;

/** Making a checkpoint costs a copy, so it waits for this many rollbacks between two notices. */
export const ROLLBACKS_FOR_CHECKPOINT = 3;

/** No real notice moves the horizon this far, and running so many frames at once would hang the page. */
export const MAX_NOTICE_SECONDS = 10;

/**
 * Motion that is set within this fraction of a frame before a sample may be left for the next one. A game
 * loop whose calls fall now just before and now just after the samples is then still sampled evenly.
 */
export const SAMPLING_TOLERANCE = 0.25;

/**
 * A batch's lateness up to this much counts as uplink delay, so later batches leave sooner. More is a stall.
 */
export const MAX_LATENESS_MS = 20;

/** After a longer pause, the frames of motion that it skipped are not made up for. */
export const MAX_BEHIND_MS = 1000;

/** Browsers do not show packets, so messages that arrive this close together count as one. */
export const SAME_PACKET_MS = 1;
