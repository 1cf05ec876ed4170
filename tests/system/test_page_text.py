"""Other people's text on the web page and in its CSV, and how it writes names and numbers."""

import csv
import io
import random
import shlex
import urllib.parse

from harness import TRANSPOSE, DaemonTestCase, batch, launch, recorded_batches
from page.case import NOW_HOURS, PageTestCase
from runs import named

MARKUP = "<img src=x onerror=alert(1)>\"'><script>alert(2)</script><b>&amp;#/?%"
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r=1", "＝1", "a;=1+1;", 'a;"=1']


class TextTestCase(PageTestCase, DaemonTestCase):
    def call(self, module, expression, *arguments):
        """Evaluates an expression with one of the page's modules as `m`."""
        return self.browser.run(f"return import('./static/{module}.js').then((m) => {expression})",
                                *arguments)

    def test_markup_stays_text_in_every_view(self):
        line = {"file": MARKUP, "line": 1, "access": "load", "wavefronts": 8,
                "excess_wavefronts": 7}
        fields = dict.fromkeys(["workload", "job", "user", "cluster"], MARKUP)
        for number, degree in enumerate([1, 1, 1, 8, 8, 8, 8]):
            self.daemon.send(batch(
                [launch(degree)] * 3, run=f"r{number}", hours=NOW_HOURS - 9 + number, **fields,
                commit=f"{number}{MARKUP}", branch=MARKUP if number == 6 else None,
                labels={MARKUP: MARKUP, "__proto__": "x"},
                kernels=[{**TRANSPOSE, "symbol": MARKUP, "lines": [line]}],
                source=dict.fromkeys(["host", "gpu_uuid", "gpu_model", "driver"], MARKUP),
                problems=[{"code": "odd", "message": MARKUP}]))
        (regression,) = self.daemon.items("regressions")
        query = urllib.parse.urlencode(dict.fromkeys(["q", "host", "workload", "user"], MARKUP))
        for path in ["", f"?{query}", "kernels", "runs", "runs/r6", "regressions", "fleet",
                     f"fleet?{query}", "report", f"search?{query}",
                     f"regressions/{regression['id']}",
                     f"kernels/{regression['kernel_id']}"]:
            with self.subTest(path):
                self.browser.resize(1360, 900)
                self.open(path)
                self.assertIn(MARKUP, self.browser.text("main"))
                self.assertEqual(self.browser.texts("main :is(img, script, b), .failure"), [])
                self.assertNotIn("git log", self.browser.text("main"))
                self.browser.resize(360, 700)
                self.assertLessEqual(self.browser.run("return document.body.scrollWidth"), 360)
        self.assertIn(MARKUP, self.browser.hover("#degree bankwatch-plot"))
        self.browser.click(".facts a")
        self.assertEqual(self.tile("Open regressions"), "1")

    def test_the_browser_itself_refuses_markup(self):
        self.open()
        self.assertEqual(self.browser.run(
            "try { document.body.innerHTML = '<b>'; } catch (error) { return error.name; }"),
            "TypeError")
        self.assertIn("TrustedHTML", self.browser.complaints()[0])

    def test_hidden_characters_are_spelled_out_and_commands_are_quoted(self):
        workload = "a b'; $(c) `d`"
        self.daemon.send(batch(workload=workload, hours=NOW_HOURS, kernels=named("x\u202ey\x1b")))
        self.open("kernels")
        self.assertEqual(self.names("kernels"), ["x\\u202ey\\x1b"])
        self.browser.click("#kernels td a")
        self.assertEqual(shlex.split(self.browser.text("#lines pre")),
                         ["bankwatch", "run", "--lines", "--server", self.daemon.url, "--workload",
                          workload, "--", "PROGRAM"])

    def test_csv_holds_no_formula_and_loses_no_text_or_digit(self):
        plain = ['a,"b"\nc', "né 名", "x=1", "f<-1>"]
        names = FORMULAS + plain
        rows = [[index, 0, 1000, 0, None, 2**63 - 2, None] for index in range(len(names))]
        self.daemon.send(batch(rows, hours=NOW_HOURS, kernels=named(*names)))
        self.open("kernels")
        saved = self.csv("kernels")
        self.assertCountEqual([row["name"].replace("'", "") for row in saved], names)
        self.assertLessEqual({"'=1+1", *plain}, {row["name"] for row in saved})
        self.assertEqual({(row["load_wavefronts"], row["store_wavefronts"]) for row in saved},
                         {(str(2**63 - 2), "")})
        text = self.browser.download("kernels").decode()
        self.assertTrue(text.startswith("\ufeffid,name,"))
        for delimiter in ",;\t":
            for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter):
                self.assertEqual([cell for cell in row if cell.strip()[:1] in list("=+-@＝")], [])

    def test_the_recorded_run_has_the_verdict_of_the_command_line(self):
        for body in recorded_batches():
            self.daemon.send(body)
        self.open("runs/gpt2-recorded?kernels=all")
        self.assertEqual(self.tile("Share lost"), "0.4%")
        self.assertIn("nothing worth fixing", self.browser.text(".tiles"))
        self.assertIn("there is no baseline yet", self.browser.text("#comparison"))
        names = self.names("kernels")
        self.assertEqual(len(set(names)), len(self.daemon.items("kernels")))
        self.assertEqual([name for name in names if len(name) > 60 or " #" in name], [])

    def test_kernels_are_listed_by_the_short_names_of_the_api(self):
        names = ["void a::k<int>(int)", "void b::k<int>(int)", "f(int)", "f(float)", "g()"]
        self.daemon.send(batch([launch(2, index) for index in range(len(names))], hours=NOW_HOURS,
                               kernels=named(*names)))
        self.open("kernels")
        self.assertCountEqual(self.names("kernels"),
                              ["a::k<int>", "b::k<int>", "f(int)", "f(float)", "g"])

    def test_numbers_never_claim_more_than_was_measured(self):
        self.open()
        for function, cases in {
                "atMost": {0: "0%", 1e-9: "0.1%", 0.007: "0.7%", 0.0301: "3.1%", 0.0995: "10%"},
                "atLeast": {0.29: "29%", 0.9999: "99%", 1: "100%", None: "–"},
                "seconds": {0: "0 s", 0.9999: "1 s", 2.5e-5: "25 µs", 90: "90 s", 9000: "2.5 h"},
        }.items():
            written = self.call("base/format", f"arguments[0].map(m.{function})", list(cases))
            self.assertEqual([text.replace("\xa0", " ") for text in written], list(cases.values()))

    def test_a_histogram_holds_every_launch_in_the_bin_of_its_value(self):
        self.open()
        chance = random.Random(3)
        for spread in (0, 0.01, 1, 5):
            values = sorted(int(chance.lognormvariate(4, spread)) for _ in range(300))
            bins = self.call("cards/spread", "m.histogram(arguments[0], 1)", values)
            self.assertEqual(sum(each["n"] for each in bins), 300)
            for each in bins[:-1]:
                self.assertEqual(each["n"], sum(each["from"] <= v < each["to"] for v in values))
