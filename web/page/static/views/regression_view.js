// One regression: what rose, since which commit, at which line, and what to do with it.

import { read, readAll } from '../base/data.js';
import { decisionButtons } from '../cards/decisions.js';
import { diffCard } from '../cards/diff.js';
import { h } from '../base/dom.js';
import * as format from '../base/format.js';
import { hasOnlyLaunches } from '../parts/figures.js';
import { MEANING } from '../parts/glossary.js';
import {
  degreePlot, durationPlot, MAX_POINTS, placesOf, readHistory, sharePlot,
} from '../cards/history.js';
import { titleOf } from './kernel_view.js';
import {
  card, commit, copyable, facts, fullName, heading, link, loaded, note, nothing, pair, tile, tiles,
  when,
} from '../parts/parts.js';
import { linkCovering } from '../base/range.js';
import { causeOf, KINDS, rise, stateBadges, WHOLE_WORKLOAD } from '../lists/regression_list.js';
import { regressionChangesCard } from '../lists/change_list.js';
import { workloadLink } from '../lists/run_list.js';
import { regressionLink, runLink, teamOf } from '../base/route.js';
import { runKernelsCard } from './run_view.js';
import { linesCard } from '../cards/source_lines.js';

const RUNS_BEFORE = 30;
const RUNS_AFTER = 60;
const COMMIT_HASH = /^[0-9a-f]{7,64}$/;

/** @template T @typedef {import('../base/data.js').Result<T>} Result */

/**
 * @param {Api.Regression} regression @param {number} [until]
 * @returns {Result<Api.List<Api.Point>>}
 */
function readPoints(regression, until) {
  const { kind, kernel_id, workload, gpu_model, within_run, first_run } = regression;
  const team = teamOf(regression);
  const ofKernel = kind !== 'workload' && kernel_id;
  if (within_run) {
    return ofKernel ? readHistory(kernel_id, { team, run: first_run }, 1) : readAll('timeline',
      { team, workload, gpu_model, run: first_run, order: 'desc', step: '1h' }, MAX_POINTS);
  }
  if (ofKernel) return readHistory(kernel_id, { team, until });
  /** @type {Result<Api.Runs>} */
  const { data, error } = readAll('runs', { team, workload, gpu_model, until }, MAX_POINTS);
  const items = data?.items.map((run) => ({ ...run, run: run.id, runs: 1 }));
  return { error, data: data && items && { items, next: data.next } };
}

/** The runs around the first bad one, newest first. @param {Api.Regression} regression */
function readNearbyRuns(regression) {
  /** @param {Api.Point[]} points */
  const firstBad = (points) => points.findIndex(({ run }) => run === regression.first_run);
  let { data, error } = readPoints(regression);
  if (regression.within_run) return { data: data?.items, error };
  if (data?.next && firstBad(data.items) < 0) {
    ({ data, error } = readPoints(regression, Date.parse(regression.time) + format.HOUR_MS));
  }
  const at = firstBad(data?.items ?? []);
  return { data: data?.items.slice(Math.max(0, at - RUNS_AFTER), at + RUNS_BEFORE + 1), error };
}

/** @param {Api.Regression} regression */
function changeCards(regression) {
  const { kind, workload, within_run } = regression;
  const result = readNearbyRuns(regression);
  const about = within_run ? 'Hour by hour, in the run in which it rose.'
    : 'The runs around the change. Point at one for its commit.';
  /** @param {string} id @param {string} title @param {typeof durationPlot} draw */
  const plotCard = (id, title, draw) => card(id, { title, about }, loaded(result, (points) =>
    (points.every(hasOnlyLaunches) ? nothing('These runs are no longer kept.')
      : draw({ places: placesOf(points, [regression], within_run ? 1 : undefined), workload }))));
  if (kind === 'workload') return plotCard('share', 'Share of GPU time lost', sharePlot);
  const cards = [
    plotCard('degree', 'Conflict degree', degreePlot),
    plotCard('duration', 'Time per launch', durationPlot),
  ];
  return pair(kind === 'duration' ? cards.reverse() : cards);
}

/** Later runs may have other code. @param {Api.Regression} regression */
function ownLinesCard(regression) {
  const { kernel_id, first_run: run, first_commit } = regression;
  const team = teamOf(regression);
  return linesCard(read(`kernels/${kernel_id}`, { run, team }),
    { run, team, commit: first_commit });
}

