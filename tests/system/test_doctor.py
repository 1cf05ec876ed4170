"""bankwatch doctor, against stand-ins for NVIDIA's libraries. This shows nothing about a GPU."""

import email.utils
import json
import os
import shutil
import signal
import socket
import subprocess
import time
import unittest
from unittest import mock

import harness
from guarded import GuardedTestCase
from stand_ins import Handler

DOUBLE = harness.BUILD / "tests" / "double"
DRIVER = harness.BUILD / "tests" / "unit" / "cli" / "commands" / "doctor"
BUSY, FORBIDDEN = 26, 35


@unittest.skipUnless((DRIVER / "libcuda.so.1").exists(), "no CUPTI headers, so no library")
class DoctorTest(GuardedTestCase):
    def setUp(self):
        super().setUp()
        self.serve()
        self.spool = self.folder / "spool"
        self.spool.mkdir()
        self.spool.chmod(0o1733)
        self.scratch = self.folder / "tmp"
        self.scratch.mkdir()

    def variables(self, **more):
        return {"LD_LIBRARY_PATH": str(DRIVER), "BANKWATCH_CUPTI": str(DOUBLE / "libcupti.so"),
                "BANKWATCH_SPOOL": str(self.spool), "BANKWATCH_SERVER": self.url,
                "TMPDIR": str(self.scratch), **{name: str(value) for name, value in more.items()}}

    def doctor(self, *flags, **variables):
        """The results by their checks' names."""
        result = harness.bankwatch("doctor", "--json", *flags, env=self.variables(**variables))
        self.assertEqual(result.stderr, "")
        report = json.loads(result.stdout)
        failed = any(item["status"] == "failed" for item in report["items"])
        self.assertEqual((result.returncode, report["ok"]), (2 if failed else 0, not failed))
        self.assertEqual(list(self.scratch.iterdir()), [])
        return {item["check"]: item for item in report["items"]}

    def quickly(self, *flags):
        """The same with nothing to measure."""
        return self.doctor(*flags, DOUBLE_GPUS=0)

    def assert_finds(self, finding, status, words):
        self.assertEqual(finding["status"], status, finding)
        self.assertIn(str(words), f"{finding['detail']} {finding['fix']}")

    def assert_only_fails(self, results, check, words):
        self.assertEqual([name for name in results if results[name]["status"] == "failed"],
                         [check], results)
        self.assert_finds(results[check], "failed", words)

    def test_a_healthy_machine_whatever_the_site_has_set(self):
        results = self.doctor(BANKWATCH_DISABLE=1, BANKWATCH_PERIOD="1d", BANKWATCH_LINES=1,
                              BANKWATCH_KERNEL="gemm", BANKWATCH_SKIP=999, BANKWATCH_LAUNCHES=1,
                              CUDA_INJECTION64_PATH="/another/tool.so")
        for check, words in [("library", "libbankwatch.so"), ("driver", "for CUDA 1"),
                             ("gpu", "Stand-in GPU, compute capability 9.0"),
                             ("libcupti", DOUBLE / "libcupti.so"), ("counters", "free"),
                             ("spool", self.spool), ("daemon", self.url),
                             ("token", "may send batches and read"),
                             ("measurement", "degree 8.00")]:
            self.assert_finds(results[check], "ok", words)
        self.assertEqual((list(self.spool.iterdir()), self.daemon.items("runs")), ([], []))

    def test_a_wrong_degree_fails_with_its_fix_in_the_text(self):
        result = harness.bankwatch("doctor", env=self.variables(DOUBLE_DEGREE=7))
        self.assertEqual(result.returncode, 2)
        self.assertRegex(result.stdout, r"\nfailed +measurement +degree 7\.00 .* gives 8\n +Fix: ")

    def test_each_fault_is_laid_at_its_own_check(self):
        for variables, check, words in [
                ({"BANKWATCH_LIBRARY": self.folder / "none.so"}, "library", "--library"),
                ({"BANKWATCH_LIBRARY": self.file("text.so", b"text")}, "library", "text.so"),
                ({"BANKWATCH_LIBRARY": DOUBLE / "libcuda.so.1"}, "library", "InitializeInjection"),
                ({"LD_LIBRARY_PATH": self.file("libcuda.so.1", b"cut").parent}, "driver",
                 "install NVIDIA's driver"),
                ({"DOUBLE_GPUS": 0}, "gpu", "CUDA_VISIBLE_DEVICES"),
                ({"DOUBLE_CAPABILITY": 70}, "gpu", "Turing"),
                ({"DOUBLE_MPS": 1}, "gpu", "without MPS"),
                ({"DOUBLE_MODEL": "H100 MIG 1g.10gb"}, "gpu", "whole GPU"),
                ({"BANKWATCH_CUPTI": self.folder / "none.so"}, "libcupti", "was not found"),
                ({"BANKWATCH_CUPTI": DOUBLE / "libcupti_old.so"}, "libcupti", "12.9"),
                ({"DOUBLE_FAIL": f"cuptiPmSamplingEnable {FORBIDDEN}"}, "permission", "NVreg_"),
                ({"DOUBLE_FAIL": "cuDevicePrimaryCtxRetain 2"}, "measurement", "gave error 2"),
                ({"DOUBLE_FAIL": "cuLaunchKernel 719"}, "measurement", "gave error 719"),
                ({"DOUBLE_CRASH": 1}, "measurement", "crashed")]:
            with self.subTest(variables):
                self.assert_only_fails(self.doctor(**variables), check, words)

    def test_names_who_holds_the_counters(self):
        program = shutil.copy(shutil.which("cat"), self.folder / "dcgm-exporter")
        holder = subprocess.Popen(program, stdin=subprocess.PIPE)
        self.addCleanup(holder.communicate)
        results = self.doctor(DOUBLE_FAIL=f"cuptiPmSamplingSetConfig {BUSY}")
        self.assert_only_fails(results, "counters", f"dcgm-exporter (pid {holder.pid})")
        self.assertIn("dcgm-counters.csv", results["counters"]["fix"])

    def test_an_interrupted_doctor_leaves_nothing(self):
        module = self.folder / "probe.ptx"
        doctor = self.start("doctor", env=self.variables(DOUBLE_ZEROS=1, DOUBLE_PTX=module))
        harness.wait_for(module.exists, "the kernel")
        doctor.send_signal(signal.SIGTERM)
        self.assertEqual(doctor.wait(harness.PATIENCE_SECONDS), 2)
        self.assertEqual(list(self.scratch.iterdir()), [])

    @unittest.skipUnless(shutil.which("ptxas"), "no ptxas")
    def test_the_kernel_assembles(self):
        module = self.folder / "probe.ptx"
        self.doctor(DOUBLE_PTX=module, DOUBLE_FAIL="cuModuleLoadData 218")
        for chip in ("sm_75", "sm_80", "sm_90"):
            subprocess.run(["ptxas", "--warning-as-error", "-arch", chip, "-o",
                            self.folder / "probe.cubin", module], check=True)

    def test_spool(self):
        self.assert_finds(self.quickly("--spool", self.folder / "no")["spool"], "failed", "1733")
        self.assert_finds(self.quickly("--spool", self.file("a", b""))["spool"], "failed", "folder")
        os.utime(self.file("spool/old.jsonl", harness.batch()), (0, 0))
        self.assert_finds(self.quickly()["spool"], "warning", "start the shipper")
        (self.spool / "old.jsonl").touch()
        for mode, words in [(0o755, "cannot write"), (0o777, "can remove")]:
            self.spool.chmod(mode)
            self.assert_finds(self.quickly()["spool"], "warning", words)

    def test_a_socket_that_was_left_behind_is_no_sampler(self):
        with socket.socket(socket.AF_UNIX) as sampler:
            sampler.bind(str(self.spool / "sampler.sock"))
            sampler.listen()
            self.assert_finds(self.quickly()["sampler"], "ok", "listens")
        self.assert_finds(self.quickly()["sampler"], "warning", "restart it")

    def test_a_user_without_the_right_is_measured_through_the_sampler(self):
        node = {"DOUBLE_GPUS": 8, "DOUBLE_TIMELINE": self.file("timeline", b""),
                "DOUBLE_TENANTS": self.file("tenants", b"")}
        self.start("sample", env=self.variables(LD_LIBRARY_PATH=DOUBLE, **node))
        self.start("ship", env=self.variables())
        harness.wait_for(lambda: self.quickly()["sampler"]["status"] == "ok", "the sampler")
        results = self.doctor(DOUBLE_FAIL=f"cuptiPmSamplingEnable {FORBIDDEN}", **node)
        self.assert_finds(results["permission"], "ok", "the sampler reads them")
        self.assert_finds(results["measurement"], "ok", "through the sampler")
        self.assertEqual([run["workload"] for run in self.daemon.items("runs")],
                         ["bankwatch-doctor"])

    def test_daemon_and_token(self):
        self.daemon.stop()
        ingest, read = self.file("ingest", b"i\n"), self.file("read", b"r\n")
        self.serve("--ingest-token-file", ingest, "--read-token-file", read)
        for file, status, words in [(ingest, "ok", "may send"), (read, "warning", "not send"),
                                    (self.file("wrong", b"w\n"), "failed", "neither"),
                                    (self.folder / "none", "failed", "cannot read")]:
            self.assert_finds(self.quickly("--token-file", file)["token"], status, words)
        self.assert_finds(self.quickly()["token"], "failed", "--token-file")
        for url, words in [(self.dead_url(), "cannot connect"),
                           (self.server().url, "not a Bankwatch daemon")]:
            self.assert_finds(self.quickly("--server", url)["daemon"], "failed", words)

    def test_clock(self):
        self.assertNotEqual(self.quickly()["clock"]["status"], "failed")
        server = self.server(lambda request: (200, {"status": "ok"}))
        for offset, words in [(3600, "behind"), (-3600, "ahead of")]:
            date = email.utils.formatdate(time.time() + offset, usegmt=True)
            with mock.patch.object(Handler, "date_time_string", return_value=date):
                self.assert_finds(self.quickly("--server", server.url)["clock"], "failed", words)
