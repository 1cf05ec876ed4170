// A run against its baseline, or against any other run.

import { read } from '../base/data.js';
import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { go, linkWith, parameter, runLink } from '../base/route.js';
import { nameLink } from '../lists/kernel_list.js';
import { runLabel } from '../lists/run_list.js';
import { MEANING } from '../parts/glossary.js';
import { badge, card, link, loaded } from '../parts/parts.js';
import { csvButton, wholeTable } from '../parts/table.js';

/** @type {Record<Api.Compared['verdict'], [string, 'bad' | 'good' | 'plain']>} */
const VERDICTS = {
  regressed: ['▲ Regressed', 'bad'],
  slower: ['▲ Slower', 'bad'],
  improved: ['▼ Improved', 'good'],
  unchanged: ['Unchanged', 'plain'],
  not_compared: ['Not compared', 'plain'],
};

/** @param {Api.Comparison} comparison */
function verdictOf({ regressed, head_measured, base, items, lost_share }) {
  const failing = items.filter((item) => item.verdict === 'regressed' && !item.muted).length;
  const slower = items.filter((item) => item.verdict === 'slower').length;
  if (regressed === null) {
    if (!head_measured) return 'No verdict: nothing was measured in this run';
    return base ? 'No verdict: no kernel is comparable' : 'No verdict: there is no baseline yet';
  }
  if (failing > 0) return `${format.plural(failing, 'kernel')} regressed`;
  if (lost_share.regressed) return 'The share of time lost to conflicts rose';
  return `No regression in conflicts${slower ? `; ${format.plural(slower, 'kernel')} slower` : ''}`;
}

/** @param {Api.Comparison} comparison @param {string} workload */
function summary(comparison, workload) {
  const { base, baseline, base_runs, regressed, lost_share: { before, after } } = comparison;
  const runs = baseline ? `${format.plural(base_runs, 'baseline run')} up to` : 'run';
  return h('p.advice', { class: regressed && 'bad' }, h('strong', null, verdictOf(comparison)),
    base && [`, against ${runs} `, link(runLink(base, workload), base)], '.',
    before !== null && after !== null
      && ` The share lost went from ${format.atMost(before)} to ${format.atMost(after)}.`);
}

/** @param {Api.Compared[]} items @param {(id: string) => string} linkOf */
function comparedTable(items, linkOf) {
  /** @param {Api.Measure} before @param {Api.Measure} after */
  const ratio = (before, after) => (before && after !== null ? after / before : null);
  /** @type {import('../parts/table.js').Column<Api.Compared>[]} */
  const columns = [
    { label: 'Kernel', style: 'name', order: ({ short_name }) => short_name,
      cell: (item) => nameLink(linkOf(item.kernel_id), item.kernel, item.short_name) },
    { label: 'Verdict', style: 'wide',
      tip: 'Launches are compared like for like: by the same method, grid, block and size.',
      cell: (item) => [badge(...VERDICTS[item.verdict]), item.muted && badge('Muted'),
        item.verdict === 'not_compared' ? h('small.owner', null, item.reason)
          : !item.like_for_like && item.before !== null
            && h('small.owner', null, 'overall, as no shape matched')] },
    { label: 'Degree', tip: MEANING.degree, style: 'number',
      order: ({ before, after }) => ratio(before, after),
      cell: ({ before, after }) => `${format.degree(before)} → ${format.degree(after)}` },
    { label: 'Per launch', tip: MEANING.perLaunch, style: 'number wide',
      order: (item) => ratio(item.duration_before_ns, item.duration_after_ns),
      cell: ({ duration_before_ns: before, duration_after_ns: after }) => [
        `${format.nanoseconds(before)} → ${format.nanoseconds(after)}`,
        h('small.change', null, format.change(before, after))] },
  ];
  return wholeTable('compared', columns, items, ({ kernel_id }) => kernel_id, 5);
}

/** Offers the workload's latest runs, and takes the id of any. @param {Api.Run} run */
function basePicker({ id, workload }) {
  /** @type {Api.Run[]} */
  const others = read('runs', { workload, limit: 50 }).data?.items ?? [];
  /** @param {{target: HTMLInputElement}} event */
  const onchange = ({ target }) => go(linkWith({ base: target.value.trim() }));
  return [
    h('label.field', null, h('span', null, 'Against'), h('input', {
      onchange, name: 'base', list: 'bases', value: parameter('base'), autocomplete: 'off',
      placeholder: 'the baseline, or a run\'s id', spellcheck: 'false',
    }), h('datalist', { id: 'bases' }, others.filter((other) => other.id !== id).map((other) =>
      h('option', { value: other.id }, runLabel(null, other))))),
    parameter('base') && link(linkWith({ base: null }), 'Baseline'),
  ];
}

/** @param {Api.Run} run @param {(kernelId: string) => string} linkOf */
export function comparisonCard(run, linkOf) {
  /** @type {import('../base/data.js').Result<Api.Comparison>} */
  const result = read('compare', { head: run.id, workload: run.workload, base: parameter('base') });
  return card('comparison', {
    title: 'Comparison',
    about: 'The verdict that bankwatch check gives in CI.',
    actions: [...basePicker(run), csvButton('comparison', result.data?.items)],
  }, loaded(result, (comparison) => [summary(comparison, run.workload),
    comparison.base && comparison.items.length > 0 && comparedTable(comparison.items, linkOf)]));
}
