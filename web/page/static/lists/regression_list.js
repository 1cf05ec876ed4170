// Lists of regressions, and the words for one.

import { readAll } from '../base/data.js';
import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { MEANING } from '../parts/glossary.js';
import { nameLink } from './kernel_list.js';
import {
  badge, card, choice, commit, link, loaded, note, nothing, subline, unseenHeading, when,
} from '../parts/parts.js';
import {
  chosen, hasFilters, linkTo, linkWith, parameter, REGRESSION_FILTERS, regressionLink,
} from '../base/route.js';
import { csvButton, PAGE_ROWS, wholeTable } from '../parts/table.js';

export const KINDS = {
  conflicts: { label: 'Degree', write: format.degree, tip: MEANING.degree },
  duration: { label: 'Time per launch', write: format.nanoseconds, tip: MEANING.perLaunch },
  workload: { label: 'Share lost', write: format.atMost, tip: MEANING.share },
  time: { label: 'Time per unit of work', write: format.percent,
    tip: 'How long the same work takes, idle time included, where before is 100%.' },
};

/** What stands for the kernel in a regression of a whole workload. */
export const WHOLE_WORKLOAD = 'Whole workload';

/** @param {Api.Regression} regression */
export function rise({ kind, before, after }) {
  return `${KINDS[kind].write(before)} → ${KINDS[kind].write(after)}`;
}

/** With its commit in the short form. @param {Api.Regression} regression */
export function causeOf({ cause, first_commit }) {
  const start = `commit ${first_commit}`;
  return cause?.startsWith(start) ? ['commit ', commit(first_commit), cause.slice(start.length)]
    : [cause ?? format.MISSING];
}

/** @param {Api.Regression} regression */
export function stateBadges({ state, muted }) {
  const tone = state === 'open' ? 'bad' : state === 'resolved' ? 'good' : 'plain';
  return h('span.badges', null, badge(format.capitalized(state), tone), muted && badge('Muted'));
}

/**
 * The open ones with the most at stake, or the newest of another state, as far as the URL's filters
 * apply to regressions.
 * @param {string} state Empty for all
 * @returns {import('../base/data.js').Result<Api.List<Api.Regression>>}
 */
export function readRegressions(state) {
  const { team, workload, gpu_model, q } = chosen(REGRESSION_FILTERS);
  /** @type {import('../base/data.js').Result<Api.List<Api.Regression>>} */
  const { data, error } =
    readAll('regressions', { team, workload, state, order_by: state === 'open' ? 'stake' : '' });
  const part = String(q ?? '').toLowerCase();
  /** @param {Api.Regression} each */
  const matches = (each) => (each.kernel ?? '').toLowerCase().includes(part)
    && (!gpu_model || each.gpu_model === gpu_model);
  return { error, data: data && { ...data, items: data.items.filter(matches) } };
}

/** @param {Api.Regression[]} regressions @param {number} firstRows */
export function regressionTable(regressions, firstRows) {
  /** @param {Api.Regression} regression */
  const subject = ({ short_name }) => short_name || WHOLE_WORKLOAD;
  /** @type {import('../parts/table.js').Column<Api.Regression>[]} */
  const columns = [
    { label: 'Kernel', style: 'name', order: subject,
      cell: (each) => [
        each.kernel ? nameLink(regressionLink(each.id), each.kernel, subject(each))
          : link(regressionLink(each.id), WHOLE_WORKLOAD),
        subline(each.team, each.workload, each.gpu_model)] },
    { label: 'Change', style: 'wide', tip: 'The figure that rose, before and after.',
      cell: (each) => [h('strong', null, rise(each)),
        h('small.owner', null, KINDS[each.kind].label)] },
    { label: 'At stake', style: 'number', tip: MEANING.atStake,
      order: (each) => each.seconds_at_stake,
      cell: (each) => [format.seconds(each.seconds_at_stake), each.share_at_stake !== null
        && subline(format.atMost(each.share_at_stake))] },
    { label: 'Cause', style: 'text wide', tip: MEANING.cause, cell: causeOf },
    { label: 'Began', order: ({ time }) => time, cell: ({ time }) => when(time) },
    { label: 'State', tip: MEANING.state, order: ({ state }) => state,
      cell: stateBadges },
  ];
  return wholeTable('regressions', columns, regressions, ({ id }) => id, firstRows);
}

/** In place of an empty list. @param {string} state Empty for all */
export function noRegressions(state) {
  if (!hasFilters(REGRESSION_FILTERS)) {
    return nothing(state ? `No regression is ${state}.` : 'There is no regression.');
  }
  return nothing(`No ${state} regression matches the filters. `,
    link(linkWith(Object.fromEntries(REGRESSION_FILTERS.map((name) => [name, null]))),
      'Remove them'));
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
        title: `Regressions, ${state === 'open' ? 'most time at stake' : 'newest'} first`,
        about: 'Where a kernel or a workload became worse than in its baseline runs.',
        actions: [choice('state', state, states), link(linkTo('changes'), 'Record of changes'),
          link(linkTo('diff'), 'Diff and upgrades'),
          csvButton('regressions', result.data?.items)],
      }, loaded(result, ({ items, next }) => [
        items.length > 0 ? regressionTable(items, PAGE_ROWS)
          : noRegressions(state === 'all' ? '' : state),
        next && note('Only the first 1,000 were read. Choose a workload to see the others.'),
      ])),
    ],
  };
}
