export default { maxPlayers: 2, motion: { x: { position: 1 }, y: { position: 1 } } };
