// One run.

import { comparisonCard } from '../cards/comparison.js';
import { read, readAll } from '../base/data.js';
import { h } from '../base/dom.js';
import {
  COLUMN, degreeTile, hasOnlyLaunches, lossTiles, measuredTile, numberColumn,
} from '../parts/figures.js';
import { gpuKey } from '../lists/fleet.js';
import * as format from '../base/format.js';
import { MEANING } from '../parts/glossary.js';
import { nameColumn } from '../lists/kernel_list.js';
import {
  badge, card, commit, facts, heading, link, loaded, meter, note, nothing, term, tiles,
} from '../parts/parts.js';
import { linkCovering } from '../base/range.js';
import { regressionTable } from '../lists/regression_list.js';
import { workloadLink } from '../lists/run_list.js';
import { linkAfresh, linkTo, parameter, teamOf } from '../base/route.js';
import { csvButton, listCsvButton, wholeTable } from '../parts/table.js';

const MAX_RANKS = 5000;
const NAMED_STRAGGLERS = 4;

/** @template Row @typedef {import('../parts/table.js').Column<Row>} Column */
/** @template T @typedef {import('../base/data.js').Result<T>} Result */

/** @param {Api.Run} run */
function factsOf(run) {
  const lasted = (Date.parse(run.last_seen) - Date.parse(run.time)) / 1e3;
  return facts([
    ['Workload', workloadLink(run.workload, run.time)],
    ['Team', run.team],
    ['Began', term(format.moment(run.time), format.fullTime(run.time))],
    ['Lasted', lasted >= 1 && term(format.seconds(lasted), 'From its first batch to its latest.')],
    ['Commit', run.commit && commit(run.commit)],
    ['Branch', run.branch],
    ['User', run.user],
    ['Job', run.job && link(linkAfresh('search', { q: run.job }), run.job)],
    ['Cluster', run.cluster],
    ['Labels', Object.keys(run.labels).length > 0 && h('span.badges', null,
      Object.entries(run.labels).map(([name, value]) => badge(`${name}=${value}`)))],
    ['Libraries', Object.entries(run.libraries).map((library) => library.join(' ')).join(', ')],
  ]);
}

/** @param {Api.Problem[]} problems */
function problemsCard(problems) {
  return card('problems', { title: 'Problems', about: 'Why something went unmeasured.' },
    h('ul.reasons', null, problems.map(({ code, message }) =>
      h('li', null, badge(code, 'bad'), h('span', null, message)))));
}

/** @param {Api.Attachment[]} changes */
function attachmentCard(changes) {
  return card('attachment', {
    title: 'How it was watched',
    about: 'Whether the library stayed attached to the job, and why. Newest first.',
  }, h('ul.reasons', null, changes.map(({ mode, reason, time }) => h('li', null,
    badge(mode), h('span', null, reason, ' ', h('small', null, format.moment(time)))))));
}

/**
 * @param {string} runId @param {{workload: string, team: Api.Text}} owner
 * @param {(kernelId: string) => string} linkOf @param {string} title
 */
export function runKernelsCard(runId, owner, linkOf, title) {
  const filters = { run: runId, workload: owner.workload, team: teamOf(owner) };
  /** @type {Result<Api.List<Api.Kernel>>} */
  const result = readAll('kernels', filters);
  return card('kernels', {
    title, about: 'Costliest first.', actions: listCsvButton('kernels', 'kernels', filters),
  }, loaded(result, ({ items, next }) => {
    if (items.length === 0) return nothing('No launch was recorded in this run.');
    const hasModels = items.some(({ gpu_model }) => gpu_model !== items[0].gpu_model);
    const columns = [nameColumn(({ id }) => linkOf(id), hasModels), COLUMN.lost,
      COLUMN.share, COLUMN.degree, COLUMN.gpuTime, COLUMN.perLaunch, COLUMN.launches,
      COLUMN.measured];
    return [wholeTable('kernels', columns, items, ({ id }) => id),
      next && note('These are the costliest 1,000. The CSV has the others too.')];
  }));
}

/** @param {number | null} slowdown */
const slowdownText = (slowdown) => format.change(1, slowdown === null ? null : 1 + slowdown);

/** The slowest first. @param {Api.Gpu[]} gpus */
const stragglersOf = (gpus) => gpus.filter(({ straggler }) => straggler)
  .sort((a, b) => Number(b.slowdown) - Number(a.slowdown));

/** @param {Api.Run} run @returns {Result<Api.List<Api.Gpu>>} */
const readRanks = ({ id, workload, team }) =>
  readAll('gpus', { run: id, workload, team: teamOf({ team }) }, MAX_RANKS);

