// The figures that kernels, runs, shapes and GPUs all have: as columns, as tiles and as a verdict.

import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { MEANING } from './glossary.js';
import { tile } from './parts.js';

const NOTABLE_FACTOR = 1.25;

/** @type {Record<Api.Verdict, string>} */
const VERDICTS = {
  not_measured: 'nothing was measured',
  cost_unknown: 'unknown without durations, grids and the GPU\'s clock',
  worth_a_look: 'of that GPU time: worth a look',
  traffic_uncounted: 'no verdict: atomics or cp.async went uncounted',
  too_little_measured: 'too little was measured for a verdict',
  nothing_worth_fixing: 'of that GPU time: nothing worth fixing',
};

/** @template Row @typedef {import('./table.js').Column<Row>} Column */

/** The degree of loads and stores, or else of all traffic. @param {Api.Figures} figures */
export const degreeOf = (figures) => figures.degree ?? figures.all_degree;

/** @param {Api.Figures} figures */
export const launchNs = ({ duration_ns, timed_launches }) =>
  (duration_ns !== null && timed_launches > 0 ? duration_ns / timed_launches : null);

/** As a run with --lines has. @param {Api.Figures} figures */
export const hasOnlyLaunches = ({ launches, timed_launches, measured_launches }) =>
  launches > 0 && timed_launches === 0 && measured_launches === 0;

/** @param {number | null} conflicts @param {number | null} wavefronts */
export function degreeFrom(conflicts, wavefronts) {
  return conflicts !== null && wavefronts !== null && wavefronts > conflicts
    ? wavefronts / (wavefronts - conflicts) : null;
}

/** The degrees of loads and of stores. @param {Api.Figures} figures */
export function accessDegrees(figures) {
  const { load_conflicts, store_conflicts, load_wavefronts, store_wavefronts } = figures;
  const overall = degreeFrom(Number(load_conflicts) + Number(store_conflicts),
    Number(load_wavefronts) + Number(store_wavefronts));
  // Where some launches have only one of the two counts, the sums make no degree.
  return Math.abs(Number(overall) - Number(figures.degree)) > 1e-6 ? [null, null]
    : [degreeFrom(load_conflicts, load_wavefronts), degreeFrom(store_conflicts, store_wavefronts)];
}

/** @param {Api.Figures} figures */
function degreeCell(figures) {
  const isOfAll = figures.degree === null && figures.all_degree !== null;
  const isAllWorse = Number(figures.all_degree) > Number(figures.degree) * NOTABLE_FACTOR;
  return [
    (isOfAll || isAllWorse) && h('small', { 'data-tip': MEANING.allDegree },
      isOfAll ? 'all ' : `(all ${format.degree(figures.all_degree)}) `),
    format.degree(degreeOf(figures))];
}

/**
 * @template Row
 * @param {string} label @param {string} tip @param {(row: Row) => number | null} order
 * @param {(value: number | null) => string} write
 * @returns {Column<Row>}
 */
export function numberColumn(label, tip, order, write) {
  return { label, tip, order, style: 'number', cell: (row) => write(order(row)) };
}

/**
 * @template Row
 * @param {string} label @param {(row: Row) => string | null} order
 * @returns {Column<Row>}
 */
export function textColumn(label, order, style = '') {
  return { label, order, style: `text ${style}`, cell: (row) => order(row) ?? format.MISSING };
}

/** @type {Record<string, Column<Api.Figures>>} */
export const COLUMN = {
  lost: numberColumn('Time lost', MEANING.lost, (row) => row.lost_seconds, format.seconds),
  share: numberColumn('Share lost', MEANING.share, (row) => row.lost_share, format.atMost),
  degree: { ...numberColumn('Degree', MEANING.degree, degreeOf, format.degree), cell: degreeCell },
  perLaunch: numberColumn('Per launch', MEANING.perLaunch, launchNs, format.nanoseconds),
  gpuTime: numberColumn('GPU time', MEANING.gpuTime, (row) => row.gpu_seconds, format.seconds),
  measured: numberColumn('Measured', MEANING.measured, (row) => row.measured_share, format.atLeast),
  launches: numberColumn('Launches', MEANING.launches, (row) => row.launches, format.count),
};

/** @param {Api.Figures} figures */
export function lossTiles(figures) {
  const of = figures.gpu_seconds === null
    ? 'no GPU time was recorded' : `at most, of ${format.seconds(figures.gpu_seconds)} on GPUs`;
  return [tile('Time lost', format.seconds(figures.lost_seconds), of, MEANING.lost),
    tile('Share lost', format.atMost(figures.lost_share), VERDICTS[figures.verdict],
      MEANING.share)];
}

/** @param {Api.Figures} figures */
export function measuredTile(figures) {
  const { measured_share, measured_launches, timed_launches, launches: all } = figures;
  const hours = figures.unmeasured_gpu_hours;
  const launches = measured_launches <= timed_launches && timed_launches > 0 ? timed_launches : all;
  return tile('Measured', format.atLeast(measured_share),
    `${format.count(measured_launches)} of `
    + format.plural(launches, 'recorded launch', 'recorded launches')
    + (hours > 0 ? `; ${format.plural(hours, 'GPU-hour', 'GPU-hours')} could not be measured` : ''),
    MEANING.measured);
}

/** @param {Api.Figures} figures @param {Api.Figures} [latest] Of the latest baseline run */
export function degreeTile(figures, latest) {
  const { degree, all_degree } = figures;
  const [shown, ofAll, ofLatest] =
    [degreeOf(figures), all_degree, latest && degreeOf(latest)].map(format.degree);
  const remarks = [
    degree === null && (all_degree ? 'of all shared traffic' : 'no shared-memory work measured'),
    ![shown, format.MISSING].includes(ofAll) && `${ofAll} with all shared traffic`,
    ![shown, format.MISSING].includes(ofLatest) && `${ofLatest} in the latest baseline run`,
  ];
  return tile('Degree', shown, remarks.filter(Boolean).join('; ') || '1 is conflict-free',
    all_degree === null ? MEANING.degree : `${MEANING.degree}\n${MEANING.allDegree}`);
}
