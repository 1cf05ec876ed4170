"""The one search, and a job's id as the base of a comparison."""

import json
import random

from harness import batch, launch, recorded_batches
from runs import RunsTestCase, named

HASH = "9fceb02d0ae598e95dc970b74767f19372d61af8"


class SearchTest(RunsTestCase):
    def found(self, text, kind="runs", field="id", **parameters):
        reply = self.daemon.get("search", q=text, **parameters)
        return [item[field] for item in reply[kind]["items"]]

    def test_a_job_is_found_with_its_tasks_and_no_other_job(self):
        jobs = ["4411", "4411_7", "4411[8]", "4411[9].pbs", "4411.pbs", "4411+1", "44110", "14411"]
        for hours, job in enumerate(jobs):
            self.daemon.send(batch(run=f"east-{hours}-4411", job=job, hours=-hours))
        self.assertEqual(self.found(" 4411\n", field="job"), jobs[:6])
        self.assertEqual(set(self.found("4411", field="matched")), {"job"})
        self.assertEqual(self.found("4411[9]", field="job"), ["4411[9].pbs"])
        reply = self.daemon.get("search", q="4411", limit=2)
        self.assertEqual((len(reply["runs"]["items"]), reply["runs"]["more"],
                          reply["kernels"]["more"]), (2, True, False))

    def test_a_run_is_found_by_id_branch_or_any_form_of_its_commit(self):
        self.send_run(1, 1, run="nightly", commit=HASH, branch="pad-tile")
        self.send_run(2, 1, run="nightly-2", commit=HASH[:7])
        for text, runs in [("nightly", ["nightly"]), ("NIGHT", ["nightly-2", "nightly"]),
                           ("pad-tile", ["nightly"]), (HASH, ["nightly-2", "nightly"]),
                           (HASH[:8].upper(), ["nightly-2", "nightly"]), ("9fc", []),
                           (HASH[4:12], []), ("%", []), ("'", [])]:
            self.assertEqual(self.found(text), runs, text)

    def test_hosts_and_workloads_are_found_by_a_part(self):
        self.daemon.send(batch(workload="GPT-large", source={"host": "n12", "gpu_uuid": "GPU-ab"}))
        for host in ("n1", "m1"):
            self.daemon.post("heartbeats", json.dumps({"host": host}))
        self.assertEqual(self.found("N1", "hosts", "name"), ["n1", "n12"])
        self.assertEqual(self.found("GPU-ab", "hosts", "name"), ["n12"])
        self.assertEqual(self.found("gpt", "workloads", "name"), ["GPT-large"])

    def test_every_kernel_is_found_by_each_name_that_is_shown_for_it(self):
        chance = random.Random(11)
        words = ["float", "unsigned int", "a::Row", "b::Row", "128", "(bool)1", "x" * 70, "名"]
        names = {f"void {chance.choice(['', 'ns::', '(anonymous namespace)::'])}k{number % 3}"
                 f"<{', '.join(chance.choices(words, k=chance.randint(1, 9)))}>(float const*)"
                 for number in range(40)} | {"g()", "operator<", "<>"}
        self.daemon.send(batch([launch(2, index) for index in range(len(names))],
                               kernels=named(*sorted(names))))
        self.daemon.send(recorded_batches()[0])
        for limit in (3, 1000):
            for kernel in self.daemon.items("kernels", limit=limit):
                self.assertIn(kernel["id"], self.found(kernel["short_name"], "kernels"),
                              kernel["short_name"])
        self.assertEqual(self.found("g", "kernels", "name", limit=1), ["g()"])

    def test_a_job_is_a_base_by_its_latest_measured_run_of_the_same_workload(self):
        self.send_run(1, 1, job="4411_1")
        self.send_run(2, 1, job="4411_2")
        self.send_run(3, [], job="4411_3")
        self.send_run(4, 8, job="4411_4", workload="other")
        self.send_run(5, 8, job="4412")
        self.send_run(6, 8, job="4411_6")
        for base, expected in [("4411", ["r2", "transpose", True]),
                               ("4411_4", ["r4", "other", False])]:
            reply = self.daemon.get("compare", head="r6", base=base)
            self.assertEqual([reply[key] for key in ("base", "base_workload", "regressed")],
                             expected)
        self.assertEqual(self.command("check", "--run", "r6", "--base", "4411").returncode, 1)
        itself = self.daemon.request("GET", "/api/v1/compare?head=r5&base=4412")
        self.assertEqual(itself.status, 404)
        self.send_run(0, 8, run="4411")
        self.assertEqual(self.daemon.get("compare", head="r6", base="4411")["base"], "4411")

    def test_what_was_deleted_is_not_found(self):
        self.daemon.send(batch())
        self.daemon.items("kernels")
        self.daemon.request("DELETE", "/api/v1/runs/run-1")
        self.assertEqual([part["items"] for part in self.daemon.get("search", q="n").values()],
                         [[]] * 4)

    def test_no_text_finds_nothing(self):
        self.daemon.send(batch())
        for parameters in ({}, {"q": " "}):
            self.assertEqual(list(self.daemon.get("search", **parameters).values()),
                             [{"items": [], "more": False}] * 4)
