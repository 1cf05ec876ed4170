// A run against its baseline, or against any other run.

import { read } from '../base/data.js';
import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { go, linkAfresh, linkWith, parameter, runLink, teamOf } from '../base/route.js';
import { nameLink } from '../lists/kernel_list.js';
import { runLabel } from '../lists/run_list.js';
import { MEANING } from '../parts/glossary.js';
import { badge, card, link, loaded, subline, term } from '../parts/parts.js';
import { csvButton, wholeTable } from '../parts/table.js';
import { diffCard } from './diff.js';

/** @type {Record<Api.Compared['verdict'], [string, 'bad' | 'good' | 'plain']>} */
const VERDICTS = {
  regressed: ['▲ Regressed', 'bad'],
  slower: ['▲ Slower', 'bad'],
  improved: ['▼ Improved', 'good'],
  unchanged: ['Unchanged', 'plain'],
  not_compared: ['Not compared', 'plain'],
};

const OUTCOMES = { passed: 'Passed', failed: 'Failed', no_verdict: 'No verdict' };
const FIRST_ROWS = 5;

/**
 * A new kernel has no base to regress from, but its conflicts raise the workload's share.
 * @param {Api.Comparison} comparison
 */
const newCulprits = ({ items, lost_share }) =>
  (lost_share.regressed ? items.filter((item) => item.new && Number(item.after) > 1) : []);

/** With its reason or, for a failure, what failed. @param {Api.Comparison} comparison */
function verdictOf({ outcome, reason, items, lost_share }) {
  const failing = items.filter(({ regressed }) => regressed).length;
  const slower = items.filter((item) => item.verdict === 'slower' && !item.regressed).length;
  const why = failing > 0 ? `${format.plural(failing, 'kernel')} regressed`
    : lost_share.regressed ? 'the share of time lost to conflicts rose' : reason;
  return `${OUTCOMES[outcome]}: ${why}`
    + (slower > 0 ? `; ${format.plural(slower, 'kernel is', 'kernels are')} slower` : '');
}

/** @param {Api.Comparison} comparison @param {Api.Run} run */
function summary(comparison, { team, workload }) {
  const { base, baseline, base_runs, outcome, fix, compared_share } = comparison;
  const { before, after } = comparison.lost_share;
  const runs = baseline ? `${format.plural(base_runs, 'baseline run')} up to`
    : base_runs > 1 ? `${format.count(base_runs)} runs up to` : 'run';
  const [culprit] = newCulprits(comparison);
  const isOther = comparison.base_workload !== workload;
  const owner = { workload: comparison.base_workload ?? workload, team };
  return h('p.advice', { class: outcome === 'failed' && 'bad' },
    h('strong', null, verdictOf(comparison)),
    base && [`, against ${runs} `, link(runLink(base, owner), base),
      isOther && ` of ${owner.workload}`], '.',
    before !== null && after !== null
      && ` The share lost went from ${format.atMost(before)} to ${format.atMost(after)}.`,
    culprit && [' Of the new kernels, ', h('code', null, culprit.short_name), ' loses the most.'],
    base && compared_share !== null && compared_share < 1
      && ` ${format.atLeast(compared_share)} of the kernels or their time could be compared.`,
    fix && h('span.fix', null, `Fix: ${fix}.`));
}

/**
 * What failed it comes first, and is never folded away.
 * @param {Api.Comparison} comparison @param {(id: string) => string} linkOf
 */
function comparedTable(comparison, linkOf) {
  const failing = new Set([...comparison.items.filter(({ regressed }) => regressed),
    ...newCulprits(comparison)]);
  const items = [...new Set([...failing, ...comparison.items])];
  /** @param {Api.Measure} before @param {Api.Measure} after */
  const ratio = (before, after) => (before && after !== null ? after / before : null);
  /** @type {import('../parts/table.js').Column<Api.Compared>[]} */
  const columns = [
    { label: 'Kernel', style: 'name', order: ({ short_name }) => short_name,
      cell: (item) => [nameLink(linkOf(item.kernel_id), item.kernel, item.short_name),
        item.base_kernel
          && h('small.owner', null, term('It had another name in the base', item.base_kernel))] },
    { label: 'Verdict', style: 'wide',
      tip: 'Launches are compared like for like: by the same method, grid, block and size.',
      cell: (item) => [
        item.new ? badge('New', failing.has(item) ? 'bad' : 'plain')
          : badge(...VERDICTS[item.verdict]),
        item.muted && badge('Muted'), item.reason && subline(item.reason),
        item.detail && subline(item.detail),
        item.verdict !== 'not_compared' && !item.like_for_like && item.before !== null
          && subline('overall, as no shape matched')] },
    { label: 'Degree', tip: MEANING.degree, style: 'number',
      order: ({ before, after }) => ratio(before, after),
      cell: ({ before, after }) => `${format.degree(before)} → ${format.degree(after)}` },
    { label: 'Per launch', tip: MEANING.perLaunch, style: 'number wide',
      order: (item) => ratio(item.duration_before_ns, item.duration_after_ns),
      cell: ({ duration_before_ns: before, duration_after_ns: after }) => [
        `${format.nanoseconds(before)} → ${format.nanoseconds(after)}`,
        h('small.change', null, format.change(before, after))] },
  ];
  return wholeTable('compared', columns, items, ({ kernel_id }) => kernel_id,
    Math.max(FIRST_ROWS, failing.size));
}

/** Offers the workload's latest runs, and takes any other base. @param {Api.Run} run */
function basePicker({ id, workload, team }) {
  /** @type {Api.Run[]} */
  const others = read('runs', { workload, team: teamOf({ team }), limit: 50 })
    .data?.items ?? [];
  /** @param {{target: HTMLInputElement}} event */
  const onchange = ({ target }) => go(linkWith({ base: target.value.trim() }));
  return [
    h('label.field', null, h('span', null, 'Against'), h('input', {
      onchange, name: 'base', list: 'bases', value: parameter('base'), autocomplete: 'off',
      placeholder: 'run, job, branch or commit', spellcheck: 'false',
    }), h('datalist', { id: 'bases' }, others.filter((other) => other.id !== id).map((other) =>
      h('option', { value: other.id }, runLabel(null, other))))),
    parameter('base') && link(linkWith({ base: null }), 'Baseline'),
  ];
}

/** @param {Api.Run} run @param {(kernelId: string) => string} linkOf */
export function comparisonCard(run, linkOf) {
  /** @type {import('../base/data.js').Result<Api.Comparison>} */
  const result = read('compare',
    { head: run.id, workload: run.workload, team: teamOf(run), base: parameter('base') });
  const diff = result.data?.time.diff;
  const sides = { workload: run.workload, team: run.team, base: result.data?.base, head: run.id };
  return [card('comparison', {
    title: 'Comparison',
    about: 'The verdict that bankwatch check gives in CI.',
    actions: [...basePicker(run), csvButton('comparison', result.data?.items)],
  }, loaded(result, (comparison) => [summary(comparison, run),
    comparison.base && comparison.items.length > 0 && comparedTable(comparison, linkOf)])),
  diff && !diff.code?.endsWith('not_counted')
    && diffCard(diff, linkOf, link(linkAfresh('diff', sides), 'Choose other sides'))];
}
