// What an empty daemon shows.

import { read, readMe } from '../base/data.js';
import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { copyable, heading, note, serverFlags } from '../parts/parts.js';

/** Nsight Compute's default sections hold no conflict counters, so these must be asked for. */
const METRICS = ['sm__cycles_elapsed.max', 'gpu__time_duration.sum',
  ...['data_bank_conflicts_pipe_lsu', 'data_pipe_lsu_wavefronts'].flatMap((counter) =>
    ['ld', 'st'].map((access) => `l1tex__${counter}_mem_shared_op_${access}.sum`))];
const PROFILE = 'ncu --csv --page raw --print-units base --print-kernel-base mangled '
  + `--log-file profile.csv --metrics ${METRICS} PROGRAM`;

/** @param {string} title @param {string} text @param {...string} commands */
function way(title, text, ...commands) {
  return h('section.card', null, h('h2', null, title), h('p.about', null, text),
    commands.map((command) => copyable(command, `the command to ${title.toLowerCase()}`)));
}

export function welcome() {
  const server = serverFlags();
  const teams = readMe()?.teams?.join(' or ');
  /** @type {Api.List<Api.Host> | undefined} */
  const hosts = read('hosts', { limit: 1000 }).data;
  const heard = hosts?.items.filter(({ status }) => status !== 'silent').length;
  return {
    title: 'Send the first job',
    content: h('div.welcome', null,
      heading('Send the first job'),
      h('p', null, `The daemon is running and has no measurements ${teams ? `of ${teams} ` : ''}`
        + 'yet. This page fills in by itself when the first arrive.'),
      way('Measure a program', 'On a machine with a GPU. The program needs no change.',
        `bankwatch run ${server} -- python train.py`),
      way('Import a profile', 'Have Nsight Compute count the conflicts, and send its file.',
        PROFILE, `bankwatch import ${server} --workload NAME profile.csv`),
      way('Watch a node', 'Delivers what the node\'s jobs measure, once they load the collector.',
        `bankwatch ship ${server}`),
      heard ? note(`Heartbeats arrive from ${format.plural(heard, 'host')}, so shipping works.`)
        : note('If nothing arrives, ', h('code', null, 'bankwatch doctor'),
          ' on the GPU\'s machine says why.')),
  };
}
