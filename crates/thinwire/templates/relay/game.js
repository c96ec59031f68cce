// A relay game has no rules on the server. This declares what each page streams to the others.
/** @type {import("/thinwire.js").RelayGame} */
export default {
  motion: { x: { position: 0.1 }, y: { position: 0.1 }, heading: { angle: 128 } },
};
