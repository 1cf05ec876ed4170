// The record of who accepted, muted, undid or deleted what, and why.

import { read, readAll } from '../base/data.js';
import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { linkCovering } from '../base/range.js';
import { chosen, parameter, regressionLink, shownFilters } from '../base/route.js';
import { textColumn } from '../parts/figures.js';
import { card, heading, link, loaded, nothing, subline, when } from '../parts/parts.js';
import { csvButton, listCsvButton, PAGE_ROWS, pager, table, wholeTable } from '../parts/table.js';

const MAX_NAME_LENGTH = 80;

/** @type {Record<string, string>} */
const ACTIONS = { accept: 'Accepted', reopen: 'Reopened', mute: 'Muted', unmute: 'Unmuted',
  rule: 'Changed a rule', delete: 'Deleted' };

/** @param {Api.Change} change */
function subjectOf({ regression, kernel_id, kernel, run, action, time }) {
  if (action === 'delete') return `Run ${run}`;
  const name = kernel && h('code', null,
    kernel.length > MAX_NAME_LENGTH ? `${kernel.slice(0, MAX_NAME_LENGTH)}…` : kernel);
  if (regression) return link(regressionLink(regression), 'Regression in ', name ?? 'the workload');
  return kernel_id ? link(linkCovering(`kernels/${kernel_id}`, time), name) : 'Whole workload';
}

/** @type {import('../parts/table.js').Column<Api.Change>[]} */
const COLUMNS = [
  { label: 'When', cell: ({ time }) => when(time) },
  textColumn('Who', ({ who }) => who, 'wide'),
  { label: 'Change', cell: ({ action }) => ACTIONS[action] ?? action },
  { label: 'Of', style: 'prose',
    cell: (change) => [subjectOf(change),
      subline(change.team, change.workload, change.action === 'rule' ? change.detail : null)] },
  { label: 'Why', style: 'prose', cell: ({ reason }) => reason ?? format.MISSING },
];

/** @param {Api.Change} change */
const keyOf = (change) => `${change.time} ${change.action} ${change.kernel_id}`;

/** Nothing if there are none. @param {Api.Regression} regression */
export function regressionChangesCard({ id }) {
  /** @type {Api.Change[] | undefined} */
  const changes = readAll('changes', { regression: id }).data?.items;
  return !!changes?.length && card('changes', {
    title: 'Record of changes',
    about: 'To this regression and to the rules that bear on it, newest first.',
    actions: csvButton('changes', changes),
  }, wholeTable('changes', COLUMNS, changes, keyOf, 5));
}

export function changesView() {
  const filters = chosen(shownFilters());
  /** @type {import('../base/data.js').Result<Api.List<Api.Change>>} */
  const result = read('changes', { ...filters, limit: PAGE_ROWS, cursor: parameter('cursor') });
  return {
    title: 'Record of changes',
    content: [
      heading('Record of changes'),
      card('changes', {
        title: 'Newest first',
        about: 'Who accepted, reopened, muted, unmuted or deleted what, and why.',
        actions: listCsvButton('changes', 'changes', filters),
      }, loaded(result, (page) => [page.items.length > 0 ? table(COLUMNS, page.items, keyOf)
        : nothing('No change matches.'), pager(page)])),
    ],
  };
}
