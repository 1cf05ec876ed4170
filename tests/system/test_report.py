"""Totals by group, the filters, and the report."""

import collections
import datetime
import json
import random

from harness import TRANSPOSE, at, batch, launch
from runs import RunsTestCase

HOUR_NS = 3600 * 10**9
GROUPINGS = ["team", "user", "cluster", "host", "gpu_model", "driver", "workload", "label:size"]


class TotalsTest(RunsTestCase):
    """Against sums over the batches themselves."""

    def setUp(self):
        super().setUp()
        (self.folder / "teams").write_text('{"a": {"users": ["u0", "u1"]}, "b": {"users": "u2"}}')
        self.restart("--teams-file", self.folder / "teams")
        self.random, self.facts = random.Random(23), []
        choose = self.random.choice
        for number in range(24):
            run = {"run": f"r{number}", "workload": choose("xyz"),
                   "user": choose(["u0", "u1", "u2", "u3", None]),
                   "cluster": choose(["east", "west", None]), "commit": choose(["c1", "c2"]),
                   "branch": choose(["main", "topic"])}
            size, start = choose(["s", "l", None]), self.random.randrange(400)
            for _ in range(5):
                host, count = choose("hij"), choose([1, 2, 5])
                hours = start + self.random.randrange(30)
                source = {"host": host, "gpu_uuid": host + choose("01"),
                          "gpu_model": f"H-{host > 'h'}",
                          "driver": ["570", "580", None][(number + hours) % 3]}
                self.daemon.send(batch([launch(choose([1, 4]))] * count, hours=hours, source=source,
                                       labels={"size": size} if size else {}, **run))
                self.facts.append({**run, **source, "label:size": size, "hours": hours,
                                   "count": count,
                                   "team": {"u0": "a", "u1": "a", "u2": "b"}.get(run["user"])})

    def random_filter(self):
        """The parameters, and the facts that they leave."""
        fact, parameters, left = self.random.choice(self.facts), {}, self.facts
        for name in self.random.sample([*GROUPINGS, "commit", "branch", "gpu_uuid", "gpu_uuid"],
                                       self.random.randrange(3)):
            if name == "team" or fact[name]:
                key, value = ("label", f"size:{fact[name]}") if ":" in name else (name, fact[name])
                parameters[key] = value or "-"
                left = [each for each in left if each[name] == fact[name]]
        if self.random.random() < 0.5:
            since, until = sorted(self.random.sample(range(430), 2))
            parameters.update(since=at(since), until=at(until))
            left = [each for each in left if since <= each["hours"] < until]
        return parameters, left

    def test_any_grouping_filter_and_step_adds_up(self):
        for _ in range(150):
            (parameters, left), grouping = self.random_filter(), self.random.choice(GROUPINGS)
            step = self.random.choice([0, 0, 1, 24, 168])
            expected = collections.Counter()
            for fact in left:  # the first hour is a Saturday's
                time = step and at((fact["hours"] + 120) // step * step - 120)
                expected[time, fact[grouping]] += fact["count"]
            parameters.update({"step": f"{step}h"} if step else {}, group_by=grouping, limit=17)
            items = self.daemon.items("totals", **parameters)
            self.assertCountEqual([((item.get("time", 0), item["group"]), item["launches"])
                                   for item in items], expected.items(), parameters)
            order = [(item.get("time"), -round(item["lost_seconds"], 12)) for item in items]
            self.assertEqual(order, sorted(order), parameters)
            self.assertEqual(self.daemon.get("totals", **parameters)["total"]["launches"],
                             sum(expected.values()))

    def test_every_list_takes_the_filters_or_says_that_it_cannot(self):
        statuses = collections.Counter()
        for _ in range(60):
            parameters, left = self.random_filter()
            count = sum(fact["count"] for fact in left)
            for name in ("runs", "workloads", "timeline", "gpus"):
                items = self.daemon.items(name, **parameters)
                self.assertEqual(sum(item["launches"] for item in items), count, (name, parameters))
            self.assertEqual(len(self.daemon.items("launches", limit=31, **parameters)), count)
            is_mixed = "gpu_uuid" in parameters and any(
                other["gpu_uuid"] != fact["gpu_uuid"] for fact in left for other in self.facts
                if all(other[key] == fact[key] for key in ("run", "hours", "host")))
            statuses["gpu_uuid" in parameters, is_mixed] += 1
            for name, more in [("kernels", {}), ("kernels", {"sort": "workload", "limit": 2}),
                               ("runs", {"q": "transpose"}), ("totals", {"q": "transpose"})]:
                try:
                    items = self.daemon.items(name, **parameters, **more)
                    self.assertEqual((sum(item["launches"] for item in items), is_mixed),
                                     (count, False), (name, parameters))
                except AssertionError as error:
                    self.assertTrue(is_mixed and "filter by host" in str(error), error)
        self.assertGreater(statuses[True, False], 0)


class GpuFilterTest(RunsTestCase):
    def test_one_gpu_s_kernels_are_never_given_with_its_neighbour_s(self):
        for uuid, degree in [("A", 1), ("B", 16)]:
            self.send_run(1, degree, source={"gpu_uuid": uuid})
        self.assertEqual(self.daemon.get("totals", gpu_uuid="A")["total"]["degree"], 1)
        kernel = "kernels/" + self.daemon.items("kernels")[0]["id"]
        self.assertEqual(len(self.daemon.items(kernel + "/launches", gpu_uuid="A")), 3)
        for path in ("kernels?", kernel + "?", kernel + "/history?", "totals?q=t&"):
            reply = self.daemon.request("GET", f"/api/v1/{path}gpu_uuid=A")
            self.assertEqual(reply.status, 400)
            self.assertIn("run r1 used this GPU beside others", reply.text)


class ReportTest(RunsTestCase):
    PERIOD = ["--since", at(24), "--until", at(48)]

    def send_hours(self, number, gpu_hours, degree, **fields):
        """A run whose one launch stands for that much GPU time."""
        self.send_run(number, [launch(degree)], kernels=[
            {**TRANSPOSE, "represents": gpu_hours * HOUR_NS / 26_000}], **fields)

    def setUp(self):
        super().setUp()
        (self.folder / "teams").write_text('{"vision": {"users": "u1"}, "speech": {"users": "u3"}}')
        self.restart("--teams-file", self.folder / "teams")
        for number, hours, degree in [(0, 100, 2), (1, 100, 2), (25, 300, 4)]:
            self.send_hours(number, hours, degree, user="u1")
        self.send_hours(2, 50, 1, user="u3", workload="asr")
        self.send_run(30, [[0, HOUR_NS]], columns=["kernel", "duration_ns"], workload="blind")
        self.send_hours(48, 999, 1, user="u3", workload="later")
        self.daemon.await_verdicts()

    def report(self, *flags):
        result = self.command("report", *self.PERIOD, *flags)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def test_the_table(self):
        table = self.report().splitlines()[3:]
        self.assertEqual([line.split() for line in table], [line.split() for line in """\
            TEAM GPU HOURS CHANGE HOURS LOST CHANGE SHARE MEASURED BEFORE REGRESSIONS BEFORE OPEN
            vision  300 +50% 26.5 +350% 8.9% 100% 100% 1 0 1
            (none) 1.00    -    -     -    -   0%    - - - -
            speech    -    -    -     -    -    - 100% - 0 -
            (all)   301 +20% 26.5 +350% 8.9%  99% 100% 1 0 1""".splitlines()])
        self.assertIn("From 2025-03-02 00:00 to 2025-03-03 00:00 UTC, against the period from "
                      "2025-03-01 00:00.\n", self.report())
        self.assertNotIn("history begins", self.report())
        self.assertIn("the period before is not whole", self.report("--until", at(50)))

    def test_a_period_without_runs_keeps_its_columns_and_has_at_least_an_hour(self):
        self.assertRegex(self.report("--since", at(49), "--until", at(72)),
                         r"TEAM +GPU HOURS +HOURS LOST +MEASURED +BEFORE +REGRESSIONS +BEFORE\n")
        report = self.daemon.get("report", since=at(25.25), until=at(25.5))
        self.assertEqual((report["since"][11:16], report["until"][11:16],
                          report["total"]["launches"]), ("01:00", "02:00", 1))

    def test_a_team_that_could_not_be_measured_has_its_row(self):
        for hours in (30, 31):
            self.send_run(hours, [], user="u3", problems=[{"code": "forbidden"}])
        self.assertRegex(self.report(), r"UNMEASURED(.|\n)*\nspeech +- .* 100% +2 h +- ")

    def test_its_figures_are_those_of_the_totals_in_any_grouping(self):
        for grouping in GROUPINGS:
            report = json.loads(self.report("--json", "--group-by", grouping))
            for since, period in [(24, lambda item: item), (0, lambda item: item["previous"])]:
                totals = self.daemon.items("totals", group_by=grouping, since=at(since),
                                           until=at(since + 24))
                self.assertEqual({item["group"]: period(item)["gpu_seconds"]
                                  for item in report["items"] if period(item)["launches"]},
                                 {item["group"]: item["gpu_seconds"] for item in totals})
            self.assertEqual(sum(item["regressions"] for item in report["items"]), 1, grouping)

    def test_regressions_follow_the_filters_and_count_once(self):
        self.send_hours(25, 300, 4, user="u1", source={"host": "node2", "gpu_uuid": "GPU-2"})
        self.accept()
        report = json.loads(self.report("--json", "--group-by=host"))
        self.assertEqual([item["regressions"] for item in report["items"]], [1, 1])
        self.assert_holds(report["total"], regressions=1, open_regressions=0)
        for flag, count in [("--team=vision", 1), ("--team=speech", 0), ("--q=other", 0),
                            ("--q=transp", 1), ("--gpu-uuid=GPU-2", 1), ("--method=exact", 0)]:
            self.assertEqual(json.loads(self.report("--json", flag))["total"]["regressions"], count)

    def test_markdown_keeps_names_as_text_and_says_what_it_leaves_out(self):
        self.send_hours(26, 10**4, 32, workload="a|b `c` <img>\n@here",
                        labels={"k": "v", "l": "w"})
        text = self.report("--markdown", "--group-by=workload", "--limit=1")
        self.assertIn("\n| `` a\\|b `c` <img>\\x0a@here `` | 10000 | - | ", text)
        self.assertIn("\n| **All** | 10301 | x41 | ", text)
        self.assertIn("Only the 1 costliest", text)
        text = self.report("--markdown", "--label=k:v", "--label=l:x", "--team=-")
        self.assertIn("Only team `-`, label `l:x`, label `k:v`.", text)
        self.assertIn("| **All** | - | ", text)

    def test_by_default_it_is_of_teams_and_of_the_week_up_to_now(self):
        self.daemon.send(batch(time=datetime.datetime.now(datetime.timezone.utc).isoformat()))
        report = self.daemon.get("report")
        self.assertEqual((report["group_by"], report["total"]["launches"]), ("team", 1))
        since, until = (datetime.datetime.fromisoformat(report[name][:-1])
                        for name in ("since", "until"))
        self.assertEqual(until - since, datetime.timedelta(days=7))
        self.assertIn("none of these runs has a team", self.command("report").stdout)
        self.assertIn("no runs in either period", self.command("report", "--team=speech").stdout)

    def test_mistakes_are_named(self):
        for flags, words in [(["--group-by=teams"], "must be team, workload"),
                             (["--since=1d", "--until=2d"], "before until"),
                             (["--markdown", "--group-by=x"], "must be team"),
                             (["--markdown", "--json"], "not both")]:
            result = self.command("report", *flags)
            self.assertEqual((result.returncode, result.stdout), (2, ""))
            self.assertIn(words, result.stderr)
