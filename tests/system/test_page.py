"""The web page's views, in Chromium, on a daemon that holds the made-up fleet."""

import math
import tempfile

from harness import Daemon
from page import demo_fleet
from page.browser import END, ENTER, ESCAPE, HOME, LEFT, TAB
from page.case import PageTestCase

SOFTMAX = "softmax_tile<128, __nv_bfloat16>"


class FleetTestCase(PageTestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        scratch = tempfile.TemporaryDirectory(prefix="bankwatch-test-")
        cls.addClassCleanup(scratch.cleanup)
        cls.daemon = Daemon(scratch.name)
        cls.addClassCleanup(cls.daemon.stop)
        demo_fleet.send_fleet(cls.daemon.start().post)
        cls.open_ones = {each["kind"]: each
                         for each in cls.daemon.items("regressions", state="open")}
        cls.regression = cls.open_ones["conflicts"]
        cls.kernel = f"kernels/{cls.regression['kernel_id']}"
        cls.views = ["", "regressions?state=all", "kernels", "runs", "fleet", "fleet?host=gpu-07",
                     "report", "search?q=4411", "search?q=n",
                     cls.kernel, f"runs/{cls.regression['first_run']}",
                     *(f"regressions/{each['id']}" for each in cls.open_ones.values())]

    def test_the_fleet_shows_hosts_and_why_some_are_not_measured(self):
        self.open()
        self.assertIn("120 GPUs on 16 hosts", self.browser.text("#fleet"))
        counts = self.daemon.get("hosts", host="gpu-07")["items"][0]["gpus"]
        self.assertEqual(len(self.browser.texts("[data-key=gpu-07] .cell.unmeasurable")),
                         counts["unmeasurable"])
        self.assertEqual(len(self.browser.texts("[data-key=gpu-11] .cell.silent")), 8)
        self.assertIn("Silent: it sends no batches", self.browser.hover(".hosts .cell.silent"))
        self.browser.click("a.host", "gpu-11")
        self.assertIn("last heard 5 h ago", self.browser.text(".reasons"))
        self.assertEqual([row["Status"] for row in self.browser.rows("gpus")], ["Silent"] * 8)
        self.assertIn("Fix: start bankwatch ship", self.browser.text(".reasons"))

        self.browser.click("a", "Whole fleet")
        self.browser.choose("Status", "troubled")
        rows = self.browser.rows("hosts")
        self.assertEqual([(row["Host"], row["Status"]) for row in rows],
                         [("gpu-07", "Unmeasurable"), ("gpu-11", "Silent"), ("gpu-14", "Degraded"),
                          ("gpu-16", "Degraded")])
        self.assertRegex(rows[2]["Reason"], r"DCGM.*\(7 of 8 GPUs\)")
        self.assertEqual((rows[3]["Waiting"], rows[3]["Dropped"]), ("5,000", "412"))

    def test_one_click_leads_from_the_overview_to_kernel_commit_and_line(self):
        self.open()
        self.assertEqual(self.tile("Open regressions"), "3")
        self.assertEqual(self.names("regressions"),
                         [SOFTMAX, "triton_red_fused_batch_norm_3", "Whole workload"])
        self.browser.click("#regressions a", SOFTMAX)
        self.assertEqual(self.browser.text("h1"), f"Regression in {SOFTMAX}")
        self.assertEqual(self.tile("Degree"), "1.01 → 4.00")
        good, bad = self.regression["last_good_commit"], self.regression["first_commit"]
        self.assertEqual(self.browser.texts(".end .commit"), [good[:8], bad[:8]])
        self.assertEqual(self.browser.text("#commits pre"),
                         f"git log --oneline {good[:12]}..{bad[:12]}")
        self.assertEqual(self.browser.rows("lines")[0]["Line"], "attention/softmax.cu:87")
        self.assertIn("softmax.cu:87", self.browser.text("#lines .advice"))
        self.assertIn(f"run lines-u1, commit {bad[:8]}", self.browser.text("#lines .note"))
        self.browser.click("h1 a")
        self.assertEqual(self.browser.fragment, f"#/{self.kernel}")

    def test_the_fix_on_a_branch_shows_only_where_its_run_is_asked_for(self):
        self.open(self.kernel)
        self.assertIn("Run it with --lines", self.browser.text("#lines .advice"))
        self.assertIn("run lines-u1", self.browser.text("#lines .note"))
        self.open("runs/ci-881")
        self.browser.click("#kernels a", "softmax")
        self.assertIn("run ci-882", self.browser.text("#lines .note"))
        self.assertEqual({row["Degree"] for row in self.browser.rows("lines")}, {"1.00"})
        self.browser.click("#lines a", "baseline")
        self.assertEqual(self.browser.rows("lines")[0]["Degree"], "16.00")

    def test_the_overview_has_the_figures_of_the_api(self):
        self.open("?since=all")
        reply = self.daemon.get("kernels", limit=10)
        total = reply["total"]
        self.assertEqual(self.tile("Share lost"), f"{math.ceil(total['lost_share'] * 1e3) / 10}%")
        self.assertEqual(self.tile("Time lost"), f"{total['lost_seconds'] / 3600:.0f} h")
        self.assertEqual([row["Degree"] for row in self.browser.rows("kernels")],
                         [f"{kernel['degree']:.2f}" for kernel in reply["items"]])
        self.assertEqual(len(self.browser.texts("#kernels .sparkline .curve")), 10)
        (bars,) = self.browser.drawn("loss")
        self.assertAlmostEqual(sum(filter(None, bars)), total["lost_seconds"] / 3600, places=4)

    def test_a_bar_of_the_timeline_sets_the_range(self):
        self.open()
        self.assertRegex(self.browser.hover("#loss bankwatch-plot"), r"At most .* lost of")
        self.browser.click("#loss bankwatch-plot")
        self.assertRegex(self.browser.fragment, r"^#/\?since=20.*&until=20")
        self.assertEqual(len(self.browser.drawn("loss")[0]), 3)

    def test_a_kernel_is_drawn_run_by_run_with_its_commits(self):
        self.open(f"{self.kernel}?since=all")
        history = self.daemon.items(f"{self.kernel}/history", method="sampled")
        line, branches = self.browser.drawn("degree")
        self.assertEqual(line, [run["degree"] if run["baseline"] else None for run in history])
        self.assertEqual(len(list(filter(None, branches))), 1)
        self.assertAlmostEqual(self.browser.drawn("duration")[0][0],
                               history[0]["duration_ns"] / history[0]["launches"] / 1e3)
        self.assertRegex(self.browser.hover("#degree bankwatch-plot"), r"Commit \w{8} on main")
        self.assertIn("4.00 in the latest baseline run", self.browser.text(".tiles"))

        first_bad = [run["run"] for run in history].index(self.regression["first_run"])
        self.browser.run("arguments[0].focus()", self.browser.find("#duration bankwatch-plot"))
        self.browser.press(HOME)
        self.assertIn(history[0]["commit"][:8], self.browser.text("#tip"))
        self.browser.press(END + LEFT * (len(history) - 1 - first_bad))
        self.assertIn("A regression began here", self.browser.text("#tip"))
        self.browser.press(ENTER)
        self.assertEqual(self.browser.text("h1"), f"Run {self.regression['first_run']}")

    def test_a_kernel_shows_accesses_shapes_and_single_launches(self):
        run = self.regression["first_run"]
        self.open(self.kernel)
        loads, stores = self.browser.rows("accesses")
        self.assertEqual((float(loads["Degree"]) > 2, stores["Degree"]), (True, "1.00"))
        self.assertEqual(self.browser.rows("shapes")[0]["Grid"], "1056 × 1 × 1")
        self.browser.choose("Run", run)
        launches = self.daemon.items(f"{self.kernel}/launches", run=run)
        self.assertEqual(sum(self.browser.drawn("spread")[0]), len(launches))
        longest = max(launch["duration_ns"] for launch in launches)
        self.assertIn(f"most {(longest + 500) // 1000} µs", self.browser.text("#spread"))
        self.browser.click("#spread .choice a", "Degree")
        self.assertRegex(self.browser.text("#spread"), r"median (3\.9|4\.0)")
        self.browser.click("#degree .choice a", "By time")
        self.assertIn("Per 2 hours", self.browser.text("#degree"))

    def test_a_closed_kernel_is_not_sent_looking_for_lines(self):
        self.open("kernels?q=nvjet")
        self.browser.click("#kernels td a")
        self.assertIn("closed NVIDIA library", self.browser.text("#lines"))
        self.assertEqual(self.browser.texts("#lines pre"), [])

    def test_long_names_keep_what_tells_them_apart_and_are_whole_after_a_click(self):
        self.open("kernels?q=GemmUniversal")
        self.assertCountEqual(self.names("kernels"), [
            "device_kernel<128,…>", "device_kernel<256,RowMajor,…>",
            "device_kernel<256,ColumnMajor,…>"])
        self.browser.click("#kernels a", "ColumnMajor")
        self.assertEqual(self.browser.text("h1"), "device_kernel<256,ColumnMajor,…>")
        self.browser.click("summary", "Full name")
        self.assertEqual(self.browser.text(".full-name pre"), demo_fleet.gemm(256, "ColumnMajor"))

    def test_a_run_is_compared_with_the_baseline_or_another(self):
        run = self.regression["first_run"]
        self.open(f"runs/{run}")
        self.assertIn("Failed: 1 kernel regressed, against 16 baseline runs",
                      self.browser.text(".advice"))
        worst = self.browser.rows("comparison")[0]
        after = self.daemon.get(self.kernel, run=run)["degree"]
        self.assertEqual((worst["Kernel"], worst["Degree"]), (SOFTMAX, f"1.01 → {after:.2f}"))
        self.assertEqual((self.tile("Measured"), len(self.names("kernels"))), ("100%", 6))
        self.assertEqual([int(row["Rank"]) for row in self.browser.rows("ranks")],
                         sorted(gpu["rank"] for gpu in self.daemon.items("gpus", run=run)))

        self.open("runs/ci-881")
        self.assertIn("Not in the baseline", self.browser.text(".heading"))
        self.browser.type("[name=base]", run + ENTER)
        self.assertIn(f"base={run}", self.browser.fragment)
        self.browser.find(".advice", f"Passed: no regression, against run {run}")
        self.assertIn("▼ Improved", self.browser.text("#comparison"))

    def test_a_run_says_why_it_was_not_measured(self):
        self.open("runs?workload=vision-train")
        self.assertIn("1 problem", self.browser.rows("runs")[0]["Run"])
        self.browser.click("#runs td a")
        self.assertIn("only administrators", self.browser.text("#problems"))
        self.assertNotEqual(self.tile("Measured"), "100%")

    def test_each_kind_of_regression_shows_its_runs(self):
        self.open(f"regressions/{self.open_ones['duration']['id']}")
        self.assertRegex(self.tile("Time per launch"), r"^[56]\d.* µs → 8\d.* µs$")
        self.open(f"regressions/{self.open_ones['workload']['id']}")
        (shares,) = self.browser.drawn("share")
        self.assertEqual((shares[0] < 1, shares[-1] > 3), (True, True))
        self.assertEqual(self.names("kernels")[0], "topk_bitonic<64>")
        self.open("regressions?state=resolved")
        self.browser.click("#regressions td a", "im2col")
        self.assertIn("Recovered", self.browser.text("#commits"))
        self.assertEqual(self.browser.texts(".heading button"), ["Mute"])

    def test_search_filters_and_range_live_in_the_url(self):
        self.open("kernels")
        everything = self.names("kernels")
        self.browser.press("/PARTICLES ")
        self.assertEqual(self.names("kernels"), ["bin_particles"])
        self.browser.back()
        self.assertEqual(self.names("kernels"), everything)
        self.assertEqual(self.browser.run("return document.getElementById('search').value"), "")

        self.browser.choose("Workload", "md-simulation")
        self.browser.choose("Time", "24h")
        self.browser.click("summary", "More filters")
        self.browser.type("[name=host]", " gpu-12 " + ENTER)
        self.assertEqual(self.browser.fragment,
                         "#/kernels?workload=md-simulation&since=24h&host=gpu-12")
        rows = self.browser.rows("kernels")
        self.assertEqual(self.names("kernels"), ["bin_particles", "pair_forces"])
        self.open(self.browser.fragment[2:])
        self.assertEqual(self.browser.rows("kernels"), rows)
        self.browser.click("nav a", "Runs")
        self.browser.click(".chip", "gpu-12")
        self.assertEqual(self.browser.fragment, "#/runs?workload=md-simulation&since=24h")

    def search(self, text):
        self.browser.type("#search", text)
        self.browser.find("h1", "Search")

    def test_one_search_finds_kernels_runs_jobs_commits_and_hosts_whatever_the_filters(self):
        self.open("?since=24h&workload=vision-train")
        self.search("device_kernel<256,ColumnMajor,…>")
        self.browser.click("#kernels td a")
        self.assertEqual(self.browser.text("h1"), "device_kernel<256,ColumnMajor,…>")
        self.search("4411")
        self.assertEqual([row["Job"] for row in self.browser.rows("runs")],
                         [f"4411_{task}" for task in reversed(range(14))])
        self.search(self.regression["first_commit"][:8])
        self.assertEqual(self.names("runs"), ["lines-u1", self.regression["first_run"]])
        self.search("ci-881")
        self.browser.click("#runs td a")
        self.assertEqual(self.browser.text("h1"), "Run ci-881")
        self.search("gpu-14")
        self.browser.click("#hosts td a")
        self.assertIn("DCGM", self.browser.text(".reasons"))
        self.search("no such thing")
        self.assertIn("Nothing matches no such thing", self.browser.text("main"))

    def test_no_filter_passes_unseen_through_a_view(self):
        self.open("kernels?q=nvjet")
        self.browser.click("#kernels td a")
        self.browser.click(".facts a", "llm-pretrain")
        self.assertEqual(self.names("regressions"), [SOFTMAX])

        job = self.daemon.get(f"runs/{self.regression['first_run']}")["job"]
        self.open(f"runs?job={job}")
        self.browser.click("#runs td a")
        self.browser.click("#comparison .advice a")
        self.browser.click("#kernels a", "softmax")
        self.assertEqual((self.browser.texts(".chip"), "job" in self.browser.fragment), ([], False))
        self.open(f"runs/ci-881?job={job}")
        self.browser.click("nav a", "Kernels")
        self.assertEqual(self.browser.fragment, "#/kernels")

        self.open("?q=nvjet")
        self.assertIn("No open regression matches the filters", self.browser.text("#regressions"))
        self.browser.click("#regressions a", "Remove them")
        self.assertEqual(self.tile("Open regressions"), "3")

    def test_every_filter_narrows_a_list_and_shows_as_a_chip(self):
        gpu = self.daemon.items("gpus", host="gpu-13")[0]
        run = self.daemon.get(f"runs/{gpu['run']}")
        self.open("runs?label=queue:service")
        self.browser.click("summary", "More filters")
        for name, value in {"cluster": "east", "driver": gpu["driver"], "branch": "main",
                            "gpu_uuid": gpu["gpu_uuid"], "commit": run["commit"]}.items():
            self.browser.type(f"[name={name}]", value)
        self.browser.click("button", "Apply")
        self.assertEqual((self.names("runs"), len(self.browser.texts(".chip"))), ([run["id"]], 6))
        self.browser.click("summary", "More filters")
        self.browser.type("[name=label]", "queue:batch" + ENTER)
        self.assertIn("No run matches", self.browser.text("#runs"))
        self.browser.click(".chip", "queue:batch")
        for section, chips in [("Fleet", 6), ("Report", 6), ("Overview", 5), ("Kernels", 5)]:
            self.browser.click("nav a", section)
            self.assertEqual((len(self.browser.texts(".chip")), self.browser.texts(".failure")),
                             (chips, []), section)

    def test_the_filters_close_on_escape_and_a_removed_chip_passes_the_focus_on(self):
        self.open("runs?user=u1&host=gpu-01")
        self.browser.click("summary", "More filters")
        self.browser.run("document.activeElement.blur()")
        self.browser.press(ESCAPE)
        self.assertEqual((self.browser.texts(".fold[open]"), self.focused()), ([], "More filters"))
        self.browser.press(TAB + ENTER)
        self.assertIn("Host: gpu-01", self.focused())
        self.browser.press(ENTER)
        self.assertEqual((self.browser.fragment, self.focused()), ("#/runs", "More filters"))

    def test_lists_have_pages_and_download_whole(self):
        runs = [run["id"] for run in self.daemon.items("runs")]
        self.open("runs?since=all")
        self.browser.click(".pager a", "Next")
        self.assertEqual(self.names("runs"), runs[25:50])
        self.assertEqual([row["id"] for row in self.csv("runs")], runs)

    def test_tables_are_sorted_by_their_headings(self):
        self.open(self.kernel)
        self.browser.click("#runs th a", "Degree")
        self.browser.click("#runs .pager a", "Show all")
        self.open(self.browser.fragment[2:])
        *degrees, lines, fixed_lines = [row["Degree"] for row in self.browser.rows("runs")]
        degrees = list(map(float, degrees))
        self.assertEqual((lines, fixed_lines), ("–", "–"))
        self.assertEqual((len(degrees), degrees), (29, sorted(degrees, reverse=True)))

    def test_going_back_returns_to_the_same_place(self):
        self.open()
        self.browser.click("#kernels td a", "embedding_bag_sum")
        self.assertEqual(self.browser.run("return scrollY"), 0)
        self.browser.back()
        self.assertGreater(self.browser.run("return scrollY"), 400)

    def test_the_keyboard_alone_reaches_a_regression(self):
        self.open()
        self.browser.press(TAB + ENTER + TAB)
        self.assertEqual(self.focused(), "Open regressions")
        self.assertIn("Open: still worse", self.browser.text("#tip"))
        self.browser.press(ESCAPE)
        self.assertTrue(self.browser.run("return document.getElementById('tip').hidden"))
        for _ in range(20):
            if self.focused() != SOFTMAX:
                self.browser.press(TAB)
        self.browser.press(ENTER)
        self.assertEqual(self.focused(), f"Regression in {SOFTMAX}")
        self.browser.press("/")
        self.assertEqual(self.browser.run("return document.activeElement.id"), "search")

    def test_every_view_explains_its_figures_fits_a_phone_and_asks_only_the_daemon(self):
        for view in self.views:
            with self.subTest(view):
                self.browser.resize(1360, 900)
                self.open(view)
                self.assertEqual(self.browser.texts(
                    ":is(th.number, .tile dt):not(:has([data-tip])), .failure, .skeleton"), [])
                self.assertNotRegex(self.browser.text("body"), r"NaN|undefined|null|\[object")
                self.assertEqual(self.browser.run(
                    "return performance.getEntriesByType('resource').map(({name}) => name)"
                    ".filter((name) => !name.startsWith(location.origin + '/'))"), [])
                self.assert_fits()
                for width in (800, 390, 360):
                    self.browser.resize(width, 700)
                    self.assert_fits()
                    self.assert_whole()

    def test_the_theme_follows_the_system_until_one_is_chosen(self):
        script = "return getComputedStyle(document.documentElement).colorScheme"
        self.browser.prefer("dark")
        self.open()
        self.assertEqual(self.browser.run(script), "dark")
        self.browser.click("button", "Light")
        self.open()
        self.assertEqual(self.browser.run(script), "light")