/** What to know before blaming a commit. @param {Api.Regression} regression */
function cautions(regression) {
  const { first_commit, last_good_commit, driver_before, driver_after, within_run } = regression;
  const cause = regression.cause ?? '';
  const drivers = `The driver went from ${driver_before} to ${driver_after} at the same time`;
  return [
    cause.startsWith('clock ') && 'It takes about as many cycles as before, but at the '
      + `lower ${cause}. Look at the power and the cooling, not at the code.`,
    cause.startsWith('host ')
      && `The slow runs were all on ${cause}, and the last good one was not.`,
    regression.kind === 'duration' && regression.detail && `Why: ${regression.detail}.`,
    regression.library_changes && `Libraries changed too: ${regression.library_changes}.`,
    regression.part_of && ['It is a part of ',
      link(regressionLink(regression.part_of), 'a regression of the whole workload'), '.'],
    regression.kernel_gone && 'It is resolved because the kernel no longer runs.',
    within_run && 'It rose in the middle of one run, so look at its inputs or its phase first.',
    regression.gradual && 'It crept up over several runs, so no single commit may be the cause.',
    !within_run && first_commit && first_commit === last_good_commit
      && 'Both runs have the same commit, so look at their inputs, settings and libraries.',
    driver_after && (cause.startsWith('driver ') ? `${drivers}, and the runs point to that.`
      : cause.endsWith(` or driver ${driver_after}`)
        ? `${drivers}, and the runs cannot tell which of the two it was.`
        : `${drivers}, but other runs clear it.`),
    !first_commit && 'The run names no commit. Set BANKWATCH_COMMIT in the job to get one.',
  ].map((text) => text && h('p.advice', null, text));
}

/** @param {Api.Regression} regression */
function rangeCard(regression) {
  const { first_run, first_commit, last_good_run, last_good_commit } = regression;
  /** @param {string} label @param {Api.Text} run @param {Api.Text} hash @param {string} tone */
  const end = (label, run, hash, tone) => run && h('div.end', { class: tone },
    h('small', null, label), hash && commit(hash),
    h('span', null, 'run ', link(runLink(run, regression), run)));
  const isRange = first_commit !== last_good_commit
    && [first_commit, last_good_commit].every((hash) => COMMIT_HASH.test(hash ?? ''));
  const [good, bad] = [last_good_commit, first_commit].map((hash) => hash?.slice(0, 12));
  return card('commits', {
    title: 'Commit range',
    about: 'The change came after the last good run, and by the first bad one.',
    actions: last_good_run && last_good_run !== first_run
      && link(runLink(first_run, regression, { base: last_good_run }), 'Compare the two runs'),
  }, h('div.ends', null,
    end('Last good', last_good_run, last_good_commit, 'good'),
    end('First bad', first_run, first_commit, 'bad'),
    end(regression.kernel_gone ? 'Gone by' : 'Recovered', regression.resolved_run, null, 'good')),
  isRange && copyable(`git log --oneline ${good}..${bad}`, 'the command'),
  cautions(regression));
}

/** @param {Api.Regression} regression */
function changeTiles(regression) {
  const { kind, figure, before, after, like_for_like } = regression;
  const how = like_for_like ? 'like for like' : 'overall, as no shape matched';
  return tiles(
    tile(figure === 'all_degree' ? 'Degree of all shared traffic' : KINDS[kind].label,
      rise(regression),
      kind === 'workload' ? 'of its GPU time' : `${format.change(before, after)}, ${how}`,
      `${KINDS[kind].tip} ${figure === 'all_degree' ? MEANING.allDegree : ''}`),
    tile('At stake', format.seconds(regression.seconds_at_stake), regression.share_at_stake === null
      ? 'not known' : `at most, ${format.atMost(regression.share_at_stake)} of the workload's time`,
    MEANING.atStake),
    tile('Confidence', format.atLeast(regression.confidence), 'that the rise is not noise',
      'From the size of the rise against the scatter of earlier runs.'),
    tile('Began', format.ago(regression.time), format.moment(regression.time),
      'The time of the first run, or hour, that was worse.'));
}

/** @param {Api.Regression} regression @param {string} subject */
function content(regression, subject) {
  const { kind, kernel, kernel_id, team, workload, first_run, time } = regression;
  /** @param {string} id */
  const linkOf = (id) => linkCovering(`kernels/${id}`, time, { team });
  const ofKernel = kind !== 'workload' && kernel_id;
  return [
    heading(['Regression in ', ofKernel
      ? link(linkOf(kernel_id), h('code', null, subject)) : `workload ${workload}`],
    stateBadges(regression), h('div.actions', null, decisionButtons(regression))),
    facts([['Workload', workloadLink(workload, time)], ['Team', team], ['User', regression.user],
      ['GPU', regression.gpu_model], ['Cause', h('span', null, causeOf(regression))],
      ['Found', when(regression.opened)]]),
    ofKernel && kernel && fullName(kernel, subject),
    regression.state === 'withdrawn' && note('Data that arrived later disproved this regression, '
      + 'or a run that it rested on was deleted.'),
    changeTiles(regression),
    pair(rangeCard(regression), kind === 'conflicts' && ownLinesCard(regression)),
    regression.diff && diffCard(regression.diff, linkOf),
    kind !== 'time' && changeCards(regression),
    kind === 'duration' && ownLinesCard(regression),
    !ofKernel && runKernelsCard(first_run, regression, linkOf, 'Kernels of the first bad run'),
    regressionChangesCard(regression),
  ];
}

/** @param {string} id */
export function regressionView(id) {
  /** @type {Result<Api.Regression>} */
  const result = read(`regressions/${encodeURIComponent(id)}`);
  const { kernel_id, short_name, workload = '' } = result.data ?? {};
  const subject =
    kernel_id && short_name ? titleOf(kernel_id, short_name, workload) : WHOLE_WORKLOAD;
  return {
    title: result.data ? `Regression: ${subject}` : 'Regression',
    content: loaded(result, (regression) => content(regression, subject)),
  };
}