/** @param {Api.Run} run */
function stragglerNotice(run) {
  const slow = stragglersOf(readRanks(run).data?.items ?? []);
  return slow.length > 0 && h('p.advice', { id: 'stragglers' },
    `${format.plural(slow.length, 'GPU takes', 'GPUs take')} longer than the others for the same `
    + 'kernels, and ranks that work in step wait for the slowest: ',
    slow.slice(0, NAMED_STRAGGLERS).map(({ rank, host, gpu_uuid, slowdown }, i) => [i > 0 && ', ',
      rank === null ? gpu_uuid ?? 'one' : `rank ${rank}`,
      host && ' on ', host && link(linkTo('fleet', { host }), host),
      ` (${slowdownText(slowdown)})`]),
    slow.length > NAMED_STRAGGLERS ? ' and more.' : '.');
}

/** @param {Api.Gpu[]} gpus */
function ranksTable(gpus) {
  const most = Math.max(...gpus.map(({ lost_share }) => lost_share ?? 0));
  /** @type {Column<Api.Gpu>[]} */
  const columns = [
    { label: 'Rank', tip: MEANING.rank, order: ({ rank }) => rank,
      cell: ({ rank }) => rank ?? format.MISSING },
    { label: 'Host', style: 'text wide', order: ({ host }) => host,
      cell: ({ host, gpu_model, gpu_uuid }) => [host && link(linkTo('fleet', { host }), host),
        h('small', { 'data-tip': gpu_uuid }, ` ${gpu_model}`)] },
    { ...numberColumn('Slowdown', MEANING.slowdown, ({ slowdown }) => slowdown, slowdownText),
      cell: ({ slowdown, straggler }) =>
        (straggler ? badge(slowdownText(slowdown), 'bad') : slowdownText(slowdown)) },
    { ...COLUMN.share,
      cell: ({ lost_share: share }) => [format.atMost(share), meter(Number(share) / most || 0)] },
    COLUMN.lost, COLUMN.degree, COLUMN.gpuTime, COLUMN.measured,
  ];
  const byRank = gpus.filter(({ straggler }) => !straggler)
    .sort((a, b) => (a.rank ?? 0) - (b.rank ?? 0));
  return wholeTable('ranks', columns, [...stragglersOf(gpus), ...byRank], gpuKey, 16);
}

/** @param {Api.Run} run */
function ranksCard(run) {
  const result = readRanks(run);
  return card('ranks', {
    title: 'Ranks',
    about: 'One row for each GPU that reported, stragglers first. In a large run, only some do.',
    actions: csvButton('ranks', result.data?.items),
  }, loaded(result, ({ items, next }) => [ranksTable(items),
    items.length > 1 && items.some(({ slowdown }) => slowdown === null)
      && note('A GPU without a slowdown has too few launches like another\'s, or its single '
        + 'launches are no longer kept.'),
    next && note(`Only ${format.count(MAX_RANKS)} GPUs are listed.`)]));
}

/** The regressions that began with this run, and older open ones. @param {Api.Run} run */
function regressionsCard({ id, workload, team, time }) {
  /** @type {Result<Api.List<Api.Regression>>} */
  const { data } = readAll('regressions', { workload, team: teamOf({ team }) });
  const found = data?.items.filter((each) => each.state !== 'withdrawn' && (each.first_run === id
    || (each.state === 'open' && Date.parse(each.time) < Date.parse(time)))) ?? [];
  return found.length > 0 && card('regressions', {
    title: 'Regressions',
    about: 'Those that began with this run, and its workload\'s open ones from before.',
    actions: csvButton('regressions', found),
  }, regressionTable(found, 5));
}

/** @param {string} id */
export function runView(id) {
  /** @type {Result<Api.Run>} */
  const result = read(`runs/${encodeURIComponent(id)}`,
    { workload: parameter('of') || parameter('workload'), team: parameter('team') });
  return {
    title: `Run ${id}`,
    content: [
      heading(['Run ', h('code', null, id)], result.data?.baseline === false
        && term('Not in the baseline', 'Runs of its branch are compared with the baseline, and '
          + 'never change it.')),
      loaded(result, (run) => {
        /** @param {string} kernelId */
        const linkOf = (kernelId) =>
          linkCovering(`kernels/${kernelId}`, run.time, { run: run.id, team: run.team });
        return [
          factsOf(run),
          hasOnlyLaunches(run)
            ? h('p.advice', null, 'This run has neither times nor counters, as one with --lines. '
              + 'Its source lines are with its kernels.')
            : tiles(lossTiles(run), degreeTile(run), measuredTile(run)),
          stragglerNotice(run),
          run.problems.length > 0 && problemsCard(run.problems),
          !!run.attachment?.length && attachmentCard(run.attachment),
          regressionsCard(run),
          !hasOnlyLaunches(run) && comparisonCard(run, linkOf),
          runKernelsCard(run.id, run, linkOf, 'Kernels'),
          ranksCard(run),
        ];
      }),
    ],
  };
}
