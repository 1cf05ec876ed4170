// One kernel.

import { accessesCard } from '../cards/accesses.js';
import { read, readAll } from '../base/data.js';
import { h } from '../base/dom.js';
import {
  COLUMN, degreeTile, hasOnlyLaunches, lossTiles, measuredTile, numberColumn,
} from '../parts/figures.js';
import * as format from '../base/format.js';
import { MEANING } from '../parts/glossary.js';
import { degreePlot, durationPlot, MAX_POINTS, placesOf, readHistory } from '../cards/history.js';
import {
  card, choice, facts, fullName, heading, link, loaded, nothing, pair, term, tiles, when,
} from '../parts/parts.js';
import { range, rangeLabel, stepHours } from '../base/range.js';
import { regressionTable } from '../lists/regression_list.js';
import { chosen, KERNEL_FILTERS, linkWith, parameter, runLink } from '../base/route.js';
import { COMMIT_COLUMN, workloadLink } from '../lists/run_list.js';
import { linesCard } from '../cards/source_lines.js';
import { spreadCard } from '../cards/spread.js';
import { csvButton, listCsvButton, wholeTable } from '../parts/table.js';
import { stepName } from '../parts/timeline.js';

const MAX_INTERVALS = 120;

/** @template Row @typedef {import('../parts/table.js').Column<Row>} Column */
/** @template T @typedef {import('../base/data.js').Result<T>} Result */
/** @typedef {import('../base/route.js').Changes} Parameters */

/**
 * A short name only tells a kernel from the others in its reply. So for a title, this asks for the
 * workload's kernels with the same function name.
 * @param {string} id @param {string} shortName @param {string} workload
 */
