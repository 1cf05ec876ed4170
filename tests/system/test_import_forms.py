"""Nsight Compute's CSV in its forms, and as people and spreadsheets save it."""

import csv
import io
import json
import math
import pathlib
import re
import tempfile
import unittest

from harness import DATA, ROOT, bankwatch

LONG = (DATA / "ncu" / "long.csv").read_text()
RAW = (DATA / "ncu" / "raw.csv").read_text()
PUBLIC = ROOT.parent / "shared" / "data" / "ncu" / "public"
CONFLICTS = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum"
WAVEFRONTS = "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum"


def rows_of(text):
    return [row for row in csv.reader(io.StringIO(text)) if not row[0].startswith("==")]


def written(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def respelled(text, group, point):
    """The rows with their numbers in another locale."""
    marks = str.maketrans({",": group, ".": point})
    return [[cell.translate(marks) if re.fullmatch(r"[\d,]+(\.\d+)?", cell) else cell
             for cell in row] for row in rows_of(text)]


def with_units_in_names(text):
    names, units, *rows = rows_of(text)
    return [[f"{name} [{unit}]" if unit else name for name, unit in zip(names, units)], *rows]


def launches_of(output):
    """Each launch of the printed batches, with its kernel's and its batch's fields."""
    launches = []
    for value in map(json.loads, output.splitlines()):
        if isinstance(value, dict):
            header = value
            continue
        cells = dict(zip(header["columns"], value))
        launches.append({**header["kernels"][cells.pop("kernel")], **header["source"], **cells})
    return launches


class Forms(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="bankwatch-test-")
        self.addCleanup(scratch.cleanup)
        self.path = pathlib.Path(scratch.name) / "profile.csv"

    def convert(self, content, *flags):
        self.path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return bankwatch("import", "--stdout", "--time", "2025-03-01", *flags, self.path)

    def output(self, content, *flags):
        result = self.convert(content, *flags)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def assert_refused(self, content, *words):
        result = self.convert(content)
        self.assertEqual((result.returncode, result.stdout), (2, ""), words)
        for word in (str(self.path), *words):
            self.assertIn(word, result.stderr)

    def test_the_counts_are_those_that_the_kernels_must_make(self):
        for text, first_ns in [(LONG, 3136), (RAW, 3072)]:
            launches = launches_of(self.output(text))
            self.assertEqual((len(launches), launches[0]["duration_ns"]), (10, first_ns))
            for launch in launches:
                stride, rounds = map(int, re.findall(r"\d+", launch["symbol"]))
                requests, degree = 1056 * rounds, math.gcd(stride, 32)
                for kind in ("load", "store"):
                    self.assertEqual(launch[f"{kind}_wavefronts"] - launch[f"{kind}_conflicts"],
                                     requests)
                    self.assertAlmostEqual(launch[f"{kind}_wavefronts"] / requests, degree, 2)
                self.assertEqual((launch["grid"], launch["block"]), ([132, 1, 1], [256, 1, 1]))
        self.assertEqual([launch[name] for name in ("gpu_model", "sms", "shared_bytes")],
                         ["NVIDIA H200", 132, 4224])
        self.assertEqual(launch["registers"], 16)

    def test_however_it_is_saved_it_gives_the_same_batch_and_id(self):
        for text in (LONG, RAW):
            rows, lines = rows_of(text), text.splitlines(keepends=True)
            noise = 'step 1, "loss\n1,2,3\n{"format": "x"}\nid,5\n' + "0.5," * 400 + "\n"
            ways = {
                "UTF-16": text.replace("\n", "\r\n").encode("utf-16"),
                "big-endian": ("\ufeff" + text).encode("utf-16-be"),
                "Excel's text": written(rows, delimiter="\t").encode("utf-16"),
                "BOM": written(rows).encode("utf-8-sig"),
                "CR": text.replace("\n", "\r").rstrip(),
                "German": "sep=;\n" + written(respelled(text, ".", ","), delimiter=";"),
                "German, with commas": written(respelled(text, ".", ",")),
                "French": written(respelled(text, "\u202f", ","), delimiter=";"),
                "Windows-1252": written(respelled(text, "\xa0", ","),
                                        delimiter=";").encode("cp1252"),
                "Swiss": written(respelled(text, "'", "."), delimiter=";"),
                "Indian": text.replace("105,600", "1,05,600").replace("3,273,600", "32,73,600"),
                "ungrouped": written(respelled(text, "", ".")),
                "titles": written([["Kernel Name list", ""], [], *rows, [""] * 9, ["Total", "5"]]),
                "reversed": written(row[::-1] for row in rows),
                "pandas": written([number, *row] for number, row in enumerate(rows)),
                "capitals": written([[name.upper() + " " for name in rows[0]], *rows[1:]]),
                "output": noise + "".join(lines[:8]) + noise + "".join(lines[8:]) + noise,
                "unended output": "Result: 5" + text[text.index('"ID"'):],
                "output before a row": text.replace('\n"4"', '\nloss 1, step 2"4"'),
                "srun's labels": "".join(f"0: {line}" for line in lines),
                "mpirun's tags": "".join(f"[1,0]<stdout>:{line}" for line in lines),
                "in one column": written(([line[:-1].replace('"', "", 2), ""] for line in lines),
                                         delimiter=";"),
                "in one column, as text": written([line[:-1]] for line in lines),
                "colours": "".join(f"\x1b[1m{line[:-1]}\x1b[0m\n" for line in lines),
                "a line break": written([*row, "two\nlines"] if number else [*row, "Note"]
                                        for number, row in enumerate(rows)),
            }
            clean = self.output(text)
            for way, content in ways.items():
                with self.subTest(way=way, is_long=text is LONG):
                    self.assertEqual(self.output(content), clean)

    def test_the_forms_of_the_gui(self):
        names, *rows = with_units_in_names(RAW)
        blocks = "".join(written(zip(names, row)) for row in rows)
        for content in (written([names, *rows]), written(zip(names, *rows)), blocks):
            self.assertEqual(self.output(content), self.output(RAW))

    def test_joined_files_give_the_launches_of_each(self):
        apart = [launch["load_conflicts"] for text in (LONG, LONG, RAW)
                 for launch in launches_of(self.output(text))]
        joined = launches_of(self.output(LONG + LONG + RAW))
        self.assertEqual([launch["load_conflicts"] for launch in joined], apart)
        self.assertEqual([launch["gpu_model"] for launch in joined[19:21]],
                         ["compute capability 9.0", "NVIDIA H200"])

    def test_files_joined_under_one_header_keep_their_own_units(self):
        first = f"ID,Kernel Name,Duration,{CONFLICTS}\n,,us,\n0,k,2.5,5\n"
        launches = launches_of(self.output(first + ",,,\n1,k,3.5,5\n,,ms,\n0,k,2.5,5\n"))
        self.assertEqual([launch["duration_ns"] for launch in launches], [2500, 3500, 2500000])

    def test_ranks_whose_tables_are_mixed_must_have_the_same_units(self):
        head = f"ID,Process ID,Kernel Name,Duration,{CONFLICTS}\n,,,us,\n"
        first, second = "0,71,k,2.5,5\n", "0,72,k,2.5,5\n1,71,k,2.5,5\n"
        other_head = head.replace(",us,", ",ms,")
        self.assertEqual(len(launches_of(self.output(head + head + first + head + second))), 3)
        self.assertEqual(len(launches_of(self.output(head + first + other_head + first))), 2)
        self.assert_refused(head + other_head + first + second, "line 4", "different units")
        self.assert_refused(head + first + other_head + second, "line 7", "different units")

    def test_a_kernel_called_sum_is_no_total(self):
        table = f'Kernel Name,Grid Size,{CONFLICTS}\nsum,"(8, 1, 1)",5\nk,"(8, 1, 1)",2\nSum,,7\n'
        self.assertEqual([launch["symbol"] for launch in launches_of(self.output(table))],
                         ["sum", "k"])

    def test_the_gui_leaves_no_space_before_a_size_of_five_digits(self):
        for text in ("    2,16384,    1", "(2, 16,384, 1)", "2,16384,1"):
            table = f'ID,0\nFunction Name,k\nGrid Size,"{text}"\n{CONFLICTS},5\n'
            self.assertEqual(launches_of(self.output(table))[0]["grid"], [2, 16384, 1])

    def test_what_may_be_cut_is_said(self):
        plain = written(respelled(LONG, "", "."))
        for content, words in [(plain[:-4], "has lost digits"),
                               ("".join(LONG.splitlines(True)[:13]), "1 of 2 launches lack")]:
            result = self.convert(content)
            self.assertEqual(result.returncode, 0)
            self.assertIn(words, result.stderr)
        for whole in (plain, LONG.rstrip(), RAW):
            self.assertNotIn("is cut", self.convert(whole).stderr)

    def test_what_was_not_measured_is_null(self):
        first, second, *_ = launches_of(self.output(LONG.replace('"105,600"', '"n/a"', 1)))
        self.assertEqual((first["load_wavefronts"], second["load_wavefronts"]), (None, 3379200))

    def test_impossible_counts_are_left_out_and_said(self):
        result = self.convert(LONG.replace('"3,379,200"', '"3,000"', 1))
        launch = launches_of(result.stdout)[1]
        self.assertEqual((launch["load_conflicts"], launch["store_conflicts"]), (None, 3273600))
        self.assertIn("1 of 10 launches have more conflicts than wavefronts", result.stderr)

    def test_the_clock_is_the_measured_one_and_names_may_be_old(self):
        table = ("ID,Kernel Name,gpu__time_duration,gpc__frequency,device__attribute_clock_rate,"
                 "launch__grid_size,sm__shmem_ld_bank_conflict_sum\n,,usecond,hz,,,byte\n"
                 '0,k,2.50,"1,200,000,000.00","1,759,000.00",64.00,"4,096.00"\n')
        (launch,) = launches_of(self.output(table))
        self.assertEqual(
            [launch[name] for name in ("clock_mhz", "duration_ns", "load_conflicts", "grid")],
            [1200, 2500, 4096, [64, 1, 1]])

    def test_an_ambiguous_number_needs_the_flag(self):
        table = f"ID;Kernel Name;Duration [us];{CONFLICTS}\n0;k;3,072;5\n"
        self.assert_refused(table, "line 2", '"3,072"', "--decimal-mark")
        for mark, duration_ns in [("comma", 3072), ("point", 3072000)]:
            (launch,) = launches_of(self.output(table, "--decimal-mark", mark))
            self.assertEqual(launch["duration_ns"], duration_ns)
        self.assertEqual(launches_of(self.output(table + "1;k;2,5;5\n"))[0]["duration_ns"], 3072)

    def test_damage_is_named_and_gives_no_batch(self):
        names, *rows = rows_of(LONG)
        plain = written(respelled(LONG, "", "."))
        transposed = written(zip(*with_units_in_names(written(respelled(RAW, "", ".")))))
        for content, *words in [
            (LONG.replace("105,600", "105,6"), "line 8", WAVEFRONTS, "spreadsheet"),
            (LONG.replace("3,273,600", "3.27E+06"), "line 12", "lost digits"),
            (LONG.replace("3,273,600", "#VALUE!"), "line 12", "not a number"),
            (LONG.replace('"3,136"', "3,136"), "line 5", "needs quotes"),
            (LONG.replace('"ns"', '"jiffy"'), "line 5", '"jiffy"'),
            (LONG.replace('\n"4"', '\n"done4"', 1), "line 29", "other output"),
            (RAW.replace("strided<32", "stristep 5\nded<32", 1), "Kernel Name has other output"),
            (LONG.replace("_op_ld.sum", "_opstep 5\n_ld.sum", 1), "line 6", "other output"),
            (RAW.replace('"NVIDIA H200"', '"NVIDIA H200done\n"', 1), "line 3", "other output"),
            (RAW.replace('"No-CC"', '"No-CC"done\n', 1), "line 3", "other output"),
            (LONG.replace('"5","953"', '"5","9done\n53"', 1), "line 35", "other output"),
            (LONG.replace('"5","953"', '"5done\n","953"', 1), "line 35", "other output"),
            (plain[:plain.index("3273600") + 4], "line 9", "cut"),
            (transposed[:transposed.index("3273600") + 4], "fewer values", "cut"),
            (RAW[:-1500] + LONG[LONG.index('"ID"'):], "line 12", "header starts within a row"),
            (LONG.rstrip() + RAW, "line 64", "header starts within a row"),
            (written(rows_of(RAW)).rstrip() * 2, "line 12", "header starts within a row"),
            (LONG.encode("utf-16") + LONG.encode(), "another encoding"),
            (LONG.replace("(132, 1, 1)", "132"), "line 5", "Grid Size"),
            (LONG[:-4], "line 64", "cut"),
            (LONG[:LONG.rindex('"patterns"')], "line 64", "cut"),
            (RAW[:-900], "line 12", "cut"),
            (written([names, *sorted(rows, key=lambda row: row[12])]), "sort the table by ID"),
            (written(row[:4] + row[5:] for row in [names, *rows]), 'no column "Kernel Name"'),
            (written(row for row in rows_of(RAW) if row[0]), "has no unit"),
            (LONG + f"ID,0\nFunction Name,k\n{CONFLICTS},5\n", "line 67", "two files"),
            ('ID,Function Name,Duration [us],Grid Size\n0,k,2.5,"1, 1, 1"\n', "--metrics"),
            (written([names]), "no launches"),
            (LONG.replace('"Metric Value"', '"Invocations"'), "--print-summary"),
            (LONG.encode("utf-16")[:-1], "cut or damaged"),
            (LONG.encode("utf-16-le"), "UTF-16"),
            ("==ERROR== ERR_NVGPUCTRPERM - no permission\n", "ERR_NVGPUCTRPERM"),
            ("  Section: Occupancy\n", "--csv"),
            (b"PK\3\4", "save the sheet as CSV"),
            (b"\x1f\x8b\x08", "gzip"),
            ("", "empty"),
        ]:
            with self.subTest(words):
                self.assert_refused(content, *words)

    def test_a_file_without_counters_gets_the_command_that_made_the_sample(self):
        text = (DATA / "ncu" / "without-counters.csv").read_text()
        self.assert_refused(text, "no counts of shared-memory bank conflicts", "ncu --csv")
        metrics = set(re.search(r"--metrics (\S+)", self.convert(text).stderr)[1].split(","))
        # Counters that were added after the sample was recorded are in the manual's last rows.
        table = re.search(r"^\| `all_wavefronts` .*?\n(.*?)^$",
                          (ROOT / "docs" / "import.md").read_text(), re.MULTILINE | re.DOTALL)[1]
        self.assertEqual(metrics - set(re.findall(r"`(.*?)`", table)),
                         {row[12] for row in rows_of(LONG)[1:]})

    @unittest.skipUnless(PUBLIC.is_dir(), "other people's exports are not in ../shared")
    def test_other_peoples_exports(self):
        (launch,) = launches_of(self.output((PUBLIC / "gui-transposed.csv").read_bytes()))
        self.assertEqual(
            [launch[name] for name in ("load_conflicts", "all_conflicts", "duration_ns", "grid")],
            [178318, 1903041, 741860, [16384, 2, 1]])
        old = launches_of(self.output((PUBLIC / "old-raw-with-output.txt").read_bytes()))
        self.assertEqual([(launch["symbol"], launch["load_conflicts"]) for launch in old],
                         [("vecAdd", 0)] * 3)
        self.assert_refused((PUBLIC / "details-with-output.log").read_bytes(), "ncu --csv")
