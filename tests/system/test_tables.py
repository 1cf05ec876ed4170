"""bankwatch top, history and regressions against the daemon."""

import json

from harness import TRANSPOSE, DaemonTestCase, bankwatch, batch, launch, recorded_batches
from stand_ins import StandInTestCase


def kernels(*symbols):
    return [{**TRANSPOSE, "symbol": symbol} for symbol in symbols]


class TableTestCase(DaemonTestCase):
    def command(self, *arguments, status=0):
        result = bankwatch(*arguments, "--server", self.daemon.url)
        self.assertEqual(result.returncode, status, result.stderr)
        return result.stderr if status == 2 else result.stdout

    def send_runs(self, degrees):
        for number, degree in enumerate(degrees):
            self.daemon.send(batch([launch(degree)] * 20, run=f"run-{number}", hours=number,
                                   commit=f"{number:x}" * 40))


class VariablesTest(TableTestCase):
    def test_how_a_job_is_measured_changes_no_answer(self):
        self.send_runs([1, 1, 1, 8, 8])
        self.daemon.await_verdicts()
        self.command("rules", "--workload", "transpose", "--degree-threshold", "20%")
        job = {"KERNEL": "gemm.*", "SKIP": "0", "LAUNCHES": "5", "LINES": "1", "PERIOD": "10",
               "COMMIT": "9fceb02", "BRANCH": "topic", "CLUSTER": "east", "HOST": "n1",
               "LABELS": "a=b", "DISABLE": "1", "SPOOL": "/nowhere"}
        for command in (["top"], ["history", "transpose"], ["regressions"], ["rules"], ["alerts"],
                        ["check", "--run", "run-4"]):
            words = [*command, "--server", self.daemon.url]
            plain = bankwatch(*words)
            self.assertIn(plain.returncode, (0, 1), plain.stderr)
            for method in ("auto", "exact", "sampled"):
                variables = {f"BANKWATCH_{name}": value
                             for name, value in {**job, "METHOD": method}.items()}
                result = bankwatch(*words, env=variables)
                self.assertEqual((result.returncode, result.stdout),
                                 (plain.returncode, plain.stdout), command)

    def test_a_rule_is_set_only_for_what_the_flags_name(self):
        self.send_runs([8])
        kernel = self.daemon.items("kernels")[0]["id"]
        job = {"BANKWATCH_WORKLOAD": "transpose", "BANKWATCH_KERNEL": kernel}
        result = bankwatch("rules", "--mute", "--server", self.daemon.url, env=job)
        self.assertEqual((result.returncode, self.daemon.items("rules")), (2, []))


