// Lists of runs.

import { read } from '../base/data.js';
import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { linkCovering, range, rangeLabel, writeTime } from '../base/range.js';
import { chosen, parameter, RUN_FILTERS, runLink } from '../base/route.js';
import { COLUMN, textColumn } from '../parts/figures.js';
import {
  card, commit, link, loaded, nothing, subline, unseenHeading, when,
} from '../parts/parts.js';
import { listCsvButton, PAGE_ROWS, pager, table } from '../parts/table.js';

/** @type {import('../parts/table.js').Column<{commit: Api.Text, branch: Api.Text}>} */
export const COMMIT_COLUMN = {
  label: 'Commit',
  style: 'text wide',
  cell: (run) => [commit(run.commit), run.branch && h('small', null, ` ${run.branch}`)],
};

/** @param {{id: string, workload: string, team: Api.Text}} run */
export const runKey = ({ id, workload, team }) => `${id} ${workload} ${team}`;

/** To its overview, with no other filter. @param {string} workload @param {Api.Text} time */
export const workloadLink = (workload, time) =>
  link(linkCovering('', time ?? writeTime(Date.now()), { workload }), workload);

/** For a list to choose from. @param {Api.Text} id @param {Api.Run | Api.Point} run */
export function runLabel(id, { time, commit: hash, branch }) {
  return [id, format.moment(time), hash && format.shortCommit(hash), branch].filter(Boolean)
    .join(' · ');
}

/** @param {Api.Run} run */
function runCell({ id, workload, team, problems }) {
  const tip = problems.slice(0, 3).map(({ code, message }) => message ?? code).join('\n');
  return [link(runLink(id, { workload, team }), id),
    problems.length > 0
      && h('span.badge.bad', { 'data-tip': tip }, format.plural(problems.length, 'problem')),
    subline(team, workload)];
}

export function runsView() {
  const filters = { ...chosen(RUN_FILTERS), ...range() };
  /** @type {import('../base/data.js').Result<Api.Runs>} */
  const result = read('runs', { ...filters, limit: PAGE_ROWS, cursor: parameter('cursor') });
  /** @type {import('../parts/table.js').Column<Api.Run>[]} */
  const columns = [
    { label: 'Run', style: 'name', cell: runCell },
    { label: 'Began', cell: ({ time }) => when(time) },
    textColumn('User', ({ user }) => user),
    COMMIT_COLUMN, COLUMN.lost, COLUMN.share, COLUMN.gpuTime, COLUMN.measured,
  ];
  return {
    title: 'Runs',
    content: [
      unseenHeading('Runs'),
      card('runs', {
        title: 'Runs, newest first',
        about: `${rangeLabel()}. A run is one execution of a workload, all its ranks together.`,
        actions: listCsvButton('runs', 'runs', filters),
      }, loaded(result, (page) => [
        page.items.length > 0 ? table(columns, page.items, runKey)
          : nothing('No run matches the filters in this time range.'),
        pager(page),
      ])),
    ],
  };
}
