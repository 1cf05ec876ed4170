// Figures over time: the chart of what was lost, and each kernel's sparkline.

import { read, readAll } from '../base/data.js';
import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { rangeEnds, stepHours, writeTime } from '../base/range.js';
import { linkWith, parameter } from '../base/route.js';
import { degreeOf } from './figures.js';
import { card, choice, loaded, nothing } from './parts.js';
import { plot } from './plot.js';
import { csvButton } from './table.js';

const MAX_INTERVALS = 1000;
const SPARK = { width: 96, height: 22, margin: 3, points: 28, leastCeiling: 1.5 };

/** @typedef {import('../base/route.js').Changes} Parameters */

/**
 * A tick for the first of each day's times, or for each time if they span under two days.
 * @param {number[]} times
 */
export function timeTicks(times) {
  const span = times[times.length - 1] - times[0];
  const days = times.map(span > 300 * format.DAY_MS ? format.date : format.day);
  const isShort = span < 2 * format.DAY_MS;
  return times.map((time, i) => {
    if (days[i] === days[i - 1]) return isShort ? format.clock(time) : '';
    return isShort ? `${days[i]} ${format.clock(time)}` : days[i];
  });
}

/**
 * Every interval between the ends, those without launches too.
 * @template {{time: string}} Item
 * @param {Item[]} items At least one @param {number} hours
 * @param {{start: number, end: number}} [ends]
 */
export function intervals(items, hours, ends) {
  const step = hours * format.HOUR_MS;
  const byStart = new Map(items.map((item) => [Date.parse(item.time), item]));
  const last = Math.max(...byStart.keys(), (ends?.end || 0) - 1);
  // Weeks start on Monday, and 1970 began on a Thursday.
  const shift = hours % 168 ? 0 : 72 * format.HOUR_MS;
  const floor = (/** @type {number} */ time) => Math.floor((time + shift) / step) * step - shift;
  const first = floor(Math.min(...byStart.keys(), ends?.start || Infinity));
  const length = Math.min(MAX_INTERVALS, Math.floor((last - first) / step) + 1);
  return Array.from({ length }, (_, i) => {
    const start = floor(last) - (length - 1 - i) * step;
    return { start, end: start + step, item: byStart.get(start) };
  });
}

/** @param {number} hours */
export function stepName(hours) {
  if (hours % 24 === 0) return hours === 24 ? 'day' : `${hours / 24} days`;
  return hours === 1 ? 'hour' : `${hours} hours`;
}

/** @param {Api.Figures | undefined} figures */
function lossTip(figures) {
  if (!figures) return 'No launches';
  if (figures.lost_seconds === null) return 'The loss was not measured';
  return `At most ${format.seconds(figures.lost_seconds)} lost of `
    + `${format.seconds(figures.gpu_seconds)}: ${format.atMost(figures.lost_share)}`;
}

/** @param {Api.Regression} regression @param {number} start @param {number} end */
export const beganWithin = ({ time }, start, end) =>
  Date.parse(time) >= start && Date.parse(time) < end;

/**
 * @param {ReturnType<typeof intervals<Api.Interval>>} all @param {Api.Regression[]} regressions
 * @param {boolean} showsShare
 */
function lossPlot(all, regressions, showsShare) {
  const [unit, size] = showsShare ? ['%', 0.01]
    : format.timeUnit(Math.max(...all.map(({ item }) => item?.lost_seconds ?? 0)));
  const ticks = timeTicks(all.map(({ start }) => start));
  return plot({
    title: 'GPU time lost to conflicts over time',
    floor: 0,
    unit: showsShare ? unit : ` ${unit}`,
    slots: all.map(({ start, end, item }, i) => {
      const begun = regressions.filter((each) => beganWithin(each, start, end)).length;
      const until = start < Date.now() && end > Date.now() ? 'now' : format.moment(end);
      return {
        label: ticks[i],
        tip: `${format.moment(start)} to ${until}\n${lossTip(item)}`
          + (begun ? `\n${format.plural(begun, 'open regression')} began here` : ''),
        mark: begun ? '▲' : undefined,
        link: item && linkWith({ since: writeTime(start), until: writeTime(end) }),
      };
    }),
    series: [{
      label: 'Lost',
      shape: 'bar',
      color: 'loss',
      values: all.map(({ item }) => (showsShare ? item?.lost_share : item?.lost_seconds) ?? null)
        .map((value) => (value === null ? null : value / size)),
    }],
  });
}

/** @param {Parameters} filters @param {Api.Regression[]} regressions To be marked */
export function lossCard(filters, regressions) {
  const ends = rangeEnds();
  const hours = ends ? stepHours(ends.end - ends.start) : 24;
  /** @type {import('../base/data.js').Result<Api.List<Api.Interval>>} */
  const result = ends ? readAll('timeline', { ...filters, step: `${hours}h` }) : {};
  const showsShare = parameter('loss') === 'share';
  return card('loss', {
    title: 'GPU time lost to conflicts',
    about: `At most, per ${stepName(hours)}. Click a bar to zoom in.`
      + (regressions.length > 0 ? ' ▲ An open regression in conflicts.' : ''),
    actions: [choice('loss', showsShare ? 'share' : '', [['', 'Time'], ['share', 'Share']]),
      csvButton('timeline', result.data?.items)],
  }, loaded(result, ({ items }) => (items.length === 0
    ? nothing('No launches match the filters in this time range.')
    : lossPlot(intervals(items, hours, ends ?? undefined), regressions, showsShare))));
}

/** @param {string} kernelId @param {Parameters} filters */
export function sparkline(kernelId, filters) {
  const ends = rangeEnds();
  if (!ends) return null;
  const hours = stepHours(ends.end - ends.start, SPARK.points);
  /** @type {import('../base/data.js').Result<Api.List<Api.Point>>} */
  const { data, error } = read(`kernels/${kernelId}/history`, { ...filters, step: `${hours}h` });
  if (!data) return error ? format.MISSING : null;
  const all = data.items.length > 0 ? intervals(data.items, hours, ends) : [];
  const points = all.flatMap(({ item }, at) => {
    const degree = item && degreeOf(item);
    return degree ? [{ at, degree }] : [];
  });
  if (points.length === 0) return format.MISSING;

  const { width, height, margin } = SPARK;
  const ceiling = Math.max(SPARK.leastCeiling, ...points.map(({ degree }) => degree));
  const places = points.map(({ at, degree }) => [
    margin + (width - 2 * margin) * (all.length > 1 ? at / (all.length - 1) : 1),
    height - margin - (height - 2 * margin) * (degree - 1) / (ceiling - 1),
  ].map((pixels) => pixels.toFixed(1)));
  const [cx, cy] = places[places.length - 1];
  const tip = `Degree ${format.degree(points[0].degree)} at first, `
    + `${format.degree(points[points.length - 1].degree)} at last`;
  return h('svg.sparkline', {
    width, height, 'viewBox': `0 0 ${width} ${height}`, 'role': 'img', 'aria-label': tip,
    'data-tip': tip,
  }, h('path.floor', { d: `M0 ${height - margin + 0.5}H${width}` }),
  h('path.curve', { d: `M${places.join('L')}` }), h('circle', { cx, cy, r: 2.5 }));
}
