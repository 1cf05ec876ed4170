// What one text finds among runs, hosts, workloads and kernels, in all time.

import { read } from '../base/data.js';
import * as format from '../base/format.js';
import { linkCovering } from '../base/range.js';
import { linkAfresh, linkWith, parameter, runLink } from '../base/route.js';
import { nameLink } from '../lists/kernel_list.js';
import { COMMIT_COLUMN, runKey } from '../lists/run_list.js';
import { textColumn } from '../parts/figures.js';
import { card, heading, link, loaded, note, nothing, subline, when } from '../parts/parts.js';
import { table } from '../parts/table.js';

const FIRST_ITEMS = 20;
const MOST_ITEMS = 1000;

/** @template Row @typedef {import('../parts/table.js').Column<Row>} Column */

/** @type {Column<Api.FoundRun>[]} */
const RUN_COLUMNS = [
  { label: 'Run', style: 'name',
    cell: (run) => [link(runLink(run.id, run), run.id), subline(run.team, run.workload)] },
  { label: 'Began', cell: ({ time }) => when(time) },
  textColumn('Job', ({ job }) => job), textColumn('User', ({ user }) => user), COMMIT_COLUMN,
];

/** @type {Column<Api.FoundKernel>[]} */
const KERNEL_COLUMNS = [
  { label: 'Kernel', style: 'name',
    cell: ({ id, name, short_name, time }) =>
      nameLink(linkCovering(`kernels/${id}`, time), name, short_name) },
  textColumn('Workload', ({ workload }) => workload, 'wide'),
  textColumn('GPU', ({ gpu_model }) => gpu_model, 'wide'),
  { label: 'Latest run', cell: ({ time }) => when(time) },
];

/**
 * @param {string} label @param {(name: string) => string} linkOf
 * @returns {Column<{name: string}>[]}
 */
const nameColumns = (label, linkOf) =>
  [{ label, style: 'name', cell: ({ name }) => link(linkOf(name), name) }];

/**
 * @template Row
 * @param {string} id @param {Api.Matches<Row>} matches @param {Column<Row>[]} columns
 * @param {(row: Row) => string} keyOf
 */
function matchesCard(id, { items, more }, columns, keyOf) {
  return items.length > 0 && card(id, { title: format.capitalized(id) },
    table(columns, items, keyOf),
    more && note(`These are the first ${format.count(items.length)}. `,
      parameter('show') ? 'Type more to narrow them.'
        : link(linkWith({ show: 'all' }), 'Show more')));
}

/** @param {Api.Found} found */
function cards({ runs, hosts, workloads, kernels }) {
  const byName = (/** @type {{name: string}} */ { name }) => name;
  return [
    matchesCard('hosts', hosts,
      nameColumns('Host', (host) => linkAfresh('fleet', { host })), byName),
    matchesCard('workloads', workloads,
      nameColumns('Workload', (workload) => linkAfresh('', { workload, since: 'all' })), byName),
    matchesCard('runs', runs, RUN_COLUMNS, runKey),
    matchesCard('kernels', kernels, KERNEL_COLUMNS, ({ id }) => id),
  ].filter(Boolean);
}

export function searchView() {
  const q = parameter('q').trim();
  /** @type {import('../base/data.js').Result<Api.Found>} */
  const result = read('search', { q, limit: parameter('show') ? MOST_ITEMS : FIRST_ITEMS });
  return {
    title: q ? `Search: ${q}` : 'Search',
    content: [
      heading('Search'),
      loaded(result, (found) => (cards(found).length > 0 ? cards(found)
        : nothing(q && `Nothing matches ${q}, at any time. `,
          'Type the name of a kernel, a workload or a host, or a run, job, commit or branch.'))),
    ],
  };
}
