// Any two runs, commits, branches or periods against each other, and what upgrades did.

import { read, readAll } from '../base/data.js';
import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { go, linkAfresh, linkWith, parameter, teamOf } from '../base/route.js';
import { diffCard } from '../cards/diff.js';
import { card, heading, link, loaded, nothing, subline } from '../parts/parts.js';
import { csvButton, wholeTable } from '../parts/table.js';

const SIDE = 'run, commit, branch or 14d..7d';

/** @param {string} name @param {string} placeholder */
function field(name, placeholder) {
  /** @param {{target: HTMLInputElement}} event */
  const onchange = ({ target }) => go(linkWith({ [name]: target.value.trim() }));
  return h('label.field', null, h('span', null, format.capitalized(name)), h('input', {
    onchange, name, placeholder, value: parameter(name), autocomplete: 'off', spellcheck: 'false',
  }));
}

/** @param {Api.Upgrade[]} upgrades */
function upgradeTable(upgrades) {
  /** @type {import('../parts/table.js').Column<Api.Upgrade>[]} */
  const columns = [
    { label: 'Upgrade', style: 'text wide', order: ({ name, after }) => `${name} ${after}`,
      cell: ({ name, before, after }) => `${name} ${before} → ${after}` },
    { label: 'Workload', style: 'text wide', order: ({ workload }) => workload,
      cell: ({ workload, team, gpu_model }) => [workload, subline(team, gpu_model)] },
    { label: 'Time', style: 'number', tip: 'The mean change in time per unit of work.',
      order: ({ change }) => change,
      cell: (each) => link(linkAfresh('diff', { workload: each.workload, team: teamOf(each),
        base: each.base, head: each.head }), format.signed(each.change)) },
    { label: 'Same commit', style: 'number',
      tip: 'In the other pairs of runs the code changed too, and may be the cause.',
      cell: ({ at_same_commit, comparisons }) => `${at_same_commit} of ${comparisons}` },
  ];
  return wholeTable('upgrades', columns, upgrades, (each) => String(upgrades.indexOf(each)));
}

export function diffView() {
  const [workload, team, base, head] = ['workload', 'team', 'base', 'head'].map(parameter);
  /** @type {import('../base/data.js').Result<Api.List<Api.Upgrade>>} */
  const upgrades = readAll('upgrades', { workload, team });
  /** @param {string} id */
  const linkOf = (id) => linkAfresh(`kernels/${id}`, { team });
  return {
    title: 'Diff',
    content: [
      heading('Diff'),
      card('sides', {
        title: 'What to compare',
        about: 'Two runs. With a workload, also commits, branches or periods.',
      }, h('div.actions', null, field('workload', ''), field('base', SIDE), field('head', SIDE))),
      base && head && loaded(read('diff', { workload, team, base, head }),
        (/** @type {Api.Diff} */ diff) => diffCard(diff, linkOf)),
      card('upgrades', {
        title: 'Upgrades',
        about: 'What another version of a library or of the driver did, workload by workload.',
        actions: csvButton('upgrades', upgrades.data?.items),
      }, loaded(upgrades, ({ items }) => (items.length > 0 ? upgradeTable(items)
        : nothing('No version has changed between runs whose time could be compared.')))),
    ],
  };
}