export function titleOf(id, shortName, workload) {
  const [base] = shortName.split(/[<(…\\ ]/, 1);
  /** @type {Api.Kernel[]} */
  const namesakes = base ? read('kernels', { workload, q: base }).data?.items ?? [] : [];
  return namesakes.find((each) => each.id === id)?.short_name ?? shortName;
}

/** @param {Api.Shape[]} shapes */
function shapesCard(shapes) {
  /** @param {number[] | null} sizes */
  const written = (sizes) => sizes?.join(' × ') ?? format.MISSING;
  /** @type {Column<Api.Shape>[]} */
  const columns = [
    { label: 'Grid', tip: MEANING.grid, cell: ({ grid }) => written(grid) },
    { label: 'Block', tip: MEANING.block, cell: ({ block }) => written(block) },
    numberColumn('Shared bytes', MEANING.sharedBytes, (row) => row.shared_bytes, format.count),
    { label: 'Method', tip: MEANING.method, cell: ({ method }) => method },
    COLUMN.lost, COLUMN.share, COLUMN.degree, COLUMN.perLaunch, COLUMN.launches,
  ];
  return card('shapes', {
    title: 'Shapes',
    about: 'The ways in which it was launched, costliest first.',
    actions: csvButton('shapes', shapes),
  }, wholeTable('shapes', columns, shapes,
    (shape) => `${shape.method} ${shape.grid} ${shape.block} ${shape.shared_bytes}`, 5));
}

/**
 * A kernel with just one long run is shown over time, unless the URL says otherwise.
 * @param {Api.KernelDetail} kernel @param {Parameters} filters
 * @param {Result<Api.List<Api.Point>>} runs @param {Api.Regression[]} regressions
 */
function historyCards(kernel, filters, runs, regressions) {
  const points = runs.data?.items ?? [];
  const spanMs = Date.parse(kernel.last_seen ?? '') - Date.parse(points.at(-1)?.time ?? '');
  const by = parameter('by') || (points.length === 1 && spanMs > format.HOUR_MS ? 'time' : 'run');
  const hours = by === 'time' ? stepHours(spanMs, MAX_INTERVALS) : undefined;
  const result = hours && runs.data ? readHistory(kernel.id, filters, hours) : runs;
  const about = hours ? `Per ${stepName(hours)}, all runs together.`
    : `By run${runs.data?.next ? `, the latest ${MAX_POINTS}` : ''}. Point at one for its commit.`;
  const history = result.data?.items.some((point) => !hasOnlyLaunches(point))
    ? { places: placesOf(result.data.items, regressions, hours), workload: kernel.workload }
    : undefined;
  const actions = choice('by', by, [['run', 'By run'], ['time', 'By time']]);
  /** @param {typeof durationPlot} draw */
  const body = (draw) => loaded(result, () =>
    (history ? draw(history) : nothing('No run has times or counters.')));
  return {
    degree: card('degree', { title: 'Conflict degree', about, actions }, body(degreePlot)),
    duration: card('duration', { title: 'Time per launch', about }, body(durationPlot)),
    accesses: accessesCard(kernel, history),
  };
}

/** @param {Api.KernelDetail} kernel @param {Parameters} filters @param {Api.Point[]} points */
function runsCard({ id, workload }, filters, points) {
  /** @type {Column<Api.Point>[]} */
  const columns = [
    { label: 'Run', style: 'name', order: ({ run }) => run,
      cell: ({ run, team }) => run && link(runLink(run, { workload, team }), run) },
    { label: 'Began', order: ({ time }) => time, cell: ({ time }) => when(time) },
    COMMIT_COLUMN, COLUMN.degree, COLUMN.perLaunch, COLUMN.lost, COLUMN.launches,
  ];
  return card('runs', {
    title: 'Runs',
    about: 'This kernel\'s figures in each, newest first.',
    actions: listCsvButton('history', `kernels/${id}/history`, filters),
  }, wholeTable('runs', columns, points, ({ run, team }) => `${run} ${team}`));
}

/**
 * Those of the baseline, unless the URL names a run.
 * @param {Api.KernelDetail} kernel @param {Api.Point[]} points
 */
function kernelLinesCard(kernel, points) {
  const run = parameter('run'), team = parameter('team');
  if (!run) return linesCard({ data: kernel }, { team });
  return linesCard(read(`kernels/${kernel.id}`, { run, team }),
    { run, team, commit: points.find((point) => point.run === run)?.commit },
    link(linkWith({ run: null }), 'Those of the baseline'));
}

/** @param {Api.KernelDetail} kernel @param {Parameters} filters */
function details(kernel, filters) {
  const runs = readHistory(kernel.id, filters);
  /** @type {Result<Api.List<Api.Regression>>} */
  const ofWorkload = readAll('regressions', { workload: kernel.workload, ...chosen(['team']) });
  const regressions = ofWorkload.data?.items
    .filter((each) => each.kernel_id === kernel.id && each.state !== 'withdrawn') ?? [];
  const points = runs.data?.items ?? [];
  const spreadRun = parameter('run') || points.find((each) => !hasOnlyLaunches(each))?.run;
  const cards = historyCards(kernel, filters, runs, regressions);
  return [
    new Set(points.map(({ team }) => team)).size > 1 && h('p.advice', null,
      'Several teams have a workload of this name. Choose a team to see its runs alone.'),
    tiles(degreeTile(kernel, points.find(({ baseline }) => baseline)), lossTiles(kernel),
      measuredTile(kernel)),
    pair(cards.degree, cards.duration),
    regressions.length > 0 && card('regressions', {
      title: 'Regressions', actions: csvButton('regressions', regressions),
    }, regressionTable(regressions, 5)),
    kernelLinesCard(kernel, points),
    pair(cards.accesses,
      spreadRun && spreadCard(kernel.id, spreadRun, points, chosen(KERNEL_FILTERS))),
    shapesCard(kernel.shapes),
    points.length > 0 && runsCard(kernel, filters, points),
  ];
}

/** @param {string} id */
export function kernelView(id) {
  const filters = { ...chosen(KERNEL_FILTERS), ...range() };
  /** @type {Result<Api.KernelDetail>} */
  const result = read(`kernels/${encodeURIComponent(id)}`, filters);
  const title = result.data ? titleOf(id, result.data.short_name, result.data.workload) : 'Kernel';
  const unfiltered = Object.fromEntries([...KERNEL_FILTERS, 'until'].map((name) => [name, null]));
  return {
    title,
    content: loaded(result, (kernel) => [
      heading(h('code', null, title)),
      facts([['Workload', workloadLink(kernel.workload, kernel.last_seen)],
        ['GPU', kernel.gpu_model], ['Last seen', kernel.last_seen && when(kernel.last_seen)],
        ['Source', kernel.vendor && term('closed', 'It is part of cuBLAS or cuDNN.')]]),
      fullName(kernel.name, title, kernel.symbols[0]),
      ...kernel.launches > 0 ? details(kernel, filters) : [nothing(
        `It has no launches that match the filters (${rangeLabel()}). `,
        link(linkWith({ ...unfiltered, since: 'all' }), 'Show all its launches'))],
    ]),
  };
}
