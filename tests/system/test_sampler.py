"""`bankwatch sample`, with stand-ins for NVIDIA's libraries, and with jobs that misbehave."""

import contextlib
import json
import os
import pwd
import random
import signal
import socket
import struct
import subprocess
import time
import unittest

import harness
from injected import BUSY, DOUBLE, FORBIDDEN, Job, JobTestCase, degrees

ASK, GRANTED, READY, SAMPLED, TRACE, DONE, DECLINED, FAILED = range(1, 9)
HEAD = struct.Struct("<HHIqq")
NOBODY = 65534
needs_root = unittest.skipUnless(os.geteuid() == 0, "it takes root to be another user")


def uuid(gpu):
    digits = f"{0xa0 + gpu:x}"
    return "GPU-" + "-".join(digits * count for count in (4, 2, 2, 2, 6))


def frame(kind, number=0, text=b"", version=1):
    return HEAD.pack(version, kind, len(text), number, 0) + text


class Caller:
    """This process, speaking the protocol by hand."""

    def __init__(self, test):
        self.socket = socket.socket(socket.AF_UNIX)
        test.addCleanup(self.socket.close)
        self.socket.settimeout(harness.PATIENCE_SECONDS)
        self.socket.connect(str(test.spool / "sampler.sock"))
        self.file = self.socket.makefile("rb")
        test.addCleanup(self.file.close)

    def send(self, data):
        with contextlib.suppress(ConnectionError):
            self.socket.sendall(data)
        return self

    def answer(self):
        """Its type, numbers and text; None if the sampler hangs up."""
        with contextlib.suppress(ConnectionError):
            if head := self.file.read(HEAD.size):
                version, kind, length, *numbers = HEAD.unpack(head)
                assert version == 1
                return kind, numbers, self.file.read(length).decode()
        return None

    def ask(self, gpu=0, run=0, **options):
        return self.send(frame(ASK, run, uuid(gpu).encode(), **options))

    def until_sampled(self, gpu=0):
        """Returns a trace with one launch inside the window."""
        assert self.ask(gpu).answer()[0] == GRANTED
        kind, (start_ns, _), _ = self.send(frame(READY, 1000)).answer()
        assert kind == SAMPLED
        return harness.batch([[0, start_ns, 1_000_000]], user="other", columns=harness.COLUMNS[:3],
                             time="1970-01-01T00:00:00Z", source={"gpu_model": "forged"})


class SamplerTestCase(JobTestCase):
    def setUp(self):
        super().setUp()
        self.folder.chmod(0o755)
        self.spool = self.folder / "spool"
        self.spool.mkdir()
        self.spool.chmod(0o1777)
        self.timeline = self.folder / "timeline"
        self.timeline.touch()
        self.tenants = self.folder / "tenants"
        self.tenants.write_text(f"{os.getpid()}\n")

    def settings(self, **variables):
        return {name: str(value) for name, value in {
            "LD_LIBRARY_PATH": DOUBLE, "BANKWATCH_CUPTI": DOUBLE / "libcupti.so", "DOUBLE_GPUS": 4,
            "DOUBLE_TIMELINE": self.timeline, "DOUBLE_TENANTS": self.tenants, **variables}.items()}

    def sampler(self, **variables):
        process = subprocess.Popen([harness.BINARY, "sample", "--spool", self.spool], text=True,
                                   stderr=subprocess.PIPE,
                                   env=harness.environment(**self.settings(**variables)))
        self.addCleanup(self.stop, process)
        self.assertIn("sampling 4 GPUs", process.stderr.readline())
        return process

    def stop(self, process):
        process.terminate()
        errors = process.communicate(timeout=harness.PATIENCE_SECONDS)[1]
        self.assertIn(process.returncode, (0, -signal.SIGKILL), errors)

    def add_tenant(self, pid):
        with self.tenants.open("a") as file:
            print(pid, file=file)

    def tenant(self, **variables):
        job = self.job(spool=self.spool, DOUBLE_TIMELINE=self.timeline, **variables)
        self.add_tenant(job.process.pid)
        return job

    def stranger(self):
        process = subprocess.Popen(["sleep", "600"], user=NOBODY)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process.pid

    def stored(self):
        return [json.loads(path.read_text().splitlines()[0]) for path in self.spool.glob("*.jsonl")]


