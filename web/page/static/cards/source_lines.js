// Where in its source a kernel's conflicts arise, and what to do about them.

import { read } from '../base/data.js';
import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { runLink } from '../base/route.js';
import { numberColumn, textColumn } from '../parts/figures.js';
import { MEANING } from '../parts/glossary.js';
import {
  card, commit, copyable, link, loaded, meter, note, when, serverFlags,
} from '../parts/parts.js';
import { csvButton, wholeTable } from '../parts/table.js';
import { layouts } from './layouts.js';

/** @param {Api.Line} line */
function placeOf({ file, line, offset }) {
  if (file) return line === null ? file : `${file}:${line}`;
  return offset === null ? 'unknown' : `instruction at 0x${offset.toString(16)}`;
}

/** @param {Api.Line[]} lines */
function linesTable(lines) {
  const total = lines.reduce((sum, line) => sum + line.excess_wavefronts, 0);
  /** @type {import('../parts/table.js').Column<Api.Line>[]} */
  const columns = [
    { label: 'Line', style: 'name', order: placeOf,
      cell: (line) => h('code', null, placeOf(line)) },
    textColumn('Access', (line) => line.access),
    numberColumn('Degree', MEANING.degree, (line) => line.degree, format.degree),
    numberColumn('Wavefronts', MEANING.wavefronts, (line) => line.wavefronts, format.count),
    { label: 'Excess', tip: MEANING.excess, style: 'number wide',
      order: (line) => line.excess_wavefronts,
      cell: ({ excess_wavefronts: excess }) => [format.count(excess), meter(excess / total || 0)] },
  ];
  return [wholeTable('lines', columns, lines, (line) => `${placeOf(line)} ${line.access}`, 5),
    lines.some(({ file }) => !file) && note('Compile with -lineinfo to get files and lines.')];
}

/** @param {Api.KernelDetail} kernel @param {Api.Text} [hash] Of the code in question */
function howToFind({ vendor, workload }, hash) {
  if (vendor) return [note('This kernel is part of a closed NVIDIA library, so it has no source.')];
  return [
    note('To get the lines of ', hash ? ['commit ', commit(hash), ', check it out,'] : 'its code,',
      ' compile with -lineinfo and run:'),
    copyable(`bankwatch run --lines ${serverFlags()} --workload ${format.shellWord(workload)} `
      + '-- PROGRAM', 'the command')];
}

/** @param {string} runId @param {{workload: string, team?: Api.Text}} owner */
function origin(runId, owner) {
  /** @type {Api.Run | undefined} */
  const run = read('runs', { ...owner, run: runId }).data?.items[0];
  return note('The lines are those of run ', link(runLink(runId, owner), runId),
    run?.commit && [', commit ', commit(run.commit)],
    run?.baseline === false && ` on ${run.branch}`, run && [', ', when(run.time)], '.');
}

/**
 * @param {import('../base/data.js').Result<Api.KernelDetail>} result
 * @param {{run?: string, commit?: Api.Text, team?: Api.Text}} of Whose lines were asked for
 * @param {import('../base/dom.js').Leaf} [action]
 */
export function linesCard(result, of, action) {
  return card('lines', {
    title: 'Source lines and advice',
    about: `Its shared-memory accesses${of.run ? ` in the code of run ${of.run}` : ''}, `
      + 'worst first.',
    actions: [action, csvButton('lines', result.data?.lines)],
  }, loaded(result, (kernel) => [
    !(kernel.lines_current && (kernel.fixes?.length || kernel.obstacles?.length))
      && kernel.advice && h('p.advice', null, kernel.advice),
    kernel.lines_run && !kernel.lines_current
      && h('p.advice', null, 'These lines may be of other code than the figures shown.'),
    ...kernel.lines.length > 0 ? linesTable(kernel.lines) : [],
    ...layouts(kernel),
    kernel.lines_run && origin(kernel.lines_run, { workload: kernel.workload, team: of.team }),
    ...kernel.lines_current ? [] : howToFind(kernel, of.commit),
  ]));
}
