/* global registerPlayset */

// Playsets whose state depends on every detail of what they are told, order and types included.

function absorb(digest, value) {
  const text = JSON.stringify(value);
  for (let i = 0; i < text.length; i++) digest = (digest * 31 + text.charCodeAt(i)) % 1000000007;
  return digest;
}

const limits = {
  getCommandLimits: () => ({ note: 3 }),
  getInputLengthLimit: () => 8,
  getArgumentLengthLimit: () => 16,
};

registerPlayset({
  ...limits,
  getName: () => "ledger",
  advanceGameState(state, connects, commands, inputs, disconnects) {
    state.frames++;
    state.digest = absorb(state.digest, [connects, commands, inputs, disconnects]);
    state.present += connects.length - disconnects.length;
    state.notes = [...state.notes, ...commands.map(({ a }) => a)].slice(-3);
  },
  hashGameState: (state) => `${state.frames}:${state.digest}`,
});

const record =
  (hook) =>
  (state, ...rest) =>
    void state.set("digest", absorb(state.get("digest"), [hook, rest]));

registerPlayset({
  ...limits,
  getName: () => "hooks",
  applyConnect: record("connect"),
  applyCommand: record("command"),
  applyControllerFrame: record("controller"),
  applyStateFrame: record("frame"),
  applyDisconnect: record("disconnect"),
  serializeGameState: (state) => `digest=${state.get("digest")}`,
  deserializeGameState: (text) => new Map([["digest", Number(text.split("=")[1])]]),
  hashGameState: (state) => state.get("digest") / 8,
});

registerPlayset({ getName: () => "still", advanceGameState() {} });

const faults = {
  throw: (state) => state.missing.field,
  loop(state) {
    for (state.turns = 0; ;) state.turns++;
  },
  hoard(state) {
    for (state.hoard = []; ;) state.hoard.push(new ArrayBuffer(1 << 24));
  },
  recurse: (state) => faults.recurse(state) + 1,
  // One call into the engine, which takes many seconds and cannot be interrupted.
  search: () => "a".repeat(4e6).indexOf("a".repeat(2e6) + "b"),
};

registerPlayset({
  getName: () => "faulty",
  getCommandLimits: () => Object.fromEntries(Object.keys(faults).map((name) => [name, 1])),
  advanceGameState: (state, _connects, commands) => commands.forEach(({ o }) => faults[o](state)),
});