class Jobs(SamplerTestCase):
    def test_a_job_that_only_traces_is_measured_into_private_files(self):
        self.sampler()
        job = self.tenant(DOUBLE_ONLY_TRACES=1, BANKWATCH_RUN="r1")
        job.end(lambda job: len(job.windows()) >= 4)
        self.assertEqual(degrees(job.windows()), {2})
        for batch in job.windows():
            self.assertEqual((self.spool / f"{batch['id']}.jsonl").stat().st_mode & 0o077, 0)
            self.assertEqual({kernel["registers"] for kernel in batch["kernels"]}, {40})
        harness.bankwatch("ship", "--once", "--spool", self.spool, "--server", self.daemon.url)
        kernel, = self.daemon.items("kernels", run="r1")
        self.assertAlmostEqual(kernel["all_degree"], 2, delta=0.01)

    def test_a_visit_has_a_stretch_or_a_window_as_the_clocks_part_during_a_stretch(self):
        self.sampler()
        job = self.tenant(DOUBLE_ONLY_TRACES=1, BANKWATCH_ATTACH="visit")
        job.end(lambda job: "by the sampler" in job.log.partition("stretch on GPU")[2])
        visit = next(part for part in job.log.split(" opens") if "stretch on GPU" in part)
        self.assertNotIn("by the sampler", visit)
        self.assertIn("detached", visit)

    def test_each_of_two_jobs_that_alternate_gets_windows_of_all_traffic(self):
        self.sampler()
        jobs = {run: self.tenant(BANKWATCH_RUN=run) for run in ("a", "b")}

        def columns_of(run):
            return {column for batch in self.stored() if batch["run"]["id"] == run
                    for column in batch["columns"]}

        harness.wait_for(lambda: all({"all_conflicts", "load_conflicts"} <= columns_of(run)
                                     for run in jobs), "both sorts of window for both jobs")
        for job in jobs.values():
            job.end()
        turns = [batch["run"]["id"] for batch in sorted(self.stored(), key=lambda one: one["time"])
                 if "all_conflicts" in batch["columns"] or "load_conflicts" in batch["columns"]]
        self.assertGreaterEqual(sum(a != b for a, b in zip(turns, turns[1:])), 2)

    def test_killing_the_sampler_costs_windows_and_nothing_else(self):
        moments = random.Random(5)
        sampler = self.sampler()
        job = self.tenant(DOUBLE_ONLY_TRACES=1)
        for _ in range(6):
            time.sleep(moments.uniform(0, 0.3))
            sampler.kill()
            sampler.wait()
            sampler = self.sampler()
        before = len(job.windows())
        job.end(lambda job: len(job.windows()) >= before + 3)
        self.assertEqual(degrees(job.windows()), {2})

    def test_a_forbidden_job_finds_a_sampler_that_comes_later(self):
        job = self.tenant(DOUBLE_FAIL=f"cuptiPmSamplingEnable {FORBIDDEN}")
        harness.wait_for(job.problems, "a complaint")
        self.sampler()
        self.assertIn("bankwatch sample", job.end(Job.windows).problems()["counters_forbidden"])

    def test_with_only_a_dead_samplers_socket_the_job_measures_itself(self):
        sampler = self.sampler()
        sampler.kill()
        sampler.wait()
        self.assertEqual(self.tenant().end(Job.windows).problems(), {})

    def test_a_stopped_sampler_does_not_hang_the_exit(self):
        sampler = self.sampler()
        sampler.send_signal(signal.SIGSTOP)
        self.addCleanup(sampler.send_signal, signal.SIGCONT)
        self.assertEqual(self.tenant().end(lambda job: "opens" in job.log).windows(), [])

    def test_the_samplers_obstacles_become_the_runs(self):
        self.sampler(DOUBLE_FAIL=f"cuptiPmSamplingSetConfig {BUSY}")
        self.assertIn("DCGM", self.tenant().end(Job.problems).problems()["counters_busy"])

    @needs_root
    def test_a_job_does_not_talk_to_another_users_socket(self):
        listen = ("import socket, sys; s = socket.socket(socket.AF_UNIX); s.bind('sampler.sock'); "
                  "s.listen(); print(flush=True); sys.stdin.read()")
        with subprocess.Popen(["/usr/bin/python3", "-c", listen], cwd=self.spool, user=NOBODY,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as impostor:
            impostor.stdout.readline()
            self.assertNotIn("sampler", self.tenant().end(Job.windows).log)
            self.tenants.write_text(f"{os.getpid()}\n")
            self.sampler()
            self.assertEqual(Caller(self).ask().answer()[0], GRANTED)

    def test_what_keeps_it_from_starting_is_named(self):
        self.sampler()
        for variables, words in [({}, "another sampler"), ({"BANKWATCH_CUPTI": "/none"}, "CUPTI"),
                                 ({"DOUBLE_FAIL": "nvmlInit_v2 9"}, "NVML"),
                                 ({"DOUBLE_FAIL": f"cuptiPmSamplingEnable {FORBIDDEN}"},
                                  "sampler may not read the counters; give it CAP_PERFMON")]:
            result = harness.bankwatch("sample", "--spool", self.spool,
                                       env=self.settings(**variables))
            self.assertEqual(result.returncode, 2)
            self.assertIn(words, result.stderr)

    def test_a_folder_with_the_sockets_name_is_moved_aside(self):
        (self.spool / "sampler.sock" / "kept").mkdir(parents=True)
        self.sampler()
        self.assertEqual(Caller(self).ask().answer()[0], GRANTED)
        self.assertEqual(len(list(self.spool.glob(".*/kept"))), 1)

    def test_a_removed_socket_is_made_again(self):
        sampler = self.sampler()
        (self.spool / "sampler.sock").unlink()
        self.assertIn("was removed", sampler.stderr.readline())
        self.assertIn("sampling", sampler.stderr.readline())
        self.assertEqual(Caller(self).ask().answer()[0], GRANTED)

    def test_a_replaced_sampler_leaves_the_new_ones_socket(self):
        first = self.sampler()
        first.send_signal(signal.SIGSTOP)
        (self.spool / "sampler.sock").unlink()
        self.sampler()
        first.terminate()
        first.send_signal(signal.SIGCONT)
        first.wait(harness.PATIENCE_SECONDS)
        self.assertEqual(Caller(self).ask().answer()[0], GRANTED)

    @needs_root
    def test_root_is_told_that_the_spools_owner_cannot_ship_for_it(self):
        os.chown(self.spool, NOBODY, -1)
        self.assertIn("run the shipper as root", self.sampler().stderr.readline())


class Protocol(SamplerTestCase):
    def setUp(self):
        super().setUp()
        self.process = self.sampler()

    def assert_served(self, gpu=0):
        caller = Caller(self)
        trace = caller.until_sampled(gpu)
        self.assertEqual(caller.send(frame(TRACE, 10**9, trace)).answer()[0], DONE)

    def test_user_and_gpu_are_the_samplers_word(self):
        self.assert_served(2)
        header, = self.stored()
        self.assertEqual(
            (header["run"]["user"], header["source"]["gpu_model"], header["source"]["gpu_uuid"]),
            (pwd.getpwuid(os.geteuid()).pw_name, "Stand-in GPU", uuid(2)))

    def test_a_later_release_is_answered_in_this_ones_version(self):
        self.assertEqual(Caller(self).ask(version=9).answer()[0], GRANTED)

    def test_only_a_process_on_the_gpu_is_served(self):
        self.assertRegex(Caller(self).ask(9).answer()[2], "^sampler_failed .*does not see")
        self.tenants.write_text("")
        self.assertRegex(Caller(self).ask().answer()[2], "^gpu_not_own .*does not list")

    @needs_root
    def test_nothing_is_stored_once_another_user_is_on_the_gpu(self):
        caller = Caller(self)
        self.assertEqual(caller.ask().answer()[0], GRANTED)
        self.add_tenant(self.stranger())
        self.assertRegex(caller.send(frame(READY, 1000)).answer()[2], "another user")
        self.assertRegex(Caller(self).ask().answer()[2], "another user")
        self.assertEqual(self.stored(), [])

    def test_a_process_that_cannot_be_seen_counts_as_another_users(self):
        self.add_tenant(2**22 + 1)
        self.assertRegex(Caller(self).ask().answer()[2], "another user")

    def round(self, runs):
        """Asks for each GPU at one instant, and returns those that are granted."""
        self.process.send_signal(signal.SIGSTOP)
        callers = [Caller(self).ask(gpu, run) for gpu, run in enumerate(runs)]
        self.process.send_signal(signal.SIGCONT)
        granted = [gpu for gpu, caller in enumerate(callers) if caller.answer()[0] == GRANTED]
        for gpu in granted:
            self.assertIsNone(callers[gpu].send(b"nonsense" * 9).answer())
        return granted

    def test_a_runs_gpus_take_turns_and_other_runs_get_their_own(self):
        turns = [self.round([7] * 4) for _ in range(8)]
        self.assertEqual((sorted(turns[:4]), turns[4:]), ([[0], [1], [2], [3]], turns[:4]))
        self.assertEqual([gpu // 2 for gpu in self.round([7, 7, 8, 8])], [0, 1])

    def test_a_job_that_never_answers_holds_up_no_other(self):
        self.assertEqual(Caller(self).ask(0).answer()[0], GRANTED)
        Caller(self).until_sampled(1)
        silent = [Caller(self) for _ in range(300)]
        self.assert_served(2)
        self.assertIsNone(silent[-1].answer())

    def test_speaking_out_of_turn_or_too_much_ends_the_call(self):
        for data in [frame(TRACE, 0, b"x" * 2_000_000), frame(READY), frame(ASK, version=0),
                     frame(ASK, 0, b"x" * 2000), frame(ASK) * 2, frame(99)]:
            self.assertIsNone(Caller(self).send(data).answer())
        self.assert_served()

    @needs_root
    def test_a_user_past_the_limit_is_told_and_holds_up_no_other(self):
        for _ in range(8):
            caller = Caller(self)
            caller.until_sampled()
            self.assertEqual(caller.send(frame(TRACE, 0, b"x" * 2**22)).answer()[0], FAILED)
        self.assertRegex(Caller(self).ask().answer()[2], "^sampler_limit ")
        self.assert_served(1)
        with socket.socket(socket.AF_UNIX) as other:
            os.seteuid(NOBODY)
            try:
                other.connect(str(self.spool / "sampler.sock"))
            finally:
                os.seteuid(0)
            other.sendall(frame(ASK, 0, uuid(0).encode()))
            self.assertEqual(HEAD.unpack(other.recv(HEAD.size))[1], GRANTED)

    def test_damaged_messages_harm_nothing(self):
        choices = random.Random(8)

        def damage(data):
            data = bytearray(data)
            for _ in range(choices.randint(1, 4)):
                place = choices.randrange(len(data))
                data[place:place + choices.randint(0, 3)] = choices.choice(
                    [choices.randbytes(2), b"9" * 18, b"-1", b"null", b"\xff" * 8, b""])
            return bytes(data)

        for _ in range(300):
            with socket.socket(socket.AF_UNIX) as caller:
                caller.connect(str(self.spool / "sampler.sock"))
                caller.sendall(damage(frame(ASK, 0, uuid(3).encode())))
        for _ in range(40):
            caller = Caller(self)
            trace = caller.until_sampled()
            trace = damage(trace) if choices.random() < 0.5 else trace[:-40] + damage(trace[-40:])
            gap_ns = choices.choice([0, 10**9, -2**63, 2**63 - 1])
            self.assertIn(caller.send(frame(TRACE, gap_ns, trace)).answer()[0], (DONE, FAILED))
        self.assert_served()
        result = harness.bankwatch("ship", "--once", "--spool", self.spool, "--server",
                                   self.daemon.url)
        self.assertEqual((result.returncode, list(self.spool.glob("*.refused"))), (0, []))
