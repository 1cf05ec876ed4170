"""bankwatch export, and what pandas and DuckDB make of it."""

import csv
import io
import json
import subprocess
import unittest

from harness import BINARY, COLUMNS, at, batch, environment, launch, recorded_batches
from runs import RunsTestCase, named

try:
    import pandas
except ImportError:
    pandas = None
try:
    import duckdb
except ImportError:
    duckdb = None

LARGE = 2**63 - 1
NAME = 'f<"a", 1>\r\n;é\\'


class ExportTest(RunsTestCase):
    def export(self, *arguments):
        result = subprocess.run([BINARY, "export", *arguments, "--server", self.daemon.url],
                                env=environment(), capture_output=True)
        self.assertEqual((result.returncode, result.stderr), (0, b""))
        return result.stdout.decode()

    def rows(self, *arguments):
        return [json.loads(line) for line in self.export(*arguments, "--format=jsonl").splitlines()]

    def csv_rows(self, *arguments):
        return list(csv.DictReader(io.StringIO(self.export(*arguments), newline="")))

    def send_awkward(self):
        self.daemon.send(batch([[0, 5, LARGE]], columns=COLUMNS[:3], kernels=[{"symbol": NAME}],
                               run="odd", workload="=1+1", labels={"a,b": '"1"', "n": "7"},
                               time="2025-03-01T00:00:00.25Z", commit="0123",
                               problems=[{"code": "mig"}, {"code": "spool_full", "message": "1"},
                                         {"code": "spool_full", "message": "2"}]))

    def test_values_come_out_as_they_went_in(self):
        self.send_awkward()
        (run,), (kernel,), (row,) = map(self.rows, ["runs", "kernels", "launches"])
        self.assert_holds(run, id="odd", workload="=1+1", team=None, baseline=True, commit="0123",
                          duration_ns=LARGE, degree=None, time="2025-03-01T00:00:00.250000Z",
                          labels='{"a,b":"\\"1\\"","n":"7"}', problems="mig spool_full")
        self.assert_holds(row, kernel=NAME, kernel_id=kernel["id"], run="odd", duration_ns=LARGE,
                          start_ns=5, grid_x=None, load_conflicts=None)
        self.assert_holds(self.csv_rows("launches")[0], kernel=NAME, workload="'=1+1",
                          duration_ns=str(LARGE), grid_x="")

    def test_every_page_comes_and_both_formats_agree(self):
        for body in recorded_batches():
            self.daemon.send(body)
        for workload in "ab":
            self.send_run(1, [launch(2, index) for index in range(700)], workload=workload,
                          kernels=named(*(f"k{index}" for index in range(700))))
        total = self.daemon.get("kernels")["total"]
        for what in ("runs", "kernels", "launches"):
            rows = self.rows(what)
            self.assertEqual(sum(row["load_conflicts"] or 0 for row in rows),
                             total["load_conflicts"])
            self.assertEqual(sum(row.get("launches", 1) for row in rows), total["launches"])
            lines = self.export(what, "--format=jsonl").splitlines()
            self.assertEqual(self.csv_rows(what),
                             [{name: "" if value is None else str(value).replace("True", "true")
                               for name, value in json.loads(line, parse_float=str).items()}
                              for line in lines])
        (row,) = self.rows("launches", "--workload=b", "--q=K699", "--since", at(1))
        self.assert_holds(row, kernel="k699", grid_x=132, block_z=1)

    def test_kernels_that_get_costlier_between_pages_come_once(self):
        kernels = named(*(f"k{index}" for index in range(6)))
        self.send_run(1, [launch(index + 1, index) for index in range(6)], kernels=kernels)
        first = self.daemon.get("kernels", sort="workload", limit=3)
        self.send_run(2, [launch(32 - 5 * index, index) for index in range(6)], kernels=kernels)
        rest = self.daemon.get("kernels", sort="workload", cursor=first["next"])
        self.assertEqual(sorted(item["name"] for item in first["items"] + rest["items"]),
                         [kernel["symbol"] for kernel in kernels])

    def test_nothing_gives_just_the_header_and_a_mistake_nothing(self):
        self.assertRegex(self.export("runs"), r"\Aid,workload,team,.*,verdict\n\Z")
        for arguments, words in [(["run"], "runs, kernels or launches"),
                                 (["runs", "--format=json"], "csv or jsonl"),
                                 (["runs", "--since=soon"], "since must be")]:
            result = self.command("export", *arguments)
            self.assertEqual((result.returncode, result.stdout), (2, ""))
            self.assertIn(words, result.stderr)

    def test_a_busy_daemon_is_waited_for_and_a_failure_midway_is_told(self):
        page = b'{"items":[{"id":"r1"}],"next":"more"}'
        replies = iter([(200, page), (503, {"error": "busy"}), (200, page), (404, {})])
        server = self.server(lambda request: next(replies))
        status, output, errors = self.finish(
            self.start("export", "runs", "--since=1h", "--server", server.url))
        self.assertEqual((status, output.count('"r1"')), (2, 2))
        self.assertIn("the export is not whole", errors)
        self.assertEqual(len({request.path.partition("&")[0] for request in server.requests}), 1)

    def save_all(self):
        """Whole numbers and whole seconds come first, to mislead whatever guesses types."""
        self.send_awkward()
        self.send_run(9, [launch(1)] * 25_000)
        self.send_run(10, [launch(1.5)], time="2025-03-01T10:00:00.123456789Z", user="u1")
        self.send_run(11, 2, workload="whole")
        for what in ("runs", "kernels", "launches"):
            paths = [self.folder / f"{what}.{kind}" for kind in ("csv", "jsonl")]
            for path in paths:
                path.write_bytes(self.export(what, "--format", path.suffix[1:]).encode())
            yield what, self.rows(what), *paths

    @unittest.skipUnless(pandas, "pandas is not installed")
    def test_pandas_reads_it_as_it_is(self):
        for what, rows, csv_path, lines_path in self.save_all():
            for frame in (pandas.read_csv(csv_path), pandas.read_json(lines_path, lines=True)):
                self.assertEqual((list(frame), len(frame)), (list(rows[0]), len(rows)))
                self.assertEqual(frame["duration_ns"].max(), LARGE)
                self.assertEqual(frame["load_conflicts"].isna().sum(), 1)
                times = pandas.to_datetime(frame.get("time", frame.get("last_seen")))
                self.assertEqual(times.min(), pandas.Timestamp("2025-03-01T00:00:00.25Z"))
                if what != "runs":
                    self.assertIn(NAME, list(frame.get("kernel", frame.get("name"))))

    @unittest.skipUnless(duckdb, "DuckDB is not installed")
    def test_duckdb_reads_it_as_it_is(self):
        for what, rows, *paths in self.save_all():
            for path in paths:
                table = duckdb.sql(f"FROM '{path}'")
                types = dict(zip(table.columns, map(str, table.types)))
                self.assertEqual(list(types), list(rows[0]))
                self.assertEqual((types["duration_ns"], types.get("degree", "DOUBLE")),
                                 ("BIGINT", "DOUBLE"))
                time = "last_seen" if what == "kernels" else "time"
                sums = table.aggregate(f'min(epoch_ms("{time}"::TIMESTAMPTZ)), count(*),'
                                       " max(duration_ns), count(load_conflicts)")
                self.assertEqual(sums.fetchone(), (1740787200250, len(rows), LARGE, len(rows) - 1))
                if what == "launches":
                    self.assertIn((NAME,), table.project("kernel").distinct().fetchall())
