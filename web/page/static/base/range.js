// The time range: what the URL says, else the last week, else everything if that week is empty.

import { read } from './data.js';
import { DAY_MS, HOUR_MS, moment } from './format.js';
import { linkAfresh, parameter, shownFilters } from './route.js';

export const PRESETS = new Map([['24h', 'Last 24 hours'], ['7d', 'Last 7 days'],
  ['30d', 'Last 30 days'], ['90d', 'Last 90 days'], ['all', 'All time']]);

const STEP_HOURS = [1, 2, 3, 6, 12, 24, 48, 168];
/** @type {Record<string, number>} */
const AGE_MS = { s: 1e3, m: 60e3, h: HOUR_MS, d: DAY_MS, w: 7 * DAY_MS };

/** A list of the latest run, if there is any. @returns {import('./data.js').Result<Api.Runs>} */
export const readLatestRun = () => read('runs', { limit: 1 });

/** Milliseconds since 1970 for a time as the API takes it; else NaN. @param {string} text */
export function parseTime(text) {
  const age = /^(\d+(?:\.\d+)?)([smhdw])$/.exec(text);
  if (age) return Math.max(0, Date.now() - Number(age[1]) * AGE_MS[age[2]]);
  if (/^(0|\d{9,15})$/.test(text)) return Number(text) * (Number(text) < 1e11 ? 1e3 : 1);
  // A + that was not escaped in the URL has become a space.
  const [, day, clock = '00:00', zone = 'Z'] =
    /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+)(Z|[ +-]\d\d:\d\d)?)?$/i.exec(text) ?? [];
  return day ? Date.parse(`${day}T${clock}${zone.replace(' ', '+')}`) : NaN;
}

/** @param {number} time */
export const writeTime = (time) => new Date(time).toISOString().replace('.000', '');

/**
 * Figures are kept by the hour, so an end of a range moves outwards to a whole one. What only the
 * daemon can read stays as it is.
 * @param {string} name `since` or `until` @param {string} text
 */
export function toWholeHour(name, text) {
  const hours = parseTime(text) / HOUR_MS;
  return PRESETS.has(text) || Number.isNaN(hours) || Number.isInteger(hours) ? text
    : writeTime((name === 'since' ? Math.floor : Math.ceil)(hours) * HOUR_MS);
}

/** The range that the URL gives, in whole hours, or else the default. `since` may be "all". */
export function chosenRange() {
  const [since, until] = ['since', 'until'].map((name) =>
    (shownFilters().includes(name) ? toWholeHour(name, parameter(name)) : ''));
  if (since || until) return { since: since || 'all', until };
  const latest = readLatestRun().data?.items[0];
  const isQuiet = latest && Date.parse(latest.last_seen) < parseTime('7d');
  return { since: isQuiet ? 'all' : '7d', until };
}

/** The range as the API's parameters. */
export function range() {
  const { since, until } = chosenRange();
  return { since: since === 'all' ? '' : since, until };
}

export function rangeLabel() {
  const { since, until } = chosenRange();
  /** @param {string} text */
  const written = (text) =>
    (Number.isNaN(new Date(parseTime(text)).getTime()) ? text : moment(parseTime(text)));
  if (!until) return PRESETS.get(since) ?? `Since ${written(since)}`;
  return since === 'all' ? `Until ${written(until)}` : `${written(since)} to ${written(until)}`;
}

/** Whether the figures may cover another time than the URL asks for. */
export function isRangeInexact() {
  return ['since', 'until'].map(parameter).some((text) =>
    text && !PRESETS.has(text) && parseTime(text) % HOUR_MS !== 0);
}

/** A step, in hours, that divides a span into at most `most` intervals. @param {number} spanMs */
export function stepHours(spanMs, most = 60) {
  const least = spanMs / HOUR_MS / most;
  return STEP_HOURS.find((hours) => hours >= least) ?? (Math.ceil(least / 168) * 168 || 24);
}

/** The range's ends in milliseconds, those of the data where it is open; null while unknown. */
export function rangeEnds() {
  const { since, until } = range();
  const latest = readLatestRun().data?.items[0];
  const openEnd = since || !latest ? Date.now() : Date.parse(latest.last_seen) + 1;
  const end = until ? parseTime(until) : openEnd;
  if (since) return { start: parseTime(since), end };
  /** @type {import('./data.js').Result<Api.List<Api.Interval>>} */
  const { data, error } = read('timeline', { step: '1d', limit: 1 });
  return data || error ? { start: Date.parse(data?.items[0]?.time ?? ''), end } : null;
}

/**
 * A link without filters but the range, widened if need be to hold `time` and the day before it.
 * @param {string} path @param {string} time @param {import('./route.js').Changes} [more]
 */
export function linkCovering(path, time, more) {
  const { since, until } = range();
  /** @param {string} start */
  const reaches = (start) => start === 'all' || parseTime(start) < Date.parse(time) - DAY_MS;
  const covers = reaches(since || 'all') && (!until || parseTime(until) > Date.parse(time));
  const own = shownFilters().includes('since') && (parameter('since') || parameter('until'))
    ? chosenRange() : {};
  const wider = { since: [...PRESETS.keys()].find(reaches) };
  return linkAfresh(path, { ...more, ...covers ? own : wider });
}
