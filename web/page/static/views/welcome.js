// What an empty daemon shows.

import { read } from '../base/data.js';
import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { copyable, heading, note, serverFlags } from '../parts/parts.js';

/** @param {string} title @param {string} text @param {string} command */
function way(title, text, command) {
  return h('section.card', null, h('h2', null, title), h('p.about', null, text),
    copyable(command, `the command to ${title.toLowerCase()}`));
}

export function welcome() {
  const server = serverFlags();
  /** @type {Api.List<Api.Host> | undefined} */
  const hosts = read('hosts', { limit: 1000 }).data;
  const heard = hosts?.items.filter(({ status }) => status !== 'silent').length;
  return {
    title: 'Send the first job',
    content: h('div.welcome', null,
      heading('Send the first job'),
      h('p', null, 'The daemon is running and has no measurements yet. This page fills in by '
        + 'itself when the first arrive.'),
      way('Measure a program', 'On a machine with a GPU. The program needs no change.',
        `bankwatch run ${server} -- python train.py`),
      way('Import a profile', 'A CSV export of Nsight Compute. This needs no GPU.',
        `bankwatch import ${server} --workload NAME profile.csv`),
      way('Watch a node', 'Delivers what the node\'s jobs measure, once they load the collector.',
        `bankwatch ship ${server}`),
      heard ? note(`Heartbeats arrive from ${format.plural(heard, 'host')}, so shipping works.`)
        : note('If nothing arrives, ', h('code', null, 'bankwatch doctor'),
          ' on the GPU\'s machine says why.')),
  };
}
