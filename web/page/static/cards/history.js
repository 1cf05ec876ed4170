// A kernel's degree and time per launch, run by run or interval by interval.

import { readAll } from '../base/data.js';
import * as format from '../base/format.js';
import { runLink } from '../base/route.js';
import { KINDS, rise } from '../lists/regression_list.js';
import { accessDegrees, degreeOf, hasOnlyLaunches, launchNs } from '../parts/figures.js';
import { plot } from '../parts/plot.js';
import { beganWithin, intervals, timeTicks } from '../parts/timeline.js';

export const MAX_POINTS = 500;
const DEGREE_AXIS = { floor: 1, ceiling: 1.5 };

/** @typedef {{time: number, point?: Api.Point, begun: Api.Regression[]}} Place */
/** @typedef {{places: Place[], workload: string}} History */

/**
 * The latest points, newest first.
 * @param {string} kernelId @param {import('../base/route.js').Changes} filters
 * @param {number} [hours] Of an interval; by run without it
 * @returns {import('../base/data.js').Result<Api.List<Api.Point>>}
 */
export function readHistory(kernelId, filters, hours) {
  return readAll(`kernels/${encodeURIComponent(kernelId)}/history`,
    { ...filters, order: 'desc', step: hours ? `${hours}h` : null }, MAX_POINTS);
}

/**
 * Lays points out in time, with the regressions that began at each. A run with --lines has nothing
 * to draw.
 * @param {Api.Point[]} points At least one, newest first @param {Api.Regression[]} regressions
 * @param {number} [hours]
 * @returns {Place[]}
 */
export function placesOf(points, regressions, hours) {
  const standing = regressions.filter(({ state }) => state !== 'withdrawn');
  if (!hours) {
    return points.filter((point) => !hasOnlyLaunches(point)).reverse().map((point) => ({
      time: Date.parse(point.time), point,
      begun: standing.filter((each) => each.first_run === point.run && each.team === point.team),
    }));
  }
  return intervals(points, hours).map(({ start, end, item }) => ({
    time: start, point: item, begun: standing.filter((each) => beganWithin(each, start, end)),
  }));
}

/** @param {Place} place */
function tipOf({ time, point, begun }) {
  if (!point) return `${format.moment(time)}\nNo launches`;
  const [loads, stores] = accessDegrees(point);
  return [
    `Degree ${format.degree(degreeOf(point))}, ${format.nanoseconds(launchNs(point))} per launch`,
    (loads ?? stores) && `Loads ${format.degree(loads)}, stores ${format.degree(stores)}`,
    point.all_degree && `All shared traffic ${format.degree(point.all_degree)}`,
    point.lost_share !== null && `At most ${format.atMost(point.lost_share)} of its time lost`,
    point.commit
      && `Commit ${format.shortCommit(point.commit)}${point.branch ? ` on ${point.branch}` : ''}`,
    point.run ? `Run ${point.run}` : format.plural(point.runs, 'run'),
    format.moment(time),
    ...begun.map((each) =>
      `A regression began here: ${KINDS[each.kind].label.toLowerCase()} ${rise(each)}`),
  ].filter(Boolean).join('\n');
}

/** @param {Api.Regression[]} begun */
function markOf(begun) {
  if (begun.length !== 1) return begun.length > 1 ? `▲ ${begun.length} regressions` : undefined;
  const [{ first_commit, within_run, cause }] = begun;
  if (cause && /^(driver|clock) /.test(cause)) {
    return `▲ Regression with ${format.printable(cause).slice(0, 24)}`;
  }
  const commit = format.printable(format.shortCommit(first_commit ?? '')).slice(0, 16);
  return `▲ Regression${commit && !within_run ? ` at ${commit}` : ''}`;
}

/** A chart marks only rises of its own figure. @param {History} history @param {string} kind */
function slotsOf({ places, workload }, kind) {
  const ticks = timeTicks(places.map(({ time }) => time));
  return places.map((place, i) => ({
    label: ticks[i],
    tip: tipOf(place),
    mark: markOf(place.begun.filter((each) => each.kind === kind)),
    link: place.point?.run
      ? runLink(place.point.run, { workload, team: place.point.team }) : undefined,
  }));
}

/**
 * Runs off the baseline stand apart from the line, as they do not change what is normal.
 * @param {History} history @param {(point: Api.Point) => number | null} valueOf
 */
function valuesOf({ places }, valueOf, ofBranches = false) {
  return places.map(({ point }) =>
    (point && (point.baseline === false) === ofBranches ? valueOf(point) : null));
}

/**
 * @param {History} history @param {Api.Regression['kind']} kind
 * @param {(point: Api.Point) => number | null} valueOf
 * @param {{title: string, floor: number, ceiling?: number, unit?: string}} axis
 * @param {import('../parts/plot.js').Series[]} more
 */
function historyPlot(history, kind, valueOf, axis, ...more) {
  return plot({
    ...axis,
    slots: slotsOf(history, kind),
    series: [
      { label: 'Baseline runs', shape: 'line', color: 'accent',
        values: valuesOf(history, valueOf) },
      { label: 'Other branches', shape: 'points', color: 'quiet',
        values: valuesOf(history, valueOf, true) },
      ...more],
  });
}

/** @param {History} history */
export function degreePlot(history) {
  const ofAll = valuesOf(history, (point) => (point.degree === null ? null : point.all_degree));
  return historyPlot(history, 'conflicts', degreeOf, { title: 'Conflict degree', ...DEGREE_AXIS },
    { label: 'With all shared traffic', shape: 'dashes', color: 'loss', values: ofAll });
}

/** @param {History} history */
export function accessPlot(history) {
  const hasBaseline = history.places.some(({ point }) => point && point.baseline !== false);
  const [loads, stores] = [0, 1].map((access) =>
    valuesOf(history, (point) => accessDegrees(point)[access], !hasBaseline));
  return plot({
    title: 'The degrees of loads and of stores',
    ...DEGREE_AXIS,
    slots: slotsOf(history, 'conflicts'),
    series: [{ label: 'Loads', shape: 'line', color: 'accent', values: loads },
      { label: 'Stores', shape: 'dashes', color: 'loss', values: stores }],
  });
}

/** @param {History} history */
export function durationPlot(history) {
  const longest = Math.max(...history.places.map(({ point }) => (point && launchNs(point)) ?? 0));
  const [unit, size] = format.timeUnit(longest / 1e9);
  return historyPlot(history, 'duration', (point) => {
    const nanoseconds = launchNs(point);
    return nanoseconds === null ? null : nanoseconds / 1e9 / size;
  }, { title: 'Time per launch', floor: 0, unit: ` ${unit}` });
}

/** @param {History} history */
export function sharePlot(history) {
  return historyPlot(history, 'workload',
    ({ lost_share }) => (lost_share === null ? null : lost_share * 100),
    { title: 'Share of GPU time lost', floor: 0, unit: '%' });
}
