"""What Nsight Compute itself writes, under any option and locale, and its reports."""

import csv
import io
import json
import os
import pathlib
import shutil
import subprocess
import tempfile
import unittest

from harness import DATA, bankwatch
from test_import_forms import launches_of, rows_of, written

NCU = shutil.which("ncu")
SAMPLE = NCU and next(pathlib.Path(NCU).resolve().parent.glob(
    "extras/samples/sharedBankConflicts/transposeCoalesced.ncu-rep"), None)


def case(name):
    return (DATA / "ncu" / f"{name}.csv").read_text()


class NcuTestCase(unittest.TestCase):
    def setUp(self):
        self.folder = pathlib.Path(tempfile.mkdtemp(prefix="bankwatch-test-"))
        self.addCleanup(shutil.rmtree, self.folder)

    def convert(self, text):
        return bankwatch("import", "--stdout", "-", input=text)

    def counts(self, result):
        self.assertEqual(result.returncode, 0, result.stderr)
        return [(launch["duration_ns"], launch["load_conflicts"], launch["load_wavefronts"])
                for launch in launches_of(result.stdout)]

    def assert_refused(self, result, words):
        self.assertEqual((result.returncode, result.stdout), (2, ""))
        self.assertIn(words, result.stderr)


class CsvTest(NcuTestCase):
    def test_launches_that_were_not_profiled_are_counted_and_left_out(self):
        names, units, good, *aborted = rows_of(case("aborted-launch"))
        long = [names[:11] + ["Metric Name", "Metric Unit", "Metric Value"]] + [
            row[:11] + list(metric) for row in [*aborted, good]
            for metric in zip(names[11:], units[11:], row[11:])]
        for rows in ([names, units, good, *aborted], [names, units, *aborted, good], long):
            result = self.convert(written(rows, quoting=csv.QUOTE_ALL))
            self.assertEqual(self.counts(result), [(8000, 3000, 4000)])
            self.assertIn("could not profile 2 of 3 launches", result.stderr)
            problem, = json.loads(result.stdout.splitlines()[0])["problems"]
            self.assertEqual(problem["code"], "not_profiled")
        self.assert_refused(self.convert(written([names, units, *aborted])), "could profile none")

    def test_of_a_repeated_label_the_first_counts(self):
        text = case("repeated-label")
        named = (text.replace('"SM Frequency","Ghz","1.61"',
                              '"SM Frequency (gpc__cycles_elapsed.avg.per_second)","Ghz","1.61"')
                 .replace('"SM Frequency"', '"SM Frequency (sm__cycles_elapsed.avg.per_second)"')
                 .replace('"Duration"', '"Duration (whole) (gpu__time_duration.sum)"'))
        for result in map(self.convert, (text, named)):
            self.assertEqual(self.counts(result), [(8000, 3000, 4000)])
            self.assertEqual(launches_of(result.stdout)[0]["clock_mhz"], 1610)

    def test_a_counter_still_has_one_value(self):
        text = case("repeated-label")
        self.assert_refused(self.convert(text + text.splitlines()[-1].replace("4000", "5") + "\n"),
                            "two values")

    def test_the_raw_page_mixes_its_locale_with_points(self):
        for group, fraction in [(".", ""), (".", ",00"), ("\u202f", ",00"), (",", ".00")]:
            text = case("german-raw").replace(".000.000", f"{group}000{group}000{fraction}")
            text = text.replace("1.800.000", f"1{group}800{group}000{fraction}")
            self.assertEqual(self.counts(self.convert(text)), [(2_500_000, 3_000_000, 4_000_000)])

    def test_those_points_do_not_turn_thousands_into_units(self):
        rows = list(csv.reader(io.StringIO(case("german-raw").replace(".000.000", ".000"))))
        self.assertEqual(self.counts(self.convert(written([row[::-1] for row in rows]))),
                         [(2_500_000, 3000, 4000)])
        self.assert_refused(self.convert(written([row[:11] + row[12:] for row in rows])),
                            "--decimal-mark")


class ReportTest(NcuTestCase):
    def import_with(self, script):
        """A report whose ncu is that script, or missing."""
        report = self.folder / "-a $(b).ncu-rep"
        report.write_bytes(b"NVR\0\1\2")
        os.utime(report, (1_700_000_000, 1_700_000_000))
        if script:
            (self.folder / "ncu").write_text(f"#!/bin/sh\nPATH={os.defpath}\n{script}")
            (self.folder / "ncu").chmod(0o755)
        return bankwatch("import", "--stdout", "--", report.name, cwd=self.folder,
                         env={"PATH": str(self.folder), "TMPDIR": str(self.folder)})

    def test_it_is_converted_and_keeps_its_time(self):
        result = self.import_with(f'test -f "$2" && cat "{DATA}/ncu/german-raw.csv"')
        self.assertEqual(self.counts(result), [(2_500_000, 3_000_000, 4_000_000)])
        self.assertIn('"time":"2023-11-14T22:13:20Z"', result.stdout)
        self.assertEqual(len(list(self.folder.iterdir())), 2)

    def test_what_keeps_it_from_being_read_is_named(self):
        self.assert_refused(self.import_with(None), "ncu does not start")
        self.assert_refused(self.import_with("echo ==ERROR== Too new; exit 1"), "Too new")
        self.assert_refused(self.import_with(f'cat "{DATA}/ncu/raw.csv"; kill -9 $$'), "status 137")
        self.assert_refused(self.convert("NVR\0\1\2"), "give the file's name")

    @unittest.skipUnless(SAMPLE, "needs Nsight Compute with its samples")
    def test_nvidias_sample_in_each_form(self):
        expected = self.counts(bankwatch("import", "--stdout", SAMPLE))
        (_, conflicts, wavefronts), = expected
        self.assertAlmostEqual(wavefronts / (wavefronts - conflicts), 32, delta=5)
        for options in ["--page raw", "--page raw --print-fp", "--print-details all",
                        "--print-details all --print-metric-name label-name",
                        "--print-details all --print-metric-instances details"]:
            text = subprocess.check_output([NCU, "--import", SAMPLE, "--csv", "--print-units",
                                            "base", *options.split()], text=True)
            self.assertEqual(self.counts(self.convert(text)), expected, options)
