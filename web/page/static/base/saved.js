// What the browser keeps for the page. Where storage is forbidden, it lasts until a reload.

/** @type {Map<string, string>} */
const inMemory = new Map();

/** Daemons behind one proxy share an origin, but not a token. @param {string} name */
const keyOf = (name) => `bankwatch ${location.pathname} ${name}`;

/** Empty if there is none. @param {string} name */
export function recall(name) {
  try {
    return sessionStorage.getItem(keyOf(name)) ?? localStorage.getItem(keyOf(name)) ?? '';
  } catch {
    return inMemory.get(name) ?? '';
  }
}

/** @param {string} name @param {string} value Empty to forget it @param {boolean} beyondTab */
export function save(name, value, beyondTab) {
  inMemory.set(name, value);
  try {
    for (const storage of [sessionStorage, localStorage]) storage.removeItem(keyOf(name));
    if (value) (beyondTab ? localStorage : sessionStorage).setItem(keyOf(name), value);
  } catch {
    // `recall` falls back on memory.
  }
}
