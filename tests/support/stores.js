// Both stores, opened directly, so that a test can plant a record or see what a server wrote.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { connect } from "node:net";
import { join } from "node:path";
import { nats, skip as lacksNats } from "../cluster/cluster.js";
import { folder, serve } from "./server.js";

/** A data folder's database, through the `sqlite3` command. A server must have made the file. */
export class SqliteStore {
  static skip = spawnSync("sqlite3", ["-version"]).error && !process.env.CI && "there is no sqlite3";

  static async create() {
    return new SqliteStore(folder());
  }

  constructor(data) {
    /** The options of `serve` that put a server on this store. */
    this.options = { data, args: [] };
    this.file = join(data, "thinwire.db");
  }

  /** `{value, revision}`, or `undefined` if there is no such record. */
  async get(kind, key) {
    const [row] = this.#query(
      `SELECT hex(value), revision FROM records WHERE kind = ${quote(kind)} AND key = ${quote(key)}`,
    );
    const [hex, revision] = row?.split("|") ?? [];
    return row && { value: Buffer.from(hex, "hex"), revision };
  }

  async put(kind, key, value) {
    const hex = Buffer.from(value).toString("hex");
    this.#query(`INSERT INTO records VALUES (${quote(kind)}, ${quote(key)}, 1, x'${hex}')
      ON CONFLICT DO UPDATE SET revision = revision + 1, value = excluded.value`);
  }

  async delete(kind, key) {
    this.#query(`DELETE FROM records WHERE kind = ${quote(kind)} AND key = ${quote(key)}`);
  }

  async keys(kind) {
    return this.#query(`SELECT key FROM records WHERE kind = ${quote(kind)} ORDER BY key`);
  }

  /** Fails every change to a stored record of this kind, until the returned function is called. */
  refuseChanges(kind) {
    this.#query(`CREATE TRIGGER refuse BEFORE UPDATE ON records WHEN old.kind = ${quote(kind)}
      BEGIN SELECT RAISE(FAIL, 'the test refuses this write'); END`);
    return () => this.#query("DROP TRIGGER refuse");
  }

  /** Fails every reading of a stored record of this kind, and every write, until the returned function is called. */
  refuseReads(kind) {
    const overflow = "abs(revision * 0 - 9223372036854775807 - 1)";
    this.#query(`ALTER TABLE records RENAME TO hidden; CREATE VIEW records AS
      SELECT kind, key, iif(kind = ${quote(kind)}, ${overflow}, revision) AS revision, value FROM hidden`);
    return () => this.#query("BEGIN; DROP VIEW records; ALTER TABLE hidden RENAME TO records; COMMIT");
  }

  #query(input) {
    const options = { input: `${input};`, encoding: "utf8", maxBuffer: Infinity };
    const output = execFileSync("sqlite3", ["-bail", "-cmd", ".timeout 5000", this.file], options);
    return output.split("\n").slice(0, -1);
  }
}

const quote = (text) => `'${text.replaceAll("'", "''")}'`;

const STREAM = "KV_thinwire-records";
const PREFIX = "$KV.thinwire-records.";

/** The first byte of a record says whether its value follows, or else where its parts are. */
const WHOLE = 0;

const TOMBSTONE = Buffer.from("\x010 1");

/** JetStream's error code for a subject that holds no message. */
const NO_MESSAGE = 10037;

/** The bucket of records on a nats-server. A node, or `restore`, must have made the bucket. */
export class JetStreamStore {
  static skip = lacksNats;

  /** `config` is the text of a nats.conf. */
  static async create(t, config) {
    return new JetStreamStore(await nats(t, config));
  }

  constructor(bus) {
    this.bus = bus;
    /** The options of `serve` that put a server on this store. */
    this.options = { args: ["--nats", bus.url] };
  }

  /** `{value, revision}`, or `undefined` if there is no such record. */
  async get(kind, key) {
    const head = await this.#message(PREFIX + entry(kind, key));
    if (!head || head.bytes.equals(TOMBSTONE)) return undefined;
    if (head.bytes[0] === WHOLE) return { value: head.bytes.subarray(1), revision: head.sequence };
    const [tag, count] = head.bytes.toString("utf8", 1).split(" ");
    const parts = [];
    for (let number = 0; number < Number(count); number++)
      parts.push(await this.#message(`${PREFIX}part.${entry(kind, key)}.${tag}.${number}`));
    // A part is missing when a newer value has replaced this one meanwhile.
    if (parts.includes(undefined)) return this.get(kind, key);
    return { value: Buffer.concat(parts.map(({ bytes }) => bytes)), revision: head.sequence };
  }

  async put(kind, key, value) {
    await this.#call(PREFIX + entry(kind, key), Buffer.concat([Buffer.of(WHOLE), Buffer.from(value)]));
  }

  async delete(kind, key) {
    await this.#api("PURGE", { filter: PREFIX + entry(kind, key) });
  }

  /** Leaves a record as a node does that dies halfway through deleting it. */
  async leaveTombstone(kind, key) {
    await this.#call(PREFIX + entry(kind, key), TOMBSTONE, "NATS/1.0\r\nKV-Operation: DEL\r\n\r\n");
  }

  async keys(kind) {
    const subjects = await this.#subjects(`${PREFIX}${kind}.*`);
    return subjects
      .map((subject) => `${Buffer.from(subject.split(".").at(-1).slice(1), "base64url")}`)
      .sort();
  }

  /** The stream as JSON: its configuration, and each subject's bytes in base64, in the order written. */
  async dump() {
    const messages = [];
    for (const subject of await this.#subjects(`${PREFIX}>`))
      messages.push({ subject, ...(await this.#message(subject)) });
    messages.sort((a, b) => a.sequence - b.sequence);
    return {
      config: (await this.#api("INFO", {})).config,
      messages: Object.fromEntries(messages.map(({ subject, bytes }) => [subject, bytes.toString("base64")])),
    };
  }

  /** Makes the stream from what `dump` returned. */
  async restore({ config, messages }) {
    await this.#api("CREATE", config);
    for (const [subject, base64] of Object.entries(messages))
      await this.#call(subject, Buffer.from(base64, "base64"));
  }

  async #subjects(filter) {
    return Object.keys((await this.#api("INFO", { subjects_filter: filter })).state.subjects ?? {});
  }

  async #message(subject) {
    const { message } = await this.#api("MSG.GET", { last_by_subj: subject });
    return message && { bytes: Buffer.from(message.data, "base64"), sequence: message.seq };
  }

  #api(operation, body) {
    return this.#call(`$JS.API.STREAM.${operation}.${STREAM}`, Buffer.from(JSON.stringify(body)));
  }

  async #call(subject, payload, headers) {
    const answer = JSON.parse(await natsRequest(this.bus.port, subject, payload, headers));
    assert.ok(!answer.error || answer.error.err_code === NO_MESSAGE, JSON.stringify(answer.error));
    return answer;
  }
}

const entry = (kind, key) => `${kind}.k${Buffer.from(key).toString("base64url")}`;

let requestCount = 0;

/** Calls JetStream's API on a bucket's stream, and returns the answer, which may be an `error`. */
export async function streamApi(bus, operation, bucket, body = {}) {
  const subject = `$JS.API.STREAM.${operation}.KV_thinwire-${bucket}`;
  return JSON.parse(await natsRequest(bus.port, subject, Buffer.from(JSON.stringify(body))));
}

/** Makes one request in the NATS client protocol, on a connection of its own, and returns the reply. */
async function natsRequest(port, subject, payload, headers = "") {
  const inbox = `_INBOX.test.${requestCount++}`;
  const socket = connect({ port, host: "127.0.0.1", noDelay: true, signal: AbortSignal.timeout(30_000) });
  const publish = headers
    ? `HPUB ${subject} ${inbox} ${headers.length} ${headers.length + payload.length}`
    : `PUB ${subject} ${inbox} ${payload.length}`;
  socket.write(`CONNECT {"verbose":false,"headers":true}\r\nSUB ${inbox} 1\r\n${publish}\r\n${headers}`);
  socket.write(Buffer.concat([payload, Buffer.from("\r\n")]));
  let received = "";
  for await (const chunk of socket.setEncoding("latin1")) {
    received += chunk;
    const header = /^MSG .* (\d+)\r\n/m.exec(received);
    if (!header) continue;
    const [start, length] = [header.index + header[0].length, Number(header[1])];
    if (received.length >= start + length)
      return Buffer.from(received.slice(start, start + length), "latin1");
  }
  throw new Error(`NATS did not answer on ${subject}: ${received}`);
}

export const STORES = Object.entries({ SQLite: SqliteStore, JetStream: JetStreamStore });

/** Starts a server on a store, with a log that `logLines` can read. It takes the options of `serve`. */
export function serveOn(t, store, { args = [], ...options } = {}) {
  const flags = [...store.options.args, "--guests", "native", "--log-format", "json", ...args];
  return serve(t, { ...store.options, ...options, args: flags });
}

/** What a server from `serveOn` has logged so far. */
export const logLines = (server) => server.stderr.split("\n").slice(0, -1).map(JSON.parse);
