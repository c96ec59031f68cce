export default { options: { reversed: "flag" }, motion: { x: { position: 1 } } };
