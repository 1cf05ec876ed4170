// Lists of regressions, and the words for one.

import { readAll } from '../base/data.js';
import { h } from '../base/dom.js';
import { numberColumn } from '../parts/figures.js';
import * as format from '../base/format.js';
import { MEANING } from '../parts/glossary.js';
import { nameLink } from './kernel_list.js';
import {
  badge, card, choice, commit, link, loaded, note, nothing, unseenHeading, when,
} from '../parts/parts.js';
import { chosen, parameter, regressionLink } from '../base/route.js';
import { csvButton, PAGE_ROWS, wholeTable } from '../parts/table.js';

export const KINDS = {
  conflicts: { label: 'Degree', write: format.degree, tip: MEANING.degree },
  duration: { label: 'Time per launch', write: format.nanoseconds, tip: MEANING.perLaunch },
  workload: { label: 'Share lost', write: format.atMost, tip: MEANING.share },
};

/** What stands for the kernel in a regression of a whole workload. */
export const WHOLE_WORKLOAD = 'Whole workload';

/** @param {Api.Regression} regression */
export function rise({ kind, before, after }) {
  return `${KINDS[kind].write(before)} → ${KINDS[kind].write(after)}`;
}

/** @param {Api.Regression} regression */
export function stateBadges({ state, muted }) {
  const tone = state === 'open' ? 'bad' : state === 'resolved' ? 'good' : 'plain';
  return h('span.badges', null, badge(format.capitalized(state), tone), muted && badge('Muted'));
}

/**
 * The newest in a state, as far as the URL's filters apply to regressions.
 * @param {string} state Empty for all
 * @returns {import('../base/data.js').Result<Api.List<Api.Regression>>}
 */
export function readRegressions(state) {
  const { workload, gpu_model, q } = chosen(['workload', 'gpu_model', 'q']);
  /** @type {import('../base/data.js').Result<Api.List<Api.Regression>>} */
  const { data, error } = readAll('regressions', { workload, state });
  const part = String(q ?? '').toLowerCase();
  /** @param {Api.Regression} each */
  const matches = (each) => (each.kernel ?? '').toLowerCase().includes(part)
    && (!gpu_model || each.gpu_model === gpu_model);
  return { error, data: data && { ...data, items: data.items.filter(matches) } };
}

/** @param {Api.Regression[]} regressions @param {number} firstRows */
export function regressionTable(regressions, firstRows) {
  /** @param {Api.Regression} regression */
  const subject = ({ kind, short_name }) => (kind !== 'workload' && short_name) || WHOLE_WORKLOAD;
  /** @type {import('../parts/table.js').Column<Api.Regression>[]} */
  const columns = [
    { label: 'Kernel', style: 'name', order: subject,
      cell: (each) => [
        each.kernel && each.kind !== 'workload'
          ? nameLink(regressionLink(each.id), each.kernel, subject(each))
          : link(regressionLink(each.id), WHOLE_WORKLOAD),
        h('small.owner', null, `${each.workload} · ${each.gpu_model}`)] },
    { label: 'Change', style: 'wide', tip: 'The figure that rose, before and after.',
      cell: (each) => [h('strong', null, rise(each)),
        h('small.owner', null, KINDS[each.kind].label)] },
    numberColumn('At stake', MEANING.atStake, (each) => each.share_at_stake, format.atMost),
    { label: 'Commit', style: 'extra', tip: 'That of the first run that was worse.',
      cell: (each) => commit(each.first_commit) },
    { label: 'Began', style: 'extra', order: ({ time }) => time, cell: ({ time }) => when(time) },
    { label: 'State', tip: MEANING.state, style: 'end-column', order: ({ state }) => state,
      cell: stateBadges },
  ];
  return wholeTable('regressions', columns, regressions, ({ id }) => id, firstRows);
}

export function regressionsView() {
  const state = parameter('state') || 'open';
  const result = readRegressions(state === 'all' ? '' : state);
  /** @type {[string, string][]} */
  const states = ['open', 'resolved', 'accepted', 'withdrawn', 'all']
    .map((each) => [each, format.capitalized(each)]);
  return {
    title: 'Regressions',
    content: [
      unseenHeading('Regressions'),
      card('regressions', {
        title: 'Regressions, latest found first',
        about: 'Where a kernel or a workload became worse than in its baseline runs.',
        actions: [choice('state', state, states), csvButton('regressions', result.data?.items)],
      }, loaded(result, ({ items, next }) => [
        items.length > 0 ? regressionTable(items, PAGE_ROWS)
          : nothing(`There is no ${state === 'all' ? '' : `${state} `}regression here.`),
        next && note('Only the newest 1,000 were read. Choose a workload to see older ones.'),
      ])),
    ],
  };
}
