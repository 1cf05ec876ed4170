"""The web page as things change: the first job, refreshing and failures."""

import csv
import json
import shlex
import signal
import time
import urllib.parse

from harness import COLUMNS, DATA, ROOT, TRANSPOSE, at, bankwatch, batch, launch, wait_for
from page.case import NOW_HOURS, RecentRunsTestCase
from runs import named


class StatesTestCase(RecentRunsTestCase):
    def let_a_minute_pass(self):
        self.browser.run("const now = Date.now; Date.now = () => now() + 60e3")

    def test_the_binary_serves_the_files_of_the_source_and_no_others(self):
        for file in (ROOT / "web/page/static").rglob("*.*"):
            reply = self.daemon.request("GET", f"/{file.relative_to(ROOT / 'web/page')}")
            self.assertIn("default-src 'self'", reply.headers["Content-Security-Policy"])
            if file.suffix != ".html":
                self.assertEqual(reply.text, file.read_text(encoding="utf-8"), file.name)
        for path in ("missing.js", "..%2Fpage.cmake", "", "main.js/x", "base", "base/../main.js"):
            self.assertEqual(self.daemon.request("GET", f"/static/{path}").status, 404)

    def test_an_empty_daemon_says_how_to_send_a_job_and_then_shows_it(self):
        self.open()
        self.assertEqual(self.browser.text("h1"), "Send the first job")
        self.assertIn(f"bankwatch run --server {self.daemon.url} --", self.browser.text("pre"))
        self.send(4)
        self.browser.find("#kernels", "transpose")

    def test_the_welcome_asks_nsight_compute_for_all_that_an_import_needs(self):
        self.open()
        _, profile, command, _ = map(shlex.split, self.browser.texts("pre"))
        metrics = profile[profile.index("--metrics") + 1].split(",")
        with (DATA / "ncu" / "raw.csv").open(newline="") as whole:
            rows = list(csv.reader(line for line in whole if line.startswith('"')))
        kept = [index for index, name in enumerate(rows[0]) if "__" not in name or name in metrics]
        self.assertLessEqual(set(metrics), set(rows[0]))
        with (self.folder / profile[profile.index("--log-file") + 1]).open("w") as file:
            writer = csv.writer(file, quoting=csv.QUOTE_ALL)
            writer.writerows([row[index] for index in kept] for row in rows)
        result = bankwatch(*command[1:], cwd=self.folder)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(self.daemon.get("runs")["items"][0]["measured_share"], 1)

    def test_a_range_of_minutes_says_which_hours_it_shows(self):
        hour = NOW_HOURS - 5
        self.daemon.send(batch([launch(4)], hours=hour + 0.75))
        self.open(f"kernels?since={at(hour + 10 / 60)}&until={at(hour + 15 / 60)}")
        self.assertEqual(self.names("kernels"), ["transpose"])
        ends = rf"{at(hour)[11:16]} to .*{at(hour + 1)[11:16]}"
        self.assertRegex(self.browser.text(".filters .note"), f"whole hours: .*{ends}")
        self.assertRegex(self.browser.text("#kernels .about"), ends)
        for since, notes in [("5m", 1), ("now-5m", 1), ("24h", 0), (at(hour), 0)]:
            self.open(f"kernels?since={since}")
            self.assertEqual(len(self.browser.texts(".filters .note")), notes, since)

    def test_a_quiet_week_shows_everything_and_links_reach_old_runs(self):
        self.send(1, 1, 1, 8, 8, 8, age_hours=10 * 24)
        self.open()
        self.assertIn("All time", self.browser.text("#kernels .about"))
        self.assertEqual(self.names("kernels"), ["transpose"])

        self.daemon.send(batch(workload="other", hours=NOW_HOURS))
        self.open(f"regressions/{self.only_regression()['id']}")
        self.browser.click("h1 a")
        self.assertEqual(len(self.browser.drawn("degree")[0]), 6)
        self.browser.choose("Time", "24h")
        self.browser.click(".nothing a", "Show all its launches")
        self.assertEqual(self.tile("Degree"), "4.50")

    def test_a_refresh_keeps_scroll_focus_selection_and_what_is_open(self):
        self.send(*[2] * 14)
        self.open(f"kernels/{self.daemon.items('kernels')[0]['id']}")
        self.browser.click("summary", "Full name")
        self.browser.click("summary", "More filters")
        self.browser.type("[name=user]", "half typ")
        self.browser.run("arguments[0].focus(); getSelection().selectAllChildren(arguments[0])",
                         self.browser.find("#runs td a", "r9"))
        place = ("return [scrollY > 500, Math.round(document.getElementById('runs')"
                 ".getBoundingClientRect().top), document.activeElement.innerText,"
                 " String(getSelection()), document.querySelectorAll('details[open]').length,"
                 " document.querySelector('[name=user]').value]")
        before = self.browser.run(place)
        self.assertEqual([before[0], *before[2:]], [True, "r9", "r9", 2, "half typ"])
        self.send(2, first=14)
        self.let_a_minute_pass()
        self.browser.find("#runs", "r14")
        self.browser.settle()
        self.assertEqual(self.browser.run(place), before)
        self.assertEqual(len(self.browser.drawn("degree")[0]), 15)

    def test_figures_stay_marked_as_old_while_the_daemon_is_away(self):
        self.expected_complaints = ["net::ERR_"]
        self.send(4)
        self.open("kernels")
        self.daemon.stop()
        self.browser.click("button", "Refresh")
        self.assertIn("the daemon cannot be reached", self.browser.text(".stale"))
        self.assertEqual(self.names("kernels"), ["transpose"])
        self.browser.click("nav a", "Runs")
        self.daemon.start(self.daemon.port)
        self.browser.click(".failure button", "Try again")
        self.assertEqual((self.names("runs"), self.browser.texts(".stale")), (["r0"], []))

    def test_a_slow_daemon_shows_placeholders(self):
        self.send(4)
        self.open("kernels")
        self.daemon.process.send_signal(signal.SIGSTOP)
        try:
            self.browser.run("location.hash = '#/runs'")
            self.browser.find("#runs [aria-busy] .skeleton")
        finally:
            self.daemon.process.send_signal(signal.SIGCONT)
        self.browser.find("#runs td", "r0")

    def test_bad_links_say_what_is_wrong(self):
        self.expected_complaints = ["status of 400", "status of 404"]
        self.send(4)
        for path, words in [("kernels/nope", "no kernel nope"), ("runs/%E0%A4%A", "no run"),
                            ("regressions/7", "no regression 7"), ("else", "No such page"),
                            ("constructor", "No such page"), ("?since=soon", "since must be"),
                            ("kernels?until=9" + "9" * 30, "until must be"),
                            ("runs?cursor=1", "cursor must be"),
                            ("runs/r0?base=x", "no run or job x"),
                            ("kernels?q=zzz", "No kernel matches"), ("?user=x", "No GPU matches")]:
            with self.subTest(path):
                self.open(path)
                self.assertIn(words, self.browser.text("main"))

    def test_the_link_in_an_alert_opens_its_regression(self):
        server = self.server(lambda request: (200, b"ok"))
        self.restart("--webhook", server.url, "--alert-delay", "1ms")
        self.send(1, 1, 1, 8, 8, 8)
        alert = json.loads(wait_for(lambda: server.requests, "the alert")[0].body)
        self.browser.open(alert["url"])
        self.assertEqual(self.browser.text("h1"), "Regression in transpose")
        self.open("regressions")
        self.assertEqual(self.names("regressions"), ["transpose"])

    def test_it_works_under_a_path_of_a_proxy_and_without_the_chart_library(self):
        def forward(request):
            path = request.path.removeprefix("/tools/bankwatch")
            if path == request.path:
                return 404, b""
            reply = self.daemon.request("GET", path)
            text = "" if "chart.min" in path else reply.text
            return 200, text.encode(), ("Content-Type", reply.headers["Content-Type"])
        self.send(4)
        self.browser.open(self.server(forward).url + "/tools/bankwatch/")
        self.assertEqual(self.names("kernels"), ["transpose"])
        self.assertIn("without Chart.js", self.browser.text("#loss"))

    def test_a_run_says_whether_the_library_stayed_attached(self):
        for hours, mode, reason in [(-3, "attached", "the GPU hides the cost"),
                                    (-2, "visiting", "the job is bound by launches")]:
            self.daemon.send(batch(hours=NOW_HOURS + hours,
                                   attachment={"mode": mode, "reason": reason}))
        self.open("runs/run-1")
        newest, oldest = self.browser.texts("#attachment li")
        self.assertRegex(newest, r"^visiting\s+the job is bound by launches")
        self.assertRegex(oldest, r"^attached\s+the GPU hides the cost")

    def test_a_typed_range_within_an_hour_shows_that_hour(self):
        hour = NOW_HOURS - 5
        for minutes in (15, 45):
            self.daemon.send(batch([launch(4)], hours=hour + minutes / 60))
        self.open("kernels")
        self.browser.click("summary", "More filters")
        for name, minutes in (("since", 10), ("until", 20)):
            self.browser.run("arguments[0].value = arguments[1]",
                             self.browser.find(f"[name={name}]"), f"{at(hour)[:14]}{minutes}")
        self.browser.click("button", "Apply")
        self.assertEqual(urllib.parse.unquote(self.browser.fragment),
                         f"#/kernels?since={at(hour)}&until={at(hour + 1)}")
        self.assertEqual(self.names("kernels"), ["transpose"])

    def test_a_range_may_be_written_in_any_form_that_the_api_takes(self):
        self.send(4)
        hour = self.daemon.items("timeline")[0]["time"]
        for query in ["since=0", "since=36500d", "since=2w", f"since={hour}", f"since={hour[:10]}",
                      f"since={hour[:-1]}+00:00", "until=1h", "until=2200-01-01",
                      f"since={time.time() - 2e5:.0f}", f"since={time.time() * 1e3 - 2e8:.0f}"]:
            with self.subTest(query):
                self.open(f"?{query}")
                self.assertEqual(len(list(filter(None, self.browser.drawn("loss")[0]))), 1)

    def test_a_regression_shows_its_own_runs_after_hundreds_more(self):
        for number in range(520):
            self.send_run(number, 1 if number < 5 else 8, hours=NOW_HOURS - 530 + number)
        self.open(f"regressions/{self.only_regression()['id']}")
        self.assertEqual(self.browser.drawn("degree")[0][:6], [1] * 5 + [8])

    def test_a_run_with_uncounted_atomics_is_not_called_clean(self):
        self.daemon.send(batch(run="whole", hours=NOW_HOURS))
        self.daemon.send(batch(run="partial", hours=NOW_HOURS,
                               problems=[{"code": "other_traffic"}]))
        for run, words in [("whole", "nothing worth fixing"), ("partial", "no verdict: atomics")]:
            self.open(f"runs/{run}")
            self.assertIn(words, self.browser.text(".tiles"))

    def test_what_was_not_measured_is_never_shown_as_zero(self):
        self.daemon.send(batch([[0]], columns=["kernel"], hours=NOW_HOURS, method="imported",
                               kernels=[{"symbol": "bare"}],
                               source={"host": None, "gpu_uuid": None, "rank": None}))
        for path in ("", "fleet", "runs/run-1", f"kernels/{self.daemon.items('kernels')[0]['id']}"):
            self.open(path)
            self.assertNotRegex(self.browser.text("main"), r"NaN|undefined|null|\b0(%| s)\b")
        self.assertEqual([self.tile(name) for name in ("Degree", "Time lost")], ["–", "–"])
        self.assertIn("nothing was measured", self.browser.text(".tiles"))

    def test_conflicts_beyond_loads_and_stores_are_shown_beside_them(self):
        self.daemon.send(batch([launch(1) + [600_000, 900_000, 13_000_000]], hours=NOW_HOURS,
                               columns=COLUMNS + ["all_conflicts", "all_wavefronts", "dram_bytes"],
                               source={"dram_gb_per_s": 1000}))
        self.open("kernels")
        self.assertEqual(self.browser.rows("kernels")[0]["Degree"], "(all 3.00) 1.00")
        self.browser.click("#kernels td a")
        self.assertIn("3.00 with all shared traffic", self.browser.text(".tiles"))
        self.assertEqual(self.browser.drawn("degree"), [[1], [3]])
        self.assertIn("was 13.2% busy, and global memory 50.0%", self.browser.text("#accesses"))

    def test_a_run_whose_id_two_workloads_share_opens_the_right_one(self):
        for workload, degree in (("a", 2), ("b & c", 4)):
            self.daemon.send(batch([launch(degree)], run="7+1:x", workload=workload,
                                   hours=NOW_HOURS, kernels=named("k")))
        self.open("runs?" + urllib.parse.urlencode({"workload": "b & c"}))
        self.browser.click("#runs td a")
        self.assertEqual((self.browser.text("h1"), self.tile("Degree")), ("Run 7+1:x", "4.00"))

    def test_kernels_may_be_listed_by_gpu_time(self):
        self.daemon.send(batch([launch(32), launch(1, 1, duration_ns=10**6)], hours=NOW_HOURS - 1,
                               kernels=[TRANSPOSE, {**TRANSPOSE, "symbol": "long"}]))
        self.open("kernels")
        self.assertEqual(self.names("kernels"), ["transpose", "long"])
        self.browser.click("#kernels .choice a", "By GPU time")
        self.assertEqual(self.names("kernels"), ["long", "transpose"])
        self.assertEqual(self.csv("kernels")[0]["name"], "long")

    def test_one_long_run_is_drawn_hour_by_hour(self):
        for hour, degree in enumerate([1] * 8 + [8] * 5):
            self.daemon.send(batch([launch(degree)] * 9, hours=NOW_HOURS - 20 + hour))
        regression = self.only_regression()
        for path in (f"kernels/{regression['kernel_id']}", f"regressions/{regression['id']}"):
            self.open(path)
            self.assertEqual(self.browser.drawn("degree"), [[1] * 8 + [8] * 5])
        self.assertIn("in the middle of one run", self.browser.text("#commits"))
