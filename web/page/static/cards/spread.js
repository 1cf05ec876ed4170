// How single launches spread about their mean, as a histogram.

import { readAll } from '../base/data.js';
import * as format from '../base/format.js';
import { go, linkWith, parameter } from '../base/route.js';
import { runLabel } from '../lists/run_list.js';
import { degreeFrom } from '../parts/figures.js';
import { card, choice, loaded, note, nothing, select } from '../parts/parts.js';
import { plot } from '../parts/plot.js';
import { listCsvButton } from '../parts/table.js';

const BINS = 24;
/** Values that span more than this factor get bins of equal ratio. */
const LINEAR_SPAN = 8;

/** @param {Api.Launch} launch */
function launchDegree(launch) {
  const counted = [[launch.load_conflicts, launch.load_wavefronts],
    [launch.store_conflicts, launch.store_wavefronts]].filter((both) => !both.includes(null));
  const [conflicts, wavefronts] = [0, 1].map((i) =>
    counted.reduce((sum, both) => sum + Number(both[i]), 0));
  return degreeFrom(conflicts, wavefronts)
    ?? degreeFrom(launch.all_conflicts, launch.all_wavefronts);
}

/** @param {number[]} values Sorted, and at least one @param {number} leastWidth Of a bin */
export function histogram(values, leastWidth) {
  const low = values[0], high = values[values.length - 1];
  const width = Math.max((high - low) / BINS, leastWidth);
  /** @param {number} i */
  const edge = (i) =>
    (low > 0 && high > LINEAR_SPAN * low ? low * (high / low) ** (i / BINS) : low + i * width);
  const bins = Array.from({ length: BINS }, (_, i) => ({ from: edge(i), to: edge(i + 1), n: 0 }));
  for (const value of values) (bins.find(({ to }) => value < to) ?? bins[BINS - 1]).n++;
  return bins;
}

/** @param {Api.List<Api.Launch>} launches @param {string} run @param {boolean} ofDegree */
function spread({ items, next }, run, ofDegree) {
  const values = items.map((launch) => (ofDegree ? launchDegree(launch) : launch.duration_ns))
    .filter((value) => value !== null).sort((a, b) => a - b);
  if (items.length === 0) {
    return nothing(`Run ${run} has no single launches that match the filters and are still kept.`);
  }
  if (values.length === 0) return nothing(`This was not measured in run ${run}.`);
  const write = ofDegree ? format.degree : format.nanoseconds;
  /** @param {number} share */
  const quantile = (share) => write(values[Math.max(0, Math.ceil(share * values.length) - 1)]);
  /** @param {number} n */
  const counted = (n) => format.plural(n, 'launch', 'launches');
  const bins = histogram(values, Math.max(values[0] / 200, ofDegree ? 0.01 : 1));
  return [
    plot({
      title: 'Single launches',
      floor: 0,
      ceiling: 5,
      slots: bins.map(({ from, to, n }) =>
        ({ label: write(from), tip: `${write(from)} to ${write(to)}\n${counted(n)}` })),
      series: [{ label: 'Count', shape: 'bar', color: 'accent', values: bins.map(({ n }) => n) }],
    }),
    note(`${counted(values.length)} ${next ? 'from the start ' : ''}of this run: `
      + `least ${quantile(0)}, median ${quantile(0.5)}, 95th percentile ${quantile(0.95)}, `
      + `most ${quantile(1)}.`),
  ];
}

/**
 * @param {string} kernelId @param {string} run @param {Api.Point[]} others To choose from
 * @param {import('../base/route.js').Changes} filters
 */
export function spreadCard(kernelId, run, others, filters) {
  const path = `kernels/${kernelId}/launches`;
  const ofDegree = parameter('spread') === 'degree';
  return card('spread', {
    title: 'Single launches',
    about: `How many ${ofDegree ? 'had which degree' : 'took how long'}, in one run.`,
    actions: [choice('spread', ofDegree ? 'degree' : '', [['', 'Time'], ['degree', 'Degree']]),
      listCsvButton('launches', path, { ...filters, run })],
  }, select('Run', run, others.map((point) => [point.run ?? '', runLabel(point.run, point)]),
    (value) => go(linkWith({ run: value }))),
  loaded(readAll(path, { ...filters, run }), (launches) => spread(launches, run, ofDegree)));
}