class TopTest(TableTestCase):
    def test_a_training_run(self):
        for body in recorded_batches():
            self.daemon.send(body)
        lines = self.command("top").splitlines()
        self.assertEqual(lines[0], "conflicts cost at most 0.4% of GPU time: nothing worth fixing")
        self.assertIn("3313 of 3313", lines[1])
        self.assertEqual(lines[5].split()[0], self.daemon.get("kernels")["items"][0]["id"])
        self.assertEqual(lines[-1], "left out: 30 kernels without conflicts")
        self.assertLessEqual(max(map(len, lines)), 100)
        self.assertIn("left out: 17 kernels past --limit, 30", self.command("top", "--limit", 3))

    def test_many_workloads_and_models_still_fit(self):
        for body in recorded_batches():
            self.daemon.send(body)
        self.daemon.send(batch([launch(32)] * 200, workload="someone/a_long_name_for_a_job",
                               source={"gpu_model": "NVIDIA A100-SXM4-80GB"}))
        output = self.command("top")
        self.assertRegex(output, r"someone/a_long_…  NVIDIA A100-SXM…  transpose\n")
        self.assertLessEqual(max(map(len, output.splitlines())), 100)

    def test_nothing_or_little_measured_is_no_all_clear(self):
        self.assertIn("nothing was measured", self.command("top"))
        self.daemon.send(batch([launch(1), [1, 0, 900_000, None, None, None, None]],
                               kernels=kernels("clean", "unseen")))
        output = self.command("top")
        self.assertIn("too little for a verdict", output)
        self.assertIn("1 kernel without conflicts, 1 kernel not measured", output)

    def test_a_runs_problems_are_shown_and_qualify_its_verdict(self):
        self.daemon.send(batch([launch(1)], run="4411+1", problems=[
            {"code": "other_traffic", "message": "launch it twice"}]))
        output = self.command("top", "--run", "4411+1")
        self.assertIn("problem (other_traffic): launch it twice\n", output)
        self.assertNotIn("nothing worth fixing", output)
        self.assertIn("nothing was measured", self.command("top", "--run", "unknown"))

    def test_a_run_id_that_two_workloads_share_has_the_problems_of_both(self):
        for workload in ("train", "evaluate"):
            self.daemon.send(batch(workload=workload, problems=[
                {"code": "other_traffic", "message": f"of {workload}"}]))
        both = self.command("top", "--run", "run-1")
        one = self.command("top", "--run", "run-1", "--workload", "train")
        self.assertEqual([("of train" in text, "of evaluate" in text) for text in (both, one)],
                         [(True, True), (True, False)])

    def test_filters_are_escaped_and_restrict_the_verdict(self):
        workload = "team a/b&c=d+é#%"
        self.daemon.send(batch([launch(32)], workload=workload, user="u1", job="7"))
        self.daemon.send(batch([launch(1)], workload="other", run="run-2"))
        output = self.command("top", "--workload", workload, "--q", "(FLOAT*, ", "--run", "run-1",
                              "--user", "u1", "--job", "7", "--gpu-model", "NVIDIA H200",
                              "--method", "sampled", "--since", "2025-01-01", "--until", "1s")
        self.assertRegex(output, r"^conflicts cost at most 92% of GPU time: worth a look\n")
        self.assertRegex(output, r"32\.00 +1  transpose\n")
        self.assertIn("nothing worth fixing", self.command("top", "--workload", "other"))
        self.assertIn("since", self.command("top", "--since", "whenever", status=2))

    def test_conflicts_are_found_behind_pages_of_noise(self):
        symbols = [f"noisy_{number}" for number in range(1200)]
        rows = [launch(1.005, kernel=number) for number in range(1200)]
        self.daemon.send(batch([*rows, launch(2, kernel=1200, requests=10)],
                               kernels=kernels(*symbols, "tiny")))
        output = self.command("top")
        self.assertRegex(output, r"2\.00 +1  tiny\n")
        self.assertIn("1200 kernels without conflicts", output)

    def test_json_is_the_apis(self):
        self.daemon.send(batch([[0, 0, 1000, 5_000_000_000_000_001, 0, 2**63 - 2, 0]]))
        output = self.command("top", "--json")
        self.assertEqual(json.loads(output), self.daemon.get("kernels"))
        self.assertIn(":5000000000000001,", output)

    def test_names_cannot_act_on_a_terminal(self):
        text = "a\x1b[2J\x9b\r\x07b"
        for number, degree in enumerate([1, 1, 1, 1, 32]):
            self.daemon.send(batch([launch(degree)] * 20, kernels=kernels(text), workload=text,
                                   run=f"run-{number}", hours=number, commit=text,
                                   source={"gpu_model": text}))
        for arguments, status in [(["top"], 0), (["history", text], 0), (["regressions"], 1),
                                  (["top", "--sort=gpu_time"], 0), (["runs"], 0),
                                  (["workloads"], 0), (["gpus"], 0)]:
            for flags in ([], ["--json"]):
                output = self.command(*arguments, *flags, status=status)
                self.assertIn("[2J", output)
                self.assertTrue(output.replace("\n", "").isprintable(), output)


