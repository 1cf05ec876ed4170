// Numbers, times and other people's text, as the page writes them.

export const MISSING = '–';
export const HOUR_MS = 3600e3;
export const DAY_MS = 24 * HOUR_MS;

/** Shares carry twelve digits; an error beyond those must not add or drop a whole step. */
const ROUNDING_ERROR = 1e-11;

/** @typedef {number | null | undefined} Measure */

/** @param {(value: number) => string} write @returns {(value: Measure) => string} */
const orMissing = (write) => (value) =>
  (typeof value === 'number' && Number.isFinite(value) ? write(value) : MISSING);

/** Spells out what would hide or reorder the text around it. @param {string} text */
export function printable(text) {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, (character) => (character === '\n'
    ? character : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`));
}

const threeDigits = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat('en-US', {
  notation: 'compact', compactDisplay: 'long', maximumSignificantDigits: 3,
});

export const count = orMissing((value) => (value < 1e6 ? whole : compact).format(value));
export const degree = orMissing((value) => value.toFixed(2));
export const percent = orMissing((share) => `${(share * 100).toFixed(1)}%`);

/** An upper bound, so rounded up. */
export const atMost = orMissing((share) => {
  const value = share * 100 * (1 - ROUNDING_ERROR);
  return value > 0 && value <= 9.9
    ? `${(Math.ceil(value * 10) / 10).toFixed(1)}%` : `${Math.ceil(value)}%`;
});

export const atLeast = orMissing((share) => `${Math.floor(share * 100 * (1 + ROUNDING_ERROR))}%`);

/** @type {[string, number][]} */
const TIME_UNITS = [['h', 3600], ['min', 60], ['s', 1], ['ms', 1e-3], ['µs', 1e-6], ['ns', 1e-9]];

/** The best unit for a time in seconds, and that unit's size. @param {number} value */
export function timeUnit(value) {
  const fitting = TIME_UNITS.find(([, size]) => value >= size * (size > 1 ? 2 : 0.9995));
  return fitting ?? TIME_UNITS[value > 0 ? 5 : 2];
}

export const seconds = orMissing((value) => {
  const [unit, size] = timeUnit(value);
  return `${threeDigits.format(value / size)}\u00a0${unit}`;
});

export const nanoseconds = orMissing((value) => seconds(value / 1e9));

/** @param {Measure} before @param {Measure} after */
export function change(before, after) {
  if (!before || typeof after !== 'number') return MISSING;
  if (after >= 2 * before) return `×${threeDigits.format(Number((after / before).toFixed(1)))}`;
  const points = Math.round((after / before - 1) * 100);
  return points === 0 ? '0%' : `${points > 0 ? '+' : '−'}${Math.abs(points)}%`;
}

/** A change in which tenths matter. */
export const signed = orMissing((share) => {
  const size = percent(Math.abs(share));
  return size === percent(0) ? size : `${share > 0 ? '+' : '−'}${size}`;
});

/** @param {number} number @param {string} noun @param {string} [nouns] */
export function plural(number, noun, nouns = `${noun}s`) {
  return `${count(number)} ${number === 1 ? noun : nouns}`;
}

/** @param {string} text */
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** A full hash is cut as Git would; any other revision is left alone. @param {string} commit */
export const shortCommit = (commit) => commit.replace(/^([0-9a-f]{8})[0-9a-f]{24,}/, '$1');

/** @param {string} text */
export function shellWord(text) {
  return /^[\w./:@+-]+$/.test(text) ? text : `'${text.replaceAll('\'', '\'\\\'\'')}'`;
}

/** @param {Intl.DateTimeFormatOptions} options @returns {(time: number | string) => string} */
function timeWriter(options) {
  /** @type {Intl.DateTimeFormat | undefined} */
  let writer;
  return (time) => (writer ??= new Intl.DateTimeFormat('en-GB', options)).format(new Date(time));
}

export const day = timeWriter({ day: 'numeric', month: 'short' });
export const clock = timeWriter({ hour: '2-digit', minute: '2-digit' });
export const date = timeWriter({ dateStyle: 'medium' });
export const fullTime = timeWriter({ dateStyle: 'medium', timeStyle: 'long' });

/** @param {number | string} time */
export function moment(time) {
  const isThisYear = new Date(time).getFullYear() === new Date().getFullYear();
  return `${isThisYear ? day(time) : date(time)}, ${clock(time)}`;
}

/** @param {number | string} time */
export function ago(time) {
  const age = Date.now() - new Date(time).getTime();
  if (age < -5 * 60e3 || age >= 30 * DAY_MS) return date(time);
  if (age < 60e3) return 'just now';
  if (age < HOUR_MS) return `${Math.floor(age / 60e3)} min ago`;
  return age < 2 * DAY_MS
    ? `${Math.floor(age / HOUR_MS)} h ago` : `${Math.floor(age / DAY_MS)} days ago`;
}
