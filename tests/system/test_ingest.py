"""POST /api/v1/batches: what is stored, and what is refused."""

import concurrent.futures
import http.client
import json

from harness import (COLUMNS, PATIENCE_SECONDS, DaemonTestCase, bankwatch, batch, launch,
                     only_sqlite, recorded_batches)

LARGEST = 2**63 - 1
MAX_BODY_BYTES = 32 * 1024 * 1024


class IngestTest(DaemonTestCase):
    def only_kernel(self):
        (kernel,) = self.daemon.items("kernels")
        return kernel

    def assert_refused(self, body, status, *words):
        reply = self.daemon.request("POST", "/api/v1/batches", body)
        self.assertEqual(reply.status, status, reply.text)
        for word in words:
            self.assertIn(word, reply.json["error"])
        for path in ("kernels", "runs", "gpus"):
            self.assertEqual(self.daemon.items(path), [])

    def test_a_batch_sent_again_counts_once(self):
        body = batch([launch(), launch()])
        self.assertEqual(self.daemon.send(body), {"stored": 2, "duplicate": False})
        self.assertEqual(self.daemon.send(body), {"stored": 0, "duplicate": True})
        self.assertEqual(self.only_kernel()["launches"], 2)

    def test_a_run_keeps_its_earliest_batchs_commit_time(self):
        for hours, second, kept in [(2, None, None), (3, 3, 3e9), (4, 4, 3e9), (1, 1, 1e9)]:
            self.daemon.send(batch(hours=hours,
                                   commit_time=second and f"1970-01-01T00:00:0{second}Z"))
            (stored,), = self.daemon.sql("SELECT coalesce(commit_ns, -1) FROM runs")
            self.assertEqual(int(stored), kept or -1)

    def test_batches_sent_at_once_and_twice_count_once(self):
        bodies = [batch([launch()] * 3, run=f"run-{i % 5}") for i in range(60)]
        with concurrent.futures.ThreadPoolExecutor(12) as pool:
            replies = list(pool.map(self.daemon.send, [body for body in bodies for _ in range(2)]))
        self.assertEqual(sum(reply["stored"] for reply in replies), 180)
        self.assertEqual(self.only_kernel()["launches"], 180)

    def test_the_recorded_training_run_loses_next_to_nothing(self):
        stored = sum(self.daemon.send(body)["stored"] for body in recorded_batches())
        run = self.daemon.get("runs/gpt2-recorded")
        self.assertEqual(run["launches"], stored)
        self.assertAlmostEqual(run["lost_share"], 0.004, delta=0.0005)
        total = self.daemon.get("kernels", limit=1)["total"]
        self.assertEqual(total["launches"], stored)
        self.assertAlmostEqual(total["lost_share"], run["lost_share"])

    def test_every_recorded_launch_comes_back(self):
        sent = []
        for body in recorded_batches():
            self.daemon.send(body)
            sent += [tuple(json.loads(line)[1:]) for line in body.splitlines()[1:]]
        received = [tuple(item[column] for column in COLUMNS[1:])
                    for kernel in self.daemon.items("kernels")
                    for item in self.daemon.items(f"kernels/{kernel['id']}/launches")]
        self.assertEqual(sorted(received), sorted(sent))

    def test_counts_keep_every_digit_and_sums_stop_at_the_largest(self):
        row = [0, LARGEST, 5000000000000001, LARGEST - 1, 0, LARGEST, 1]
        for _ in range(2):
            self.daemon.send(batch([row]))
        kernel = self.only_kernel()
        self.assertEqual(kernel["duration_ns"], 10000000000000002)
        self.assertEqual(kernel["load_wavefronts"], LARGEST)
        self.assertIsNone(kernel["degree"])
        item = self.daemon.items(f"kernels/{kernel['id']}/launches")[0]
        self.assertEqual([item[column] for column in COLUMNS[1:]], row[1:])

    def test_what_was_not_measured_is_never_zero(self):
        self.daemon.send(batch([[0, 900, None]], columns=["kernel", "duration_ns", "cycles"]))
        kernel = self.only_kernel()
        self.assertEqual(kernel["duration_ns"], 900)
        for figure in ("load_conflicts", "store_wavefronts", "degree", "lost_seconds"):
            self.assertIsNone(kernel[figure], figure)

    def test_a_batch_of_problems_alone_shows_in_its_run_and_gpu(self):
        problem = {"code": "no_permission", "message": "counters are for administrators"}
        for _ in range(2):
            self.assertEqual(self.daemon.send(batch([], problems=[problem]))["stored"], 0)
        run = self.daemon.get("runs/run-1")
        self.assertEqual((run["problems"], run["launches"]), ([problem], 0))
        self.assertEqual([gpu["run"] for gpu in self.daemon.items("gpus")], ["run-1"])
        self.assertEqual(self.daemon.items("kernels"), [])

    def test_one_talkative_problem_does_not_hide_another(self):
        for code in ("dropped", "no_permission"):
            problems = [{"code": code, "message": f"{i} records"} for i in range(64)]
            self.daemon.send(batch([], problems=problems))
        codes = [problem["code"] for problem in self.daemon.get("runs/run-1")["problems"]]
        self.assertEqual(codes, ["dropped"] * 8 + ["no_permission"] * 8)

    def test_names_stay_text(self):
        name = "a\"b\\c\n'; DROP TABLE runs; -- %_ <é> \x1b[0m"
        self.daemon.send(batch(workload=name, kernels=[{"symbol": name}], labels={name: name}))
        (kernel,) = self.daemon.items("kernels", workload=name, q=name)
        self.assertEqual((kernel["name"], kernel["workload"]), (name, name))
        self.assertEqual(self.daemon.get("runs/run-1")["labels"], {name: name})

    def test_bad_utf8_is_shown_and_found_as_one_name_and_no_terminal_acts_on_names(self):
        name = "a?\x1b[2J\x9b\n"
        for byte in (b"\xfe", b"\xff"):
            body = batch([launch(8)], workload=name, kernels=[{"symbol": name}], commit=name)
            self.daemon.send(body.replace(b"?", byte))
        shown = name.replace("?", "\ufffd")
        (kernel,) = self.daemon.items("kernels", workload=shown)
        self.assertEqual((kernel["name"], kernel["launches"]), (shown, 2))
        for command in (["top"], ["top", "--json"], ["history", kernel["id"]]):
            result = bankwatch(*command, "--server", self.daemon.url)
            self.assertIn("[2J", result.stdout)
            self.assertNotRegex(result.stdout + result.stderr, "[\x1b\x9b]")

    def test_nul_in_a_name_is_refused(self):
        self.assert_refused(batch(workload="a\0b"), 400, "NUL")
        self.assert_refused(batch(workload="a?b").replace(b"?", b"\0"), 400, "NUL")

    @only_sqlite
    def test_only_the_documented_fields_are_stored(self):
        body = batch(arguments=["--key=s3cret"], source={"environment": {"KEY": "s3cret"}},
                     workload="findable")
        self.daemon.send(body.replace(b'"run": {', b'"run": {"command": "s3cret", '))
        self.daemon.stop()
        stored = self.daemon.database.read_bytes()
        self.assertEqual((b"findable" in stored, b"s3cret" in stored), (True, False))

    def test_a_long_symbol_is_not_shortened(self):
        symbol = "_Z" + "9transpose" * 2000
        self.daemon.send(batch(kernels=[{"symbol": symbol}]))
        self.assertEqual(self.only_kernel()["name"], symbol)

    def test_a_bad_batch_is_refused_with_line_and_cause(self):
        good = launch()
        self.assert_refused(b"", 400, "line 1", "empty")
        self.assert_refused(batch([good, good])[:-9], 400, "line 3", "cut")
        self.assert_refused(batch([good], launches=2), 400, "cut")
        self.assert_refused(batch([good, [0, 0, -5, 0, 0, 1, 1]]), 400, "line 3", "duration_ns")
        self.assert_refused(batch([good, launch(kernel=1)]), 422, "line 3", "kernel")
        self.assert_refused(batch([[0, 0, 1, 9, 0, 8, 1]]), 422, "line 2", "load_conflicts")
        self.assert_refused(batch(time="2200-01-01T00:00:00Z"), 422, "line 1", "future")
        self.assert_refused(batch(workload="w" * 2000), 413, "line 1", "run.workload")
        self.assert_refused(batch(format=2), 501, "format")

    def test_a_refused_batch_does_not_use_up_its_id(self):
        self.assert_refused(batch([launch(kernel=7)], id="again"), 422)
        self.assertEqual(self.daemon.send(batch(id="again"))["stored"], 1)

    def test_a_body_may_come_in_chunks_up_to_the_limit(self):
        self.assert_refused(iter([batch(), b" " * MAX_BODY_BYTES]), 413, "limit")
        self.assertEqual(self.daemon.send(iter(batch().splitlines(keepends=True)))["stored"], 1)

    def test_a_body_announced_as_too_large_is_refused_unread(self):
        connection = http.client.HTTPConnection("127.0.0.1", self.daemon.port, PATIENCE_SECONDS)
        self.addCleanup(connection.close)
        connection.putrequest("POST", "/api/v1/batches")
        connection.putheader("Content-Length", MAX_BODY_BYTES + 1)
        connection.endheaders()
        self.assertEqual(connection.getresponse().status, 413)