class HistoryTest(TableTestCase):
    def runs(self, *arguments):
        lines = self.command("history", *arguments).splitlines()
        return [line.split()[-1] for line in lines if line.startswith("2025-")]

    def test_by_id_or_part_of_a_name(self):
        self.send_runs([1, 1, 32])
        kernel = self.daemon.get("kernels")["items"][0]["id"]
        output = self.command("history", kernel)
        self.assertEqual(output, self.command("history", "TRANSP"))
        self.assertRegex(output, r"^latest: conflicts cost at most 92% ")
        self.assertRegex(output, r"2025-03-01T02:00:00Z +32\.00 .* 2222222222  run-2\n$")
        self.assertEqual(json.loads(self.command("history", kernel, "--json")),
                         self.daemon.get(f"kernels/{kernel}/history"))

    def test_time_per_launch_leaves_out_launches_without_a_duration(self):
        self.daemon.send(batch([launch(duration_ns=ns) for ns in (20_000, 30_020, None)]))
        self.assertRegex(self.command("history", "transpose"), r"PER LAUNCH.*\n.* 1\.00 +25\.0 us ")

    def test_the_latest_rows_in_order_of_time(self):
        self.send_runs([1] * 5)
        self.assertEqual(self.runs("transpose", "--limit", 3), ["run-2", "run-3", "run-4"])
        self.assertEqual(self.runs("transpose", "--limit", 2, "--order", "asc"), ["run-0", "run-1"])
        self.assertEqual(self.runs("transpose", "--limit", 2, "--order=desc"), ["run-4", "run-3"])
        self.assertEqual(self.runs("transpose", "--since", "2025-03-01T04:00Z"), ["run-4"])
        self.assertEqual(self.runs("transpose", "--run", "run-1"), ["run-1"])
        self.assertEqual(self.runs("transpose", "--step", "1d"), ["100"])

    def test_ambiguity_lists_the_candidates(self):
        both = kernels(TRANSPOSE["symbol"], "_Z16transpose_paddedPfS_")
        self.daemon.send(batch([launch(32), launch(1, kernel=1)], kernels=both))
        errors = self.command("history", "transp", status=2)
        for item in self.daemon.get("kernels")["items"]:
            self.assertRegex(errors, f"\n{item['id']} +{item['name'].split('(')[0]}\n")
        self.assertIn("32.00", self.command("history", "transpose"))

        self.daemon.send(batch([launch(4)], workload="other"))
        self.assertIn("3 kernels", self.command("history", "transpose", status=2))
        self.assertIn("4.00", self.command("history", "transpose", "--workload", "other"))

    def test_an_unknown_kernel(self):
        self.send_runs([1])
        for name in ("absent", "..", "../runs", "1/history", "a?b#c"):
            self.assertIn(f'no kernel has "{name}"', self.command("history", name, status=2))


class RegressionsTest(TableTestCase):
    def test_an_open_one_is_status_1(self):
        self.send_runs([1, 1, 1, 1, 32])
        output = self.command("regressions", status=1)
        self.assertRegex(output, "^1 open regression ")
        self.assertRegex(output, r"open +1\.00 +32\.00 +3333333333 +4444444444 +transpose\n")
        self.assertEqual(json.loads(self.command("regressions", "--json", status=1)),
                         self.daemon.get("regressions"))
        self.assertIn("no regressions", self.command("regressions", "--state", "resolved"))

    def test_runs_off_the_baseline_do_not_pass_for_judged(self):
        self.daemon.send(batch(run="r1", branch="develop"))
        self.assertIn("were not judged", self.command("regressions"))
        self.daemon.send(batch(run="r2", branch="main"))
        self.assertNotIn("were not judged", self.command("regressions"))

    def test_a_resolved_one_is_status_0(self):
        self.send_runs([1, 1, 1, 1, 32, 1, 1, 1])
        self.assertRegex(self.command("regressions", "--kind", "conflicts"),
                         r"(?s)^0 open regressions among the 1 listed.* resolved ")

    def test_a_workload_without_data_says_so(self):
        self.send_runs([1])
        self.assertIn("no launches were recorded",
                      self.command("regressions", "--workload", "mistyped"))


class WrongServerTest(StandInTestCase):
    def test_no_answer_is_status_2_and_no_table(self):
        answers = [None, (200, b"<html>"), (200, {"items": 3}), (401, {"error": "who\x1b?"})]
        urls = [self.server(lambda request, answer=answer: answer).url for answer in answers]
        for url in (self.dead_url(), *urls):
            for arguments in (["top"], ["top", "--json"], ["history", "k"], ["regressions"],
                              ["runs"], ["workloads"], ["gpus"]):
                result = bankwatch(*arguments, "--server", url)
                self.assertEqual((result.returncode, result.stdout), (2, ""))
                self.assertIn(url, result.stderr)
                self.assertNotIn("\x1b", result.stderr)

    def test_a_run_whose_problems_cannot_be_fetched_gets_no_verdict(self):
        server = self.server(lambda request: (503, {"error": "too busy"}) if "/runs" in request.path
                             else (200, {"items": [], "total": {}}))
        result = bankwatch("top", "--run", "run-1", "--server", server.url)
        self.assertEqual((result.returncode, result.stdout), (2, ""))
        self.assertIn("too busy", result.stderr)
