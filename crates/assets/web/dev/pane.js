// Makes an iframe of the side-by-side page a player of its own, although all of them share one origin.

import { leaveRooms } from "./simulated-socket.js";

/** @param {string} name What tells this iframe from the others. */
export function actAsPane(name) {
  const own = (/** @type {string} */ key) => (String(key).startsWith("thinwire.") ? `${key} ${name}` : key);
  const { getItem, setItem, removeItem } = Storage.prototype;
  Storage.prototype.getItem = function (/** @type {string} */ key) {
    return getItem.call(this, own(key));
  };
  Storage.prototype.setItem = function (/** @type {string} */ key, /** @type {string} */ value) {
    setItem.call(this, own(key), value);
  };
  Storage.prototype.removeItem = function (/** @type {string} */ key) {
    removeItem.call(this, own(key));
  };
  // A pane that is removed, or gets new rules, has left its room. Its seat must not be held.
  addEventListener("thinwire:remove", leaveRooms);
}
