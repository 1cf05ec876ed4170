"""The library leaves a job's output, exit status and signals alone, whatever the job does."""

import concurrent.futures
import os
import random
import shutil
import signal
import subprocess
import sys
import time
import unittest

from gpu_harness import (HERE, NCU_FROM_START, PROGRAMS, GpuTestCase, await_delivery, harness,
                         needs, report, run_bare, status_kilobytes)

HAZARDS = PROGRAMS / "hazards"
FRAMEWORKS = [sys.executable, HERE / "frameworks.py"]


class Hazards(GpuTestCase):
    """Each runs with one window after another, and must still be measured."""

    def check(self, scenario, seconds=2):
        job = self.measure(HAZARDS, scenario, seconds, period="100ms")
        self.assertEqual(job.output, "done\n")
        self.assertTrue(self.kernels(job), job.log)

    def test_two_kernels_that_wait_on_each_other(self):
        self.check("dependent", 3)

    def test_cooperative_launches(self):
        self.check("cooperative")

    def test_stream_capture_on_another_thread(self):
        self.check("capture")

    def test_many_threads_and_streams(self):
        self.check("threads")

    def test_a_flush_frees_nothing_under_an_interrupted_launch(self):
        spoil_freed = ["MALLOC_PERTURB_=165", "GLIBC_TUNABLES=glibc.malloc.tcache_count=0"]
        job = self.measure("env", *spoil_freed, HAZARDS, "interrupted-and-flushed", 15,
                           period="100ms", counters="none")
        self.assertEqual(job.output, "done\n")
        self.assertTrue(self.kernels(job), job.log)

    def test_a_context_destroyed_and_made_again(self):
        self.check("reset", 6)

    def test_forked_children_that_exit(self):
        self.check("fork", 3)

    def test_signals_stay_with_the_job(self):
        self.check("signals", 1.5)

    def test_a_missing_spool_is_reported_once_it_exists(self):
        spool = self.folder / "late"
        job = self.start(HAZARDS, "return", 3, spool=spool)
        harness.wait_for(lambda: "spool" in job.log.replace(str(self.folder), ""), "a complaint")
        spool.symlink_to(self.spool)
        self.assertEqual(self.finish(job).output, "done\n")
        self.assertIn("spool_failed", self.problems(job))

    def test_a_spool_that_is_read_only_or_takes_no_more(self):
        self.assertEqual(self.measure(HAZARDS, "return", 0.8, spool="/proc").output, "done\n")
        job = self.measure("prlimit", "--fsize=1", HAZARDS, "return", 0.8)
        self.assertEqual((job.output, list(self.spool.iterdir())), ("done\n", []))

    @unittest.skipUnless(shutil.which("ncu"), "Nsight Compute is not installed")
    def test_counters_that_nsight_compute_holds_are_reported(self):
        with subprocess.Popen([*NCU_FROM_START, HAZARDS, "return", "2.5"], text=True,
                              stdout=subprocess.PIPE) as nsight:
            next(line for line in nsight.stdout if "Profiling" in line)
            job = self.measure(HAZARDS, "return", 1.5)
            nsight.communicate(timeout=harness.PATIENCE_SECONDS)
        self.assertEqual((job.output, nsight.returncode), ("done\n", 0))
        self.assertIn("counters_busy", self.problems(job))

    def test_a_missing_libcupti_is_reported(self):
        job = self.measure(HAZARDS, "return", 0.2, cupti="/nonexistent/libcupti.so")
        self.assertEqual((job.output, self.problems(job)), ("done\n", {"cupti_missing"}))

    @unittest.skipUnless(shutil.which("gcc"), "gcc is not installed")
    def test_a_job_with_address_sanitizer_is_left_alone(self):
        runtime = run_bare("gcc", "-print-file-name=libasan.so").strip()
        job = self.measure("env", f"LD_PRELOAD={runtime}",
                           "ASAN_OPTIONS=protect_shadow_gap=0:detect_leaks=0", HAZARDS, "return", 1)
        self.assertEqual((job.output, self.problems(job)), ("done\n", {"sanitizer"}))

    def test_the_gpu_is_known_by_its_uuid(self):
        uuid = subprocess.check_output(["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"],
                                       text=True).split()[-1]
        self.measure("env", f"CUDA_VISIBLE_DEVICES={uuid}", HAZARDS, "return", 1)
        self.assertEqual([gpu["gpu_uuid"] for gpu in self.daemon.items("gpus")], [uuid])


