// A period's GPU time, loss, coverage and regressions by any grouping, against the period before.

import { request } from '../base/api.js';
import { readAll } from '../base/data.js';
import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { range, rangeEnds, writeTime } from '../base/range.js';
import {
  chosen, go, GPU_FILTERS, linkTo, linkWith, parameter, queryString,
} from '../base/route.js';
import { download } from '../parts/csv.js';
import { readTeams } from '../parts/filter_bar.js';
import { MEANING } from '../parts/glossary.js';
import { toast } from '../parts/overlays.js';
import {
  card, link, loaded, note, nothing, select, subline, tile, tiles, unseenHeading,
} from '../parts/parts.js';
import { csvButton, downloadButton, PAGE_ROWS, wholeTable } from '../parts/table.js';

const MAX_GROUPS = 10000;
const BY_LABEL = 'label:';

/** @type {[string, string][]} */
const GROUPINGS = [['team', 'Team'], ['workload', 'Workload'], ['user', 'User'],
  ['cluster', 'Cluster'], ['host', 'Host'], ['gpu_model', 'GPU model'], ['driver', 'Driver'],
  [BY_LABEL, 'Label']];

/**
 * @typedef {object} Figure
 * @property {string} label
 * @property {string} tip
 * @property {(period: Api.Period) => number | null} of
 * @property {(value: number | null) => string} write
 */

/** @type {Record<string, Figure>} */
const FIGURES = {
  gpuTime: { label: 'GPU time', tip: MEANING.gpuTime,
    of: (it) => it.gpu_seconds, write: format.seconds },
  lost: { label: 'Time lost', tip: MEANING.lost,
    of: (it) => it.lost_seconds, write: format.seconds },
  share: { label: 'Share lost', tip: MEANING.share,
    of: (it) => it.lost_share, write: format.atMost },
  measured: { label: 'Measured', tip: MEANING.measured,
    of: (it) => it.measured_share, write: format.atLeast },
  regressions: { label: 'Regressions', tip: 'Those that began in the period.',
    of: (it) => it.regressions, write: format.count },
};

/** @param {Figure} figure @param {Api.ReportRow} row */
function before({ of, write }, row) {
  const was = of(row.previous);
  if (was === null) return 'nothing before';
  const isTime = write === format.seconds && was > 0 && of(row) !== null;
  return `${isTime ? `${format.change(was, of(row))} from` : 'was'} ${write(was)}`;
}

/** Leads to the overview of that group. @param {string} grouping @param {Api.Text} group */
function groupLink(grouping, group) {
  if (!group) return h('em', null, 'none');
  const label = [chosen(['label']).label ?? [], `${grouping.slice(BY_LABEL.length)}:${group}`];
  return link(linkTo('', grouping.startsWith(BY_LABEL)
    ? { label: [...new Set(label.flat().map(String))] } : { [grouping]: group }), group);
}

/** @param {string} grouping @param {Api.ReportRow[]} rows */
function reportTable(grouping, rows) {
  /** @type {import('../parts/table.js').Column<Api.ReportRow>[]} */
  const columns = [
    { label: new Map(GROUPINGS).get(grouping) ?? grouping.slice(BY_LABEL.length), style: 'name',
      order: ({ group }) => group, cell: ({ group }) => groupLink(grouping, group) },
    ...Object.values(FIGURES).map((figure) => ({
      label: figure.label, tip: figure.tip, style: 'number wide', order: figure.of,
      cell: (/** @type {Api.ReportRow} */ row) =>
        [figure.write(figure.of(row)), subline(before(figure, row)),
          figure === FIGURES.measured && row.unmeasured_gpu_hours > 0 && subline(
            `${format.plural(row.unmeasured_gpu_hours, 'GPU-hour')} not measurable`)],
    })),
    { label: 'Still open', tip: 'Of the regressions that began in the period.', style: 'number',
      order: (row) => row.open_regressions, cell: (row) => format.count(row.open_regressions) },
  ];
  return wholeTable('report', columns, rows, ({ group }) => group ?? '', PAGE_ROWS);
}

/** @param {string} grouping */
function groupingFields(grouping) {
  const isByLabel = grouping.startsWith(BY_LABEL);
  /** @param {{target: HTMLInputElement}} event */
  const onchange = ({ target }) => go(linkWith({ group_by: BY_LABEL + target.value.trim() }));
  return [
    select('By', isByLabel ? BY_LABEL : grouping, GROUPINGS,
      (value) => go(linkWith({ group_by: value }))),
    isByLabel && h('label.field', { key: 'key' }, h('span', null, 'Key'), h('input', {
      onchange, name: 'key', value: grouping.slice(BY_LABEL.length), autocapitalize: 'off' })),
  ];
}

/** @param {import('../base/route.js').Changes} parameters */
async function downloadMarkdown(parameters) {
  try {
    const path = `report${queryString({ ...parameters, format: 'markdown', limit: 1000 })}`;
    download('report.md', await request(path, { isText: true }), 'text/markdown');
  } catch (error) {
    toast(`Nothing was saved: ${/** @type {Error} */ (error).message}.`);
  }
}

/** For a spreadsheet, which wants no object in a cell. @param {Api.ReportRow} row */
function flattened({ previous, ...row }) {
  return { ...row, ...Object.fromEntries(Object.entries(previous)
    .map(([name, value]) => [`previous_${name}`, value])) };
}

/** @param {Api.Report} report */
function periods({ since, until, previous_since, history_since }) {
  const isPartial = history_since && Date.parse(history_since) > Date.parse(previous_since);
  return `${format.moment(since)} to ${format.moment(until)}, against as long a time before.`
    + (isPartial ? ` The data begin only on ${format.moment(history_since)}.` : '');
}

/** A report needs a start, also for all time. Empty until that is known. */
function firstDay() {
  const ends = rangeEnds();
  return ends ? writeTime(Math.min(ends.start || 0, ends.end - format.DAY_MS)) : '';
}

export function reportView() {
  const teams = parameter('group_by') ? [] : readTeams();
  const grouping = parameter('group_by') || (teams && teams.length < 2 ? 'workload' : 'team');
  const since = range().since || firstDay();
  const parameters = { ...chosen(GPU_FILTERS), ...range(), since, group_by: grouping };
  const lacksKey = grouping === BY_LABEL;
  /** @type {import('../base/data.js').Result<Api.Report>} */
  const result = lacksKey || !since || !teams ? {} : readAll('report', parameters, MAX_GROUPS);
  const { data } = result;
  const { gpuTime, lost, measured, regressions } = FIGURES;
  return {
    title: 'Report',
    content: [
      unseenHeading('Report'),
      data && tiles([gpuTime, lost, measured, regressions].map((figure) => tile(figure.label,
        figure.write(figure.of(data.total)), before(figure, data.total), figure.tip))),
      card('report', {
        title: 'Report, most time lost first',
        about: data && periods(data),
        actions: [...groupingFields(grouping), csvButton('report', data?.items.map(flattened)),
          data && downloadButton('the report', () => downloadMarkdown(parameters), 'Markdown')],
      }, lacksKey ? nothing('Type the key of a label, such as project.')
        : loaded(result, ({ items, next }) => [items.length > 0 ? reportTable(grouping, items)
          : nothing('Nothing matches the filters in this period or the one before.'),
        next && note(`These are the first ${format.count(MAX_GROUPS)}.`)])),
    ],
  };
}
