// A kernel's loads against its stores, and how busy its memories are.

import * as format from '../base/format.js';
import { accessDegrees, numberColumn } from '../parts/figures.js';
import { MEANING } from '../parts/glossary.js';
import { card, meter, note, nothing, term } from '../parts/parts.js';
import { csvButton, table } from '../parts/table.js';
import { accessPlot } from './history.js';

const BOUNDS = {
  dram: 'Global memory bounds it.',
  shared: 'Shared memory bounds it.',
  tensor: 'The tensor cores bound it.',
  other: 'None of these bounds it.',
};

/** @param {Api.KernelDetail} kernel */
function busyNote({ shared_share, dram_share, tensor_share, bound }) {
  const tip = 'How much of its peak the kernel used. Conflicts cost most where shared memory is '
    + 'the busier of the two.';
  return shared_share !== null && note('Shared memory was ',
    term(`${format.percent(shared_share)} busy`, tip),
    dram_share !== null && `, and global memory ${format.percent(dram_share)}`, '.',
    !!tensor_share && ` The tensor cores were ${format.percent(tensor_share)} busy.`,
    bound && ` ${BOUNDS[bound]}`);
}

/** @param {Api.KernelDetail} kernel */
function resourceNote({ registers, local_bytes, occupancy }) {
  return registers !== null && note(`A thread has ${format.plural(registers, 'register')}`,
    !!local_bytes && ` and ${format.count(local_bytes)} bytes of local memory`,
    occupancy !== null && `, and its occupancy is at most ${format.percent(occupancy)}`, '.');
}

/** @param {Api.KernelDetail} kernel */
function gainNote({ lost_seconds: lost, likely_gain_seconds: gain }) {
  return Number(gain) < Number(lost) && note(`Of up to ${format.seconds(lost)} lost, a fix would `
    + `likely gain ${format.seconds(gain)}: the rest hides behind other work.`);
}

/** @param {Api.KernelDetail} kernel @param {import('./history.js').History} [history] */
export function accessesCard(kernel, history) {
  const [loads, stores] = accessDegrees(kernel);
  const rows = [
    { access: 'Loads', degree: loads, wavefronts: kernel.load_wavefronts,
      conflicts: kernel.load_conflicts },
    { access: 'Stores', degree: stores, wavefronts: kernel.store_wavefronts,
      conflicts: kernel.store_conflicts },
  ];
  const total = Number(kernel.load_conflicts) + Number(kernel.store_conflicts);
  /** @type {import('../parts/table.js').Column<typeof rows[0]>[]} */
  const columns = [
    { label: 'Access', cell: (row) => row.access },
    numberColumn('Degree', MEANING.degree, (row) => row.degree, format.degree),
    numberColumn('Wavefronts', MEANING.wavefronts, (row) => row.wavefronts, format.count),
    { label: 'Conflicts', style: 'number',
      tip: 'Counted in the recorded launches. The bar is this access\'s part of them.',
      cell: (row) => [format.count(row.conflicts), meter(Number(row.conflicts) / total || 0)] },
  ];
  const isCounted = rows.some((row) => row.conflicts !== null || row.wavefronts !== null);
  return card('accesses', {
    title: 'Loads against stores',
    about: 'Which kind of access the conflicts come from, and its degree over time.',
    actions: isCounted && csvButton('accesses', rows),
  }, isCounted ? table(columns, rows, (row) => row.access)
    : nothing('Loads and stores were not counted apart for this kernel.'),
  history && (loads ?? stores) && accessPlot(history), busyNote(kernel), gainNote(kernel),
  resourceNote(kernel));
}