class Replay(GpuTestCase):
    def test_memory_stays_flat_over_minutes_of_graph_replay(self):
        seconds = int(os.environ.get("BANKWATCH_TEST_REPLAY_SECONDS", 120))
        job = self.start(HAZARDS, "replay", seconds, period="500ms")
        resident = []
        while len(resident) < 10 * (seconds - 2):
            time.sleep(0.1)
            resident.append(status_kilobytes(job.process.pid, "VmRSS"))
        self.assertEqual(self.finish(job).output, "done\n")
        sixth = len(resident) // 6
        early, late = min(resident[sixth:2 * sixth]), min(resident[-sixth:])
        report(f"{early / 1e3:.1f} MB between windows early on, {late / 1e3:.1f} MB after "
               f"{job.log.count('launches measured')} windows")
        self.assertGreater(job.log.count("launches measured"), seconds / 4, job.log[-3000:])
        self.assertLess(late - early, 10_000, job.log[-3000:])


class Exits(GpuTestCase):
    ENDINGS = {"return": 0, "return-after-thread": 0, "exit": 3, "exit-from-thread": 3, "_exit": 4,
               "exec": 5, "sigterm": -signal.SIGTERM, "sigkill": -signal.SIGKILL}

    def test_200_exits_at_random_moments(self):
        count = int(os.environ.get("BANKWATCH_TEST_EXITS", 200))
        moments = random.Random(1)  # early ones more often, while CUPTI is still starting
        cases = [(ending, round(1.5 * moments.random() ** 3, 3), moments.choice(["stay", "visit"]))
                 for ending in self.ENDINGS for _ in range(count // len(self.ENDINGS))]
        moments.shuffle(cases)

        def end(case):
            job = self.start(HAZARDS, *case[:2], period="100ms", attach=case[2])
            status, _, errors = job.wait(30)
            before_exit = job.log.split("the job exits")[0]
            inside = before_exit.count(" opens") > before_exit.count(" closes")
            return (status, errors) == (self.ENDINGS[case[0]], ""), inside, (case, status, errors)

        with concurrent.futures.ThreadPoolExecutor(3) as pool:
            results = list(pool.map(end, cases))
        report(f"{sum(inside for _, inside, _ in results)} of {len(cases)} fell inside a window")
        self.assertEqual([details for right, _, details in results if not right], [])
        await_delivery(self.spool)
        self.assertEqual(list(self.spool.glob("*.refused")), [])
        job = self.measure(HAZARDS, "return", 1)
        self.assertTrue(self.kernels(job), "the counters are not free:\n" + job.log)


class Frameworks(GpuTestCase):
    def check(self, name, seconds=3, launcher=FRAMEWORKS, **settings):
        """Runs the job bare and injected, and compares all that it prints."""
        job = self.start(*launcher, name, seconds,
                         **{"period": "100ms", "attach": "visit", **settings})
        bare = subprocess.run([*launcher, name, "0"], env=harness.environment(), text=True,
                              capture_output=True, timeout=300, check=True)
        self.assertEqual(job.wait(300), (0, bare.stdout, bare.stderr), job.log)
        await_delivery(self.spool)
        return job

    def check_measured(self, name, **options):
        job = self.check(name, **options)
        measured = [kernel for kernel in self.kernels(job) if kernel["measured_launches"]]
        self.assertTrue(measured, job.log)
        return [kernel["name"] for kernel in measured]

    @needs("torch")
    def test_profiler_before_the_first_window_keeps_its_events(self):
        job = self.check("profiler_first", 1.5, period="30s", attach="auto")
        self.assertGreater(int(job.output.split()[0]), 0)
        self.assertIn("tracer_busy", self.problems(job))

    @needs("torch")
    def test_profiler_between_windows_keeps_its_events(self):
        job = self.check("profiler_between", 0, period="30s")
        self.assertGreater(int(job.output.split()[0]), 0)
        self.assertTrue(self.kernels(job))

    @needs("torch")
    def test_profiler_inside_a_window_keeps_its_events(self):
        for attach in ("stay", "visit"):
            job = self.check("profiler_inside", 0.2, attach=attach)
            self.assertGreater(int(job.output.split()[0]), 0)
            self.assertRegex(job.log,
                             r"(?s)tracing begins(?!.*tracing begins).*of its own.*traced for")

    @needs("torch")
    def test_data_loader_workers(self):
        self.check_measured("data_loader")

    @needs("torch")
    def test_torch_compile(self):
        self.assertTrue(any("triton" in name for name in self.check_measured("compiled")))

    @needs("triton")
    def test_triton(self):
        self.assertIn("transpose_tile", self.check_measured("triton"))

    @needs("torch")
    def test_nccl_through_torchrun(self):
        self.check_measured("nccl", launcher=[
            "env", "OMP_NUM_THREADS=1", "TORCH_CPP_LOG_LEVEL=ERROR", sys.executable, "-m",
            "torch.distributed.run", "--nproc-per-node", "gpu", "--rdzv-backend", "c10d",
            "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1",
            HERE / "frameworks.py"])

    @needs("jax")
    def test_jax(self):
        self.check_measured("jax")

    @needs("cupy")
    def test_cupy(self):
        self.check_measured("cupy")
